// Package problem describes refused requests as RFC 9457 has it.
package problem

import (
	"fmt"
	"math"
	"net/http"
	"strings"
	"time"

	"saltgate/internal/base/validation"
)

// MediaType is the content type of a problem.
const MediaType = "application/problem+json"

// Problem is an error whose text is meant for the caller.
type Problem struct {
	Type     string                  `json:"type"`
	Title    string                  `json:"title"`
	Status   int                     `json:"status"`
	Code     Code                    `json:"code"`
	Detail   string                  `json:"detail"`
	Instance string                  `json:"instance,omitempty"`
	Errors   []validation.FieldError `json:"errors,omitempty"`
	// RetryAfter repeats the header, in seconds, for the WebSocket, which has none.
	RetryAfter int `json:"retry_after,omitempty"`
}

// New returns a problem. A 429 or 503 asks for a retry after a second, unless
// [Problem.After] says otherwise.
func New(code Code, detail string) *Problem {
	k := kinds[code]
	p := &Problem{Type: "urn:saltgate:problem:" + string(code), Title: k.title, Status: k.status, Code: code, Detail: detail}
	if k.status == http.StatusTooManyRequests || k.status == http.StatusServiceUnavailable {
		p.RetryAfter = 1
	}
	return p
}

// Newf is [New] with a format.
func Newf(code Code, format string, args ...any) *Problem {
	return New(code, fmt.Sprintf(format, args...))
}

// Of returns a problem that lists faults, and whose detail is all of theirs.
func Of(code Code, faults ...validation.FieldError) *Problem {
	details := make([]string, len(faults))
	for i, fault := range faults {
		details[i] = fault.Detail
	}
	p := New(code, strings.Join(details, " "))
	p.Errors = faults
	return p
}

// After sets when to try again, rounded up to whole seconds, and returns p.
func (p *Problem) After(wait time.Duration) *Problem {
	p.RetryAfter = max(1, int(math.Ceil(wait.Seconds())))
	return p
}

func (p *Problem) Error() string { return string(p.Code) + ": " + p.Detail }
