package handlers

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"

	"saltgate/auth"
	"saltgate/handlers/problem"
	"saltgate/handlers/request"
	"saltgate/internal/base/value"
	"saltgate/internal/config"
	"saltgate/internal/features/audit"
	"saltgate/jobs"
)

// actionOf returns what a route does, or "" if it only reads. A route that is not listed here
// is in the trail all the same, unless its method is GET.
func actionOf(r route) string {
	switch r.method + " " + r.pattern {
	case "POST /v1/login", "GET " + config.CallbackPath:
		return audit.Login
	case "POST /v1/logout":
		return audit.Logout
	case "POST /v1/jobs":
		return audit.JobSubmit
	case "POST /v1/jobs/{id}/rerun":
		return audit.JobRerun
	case "POST /v1/jobs/{id}/cancel":
		return audit.JobCancel
	case "POST /v1/jobs/{id}/approve":
		return audit.JobApprove
	case "POST /v1/jobs/{id}/deny":
		return audit.JobDeny
	case "POST /v1/events":
		return audit.EventFire
	case "POST /v1/companion/sync":
		return audit.CompanionSync
	case "POST /v1/keys":
		return audit.KeyCreate
	case "DELETE /v1/keys/{id}":
		return audit.KeyRevoke
	case "POST /v1/tickets", "POST /v1/targets/preview":
		return ""
	}
	if r.method == http.MethodGet || r.method == "" {
		return ""
	}
	return audit.Request
}

// A witness puts one request into the audit trail, whichever route serves it. A handler may
// fill in what only it knows, through [witnessOf].
type witness struct {
	audit.Entry
	api      *API
	call     *call
	body     bytes.Buffer // as far as the handler has read it; only of a job or an event
	recorded bool
}

// replayed starts the detail of a request that got an earlier job back, and started none.
const replayed = "replayed: "

var errPanicked = errors.New("the handler panicked")

type witnessKey struct{}

func (a *API) newWitness(c *call, r route) *witness {
	w := &witness{Entry: audit.Entry{Action: actionOf(r)}, api: a, call: c}
	c.r = c.r.WithContext(context.WithValue(c.ctx(), witnessKey{}, w))
	if w.Action == audit.JobSubmit || w.Action == audit.EventFire {
		c.r.Body = struct {
			io.Reader
			io.Closer
		}{io.TeeReader(c.r.Body, &w.body), c.r.Body}
	}
	return w
}

func witnessOf(c *call) *witness { return c.ctx().Value(witnessKey{}).(*witness) }

// recordBeforeWait records a request that has acted and now waits, which may be for days.
func recordBeforeWait(ctx context.Context) {
	if w, ok := ctx.Value(witnessKey{}).(*witness); ok {
		w.record(nil)
	}
}

// record takes the handler's error. Only its first call counts.
func (w *witness) record(err error) {
	if w.recorded {
		return
	}
	w.recorded = true
	c, entry := w.call, w.Entry
	if made := c.Header().Get("Location"); strings.HasPrefix(made, "/v1/") {
		entry.Subject, err = path.Base(made), nil // it is done, whatever became of the reply
	}
	if entry.Action == "" && !isRefusal(err) {
		return
	}
	entry.Action = cmp.Or(entry.Action, audit.Request)
	if keyError, ok := errors.AsType[*auth.KeyError](err); ok {
		entry.User, entry.Credential = keyError.User, keyError.ID
	}
	// A path that names nothing may hold anything, such as a token.
	if id := c.param("id"); c.user != nil && isID(id) {
		if entry.Subject = cmp.Or(entry.Subject, id); entry.Subject != id && entry.Action == audit.JobRerun {
			entry.Detail = "rerun of " + id
		}
	}
	entry.Detail = cmp.Or(entry.Detail, w.describe())
	if c.Header().Get("Idempotent-Replayed") != "" {
		entry.Detail = replayed + entry.Detail
	}
	w.body = bytes.Buffer{}
	w.api.record(c, entry, err)
}

// isRefusal leaves out a missing token, which is how a page learns that it must log in.
func isRefusal(err error) bool {
	if err == nil {
		return false
	}
	p := problemOf(err)
	return p.Code != problem.TokenMissing &&
		(p.Status == http.StatusUnauthorized || p.Status == http.StatusForbidden || p.Status == http.StatusTooManyRequests)
}

func isID(text string) bool {
	return len(text) <= 32 && (strings.HasPrefix(text, "j_") || strings.HasPrefix(text, "k_") || strings.Trim(text, "0123456789_") == "")
}

// describe says what was asked for, without arguments or data.
func (w *witness) describe() string {
	if w.Action == "" || w.Action == audit.Request {
		return knownMethod(w.call.r.Method) + " " + w.call.route
	}
	if w.body.Len() == 0 {
		return ""
	}
	again := *w.call.r
	again.Body = io.NopCloser(&w.body)
	limits := w.api.options.Limits
	text, _ := request.Text(&again, limits.Body) // the handler has reported any fault
	body, _ := request.Object(text, limits.Nesting)
	if w.Action == audit.EventFire {
		return body.Str("tag")
	}
	return describeBody(body)
}

func describeBody(body value.Map) string {
	wanted, err := jobs.ParseRequest(body)
	if err != nil {
		return ""
	}
	return describeJob(wanted)
}

func describeJob(r jobs.Request) string {
	if r.Client == jobs.ClientRunner || r.Client == jobs.ClientWheel {
		return r.Client + "." + r.Function
	}
	return fmt.Sprintf("%s on %s", r.Function, r.Target)
}

// record completes an entry with who called and how it came out. It also serves a WebSocket's actions.
func (a *API) record(c *call, entry audit.Entry, err error) {
	if a.options.Audit == nil {
		return
	}
	entry.Outcome, entry.Address, entry.Request = audit.OK, a.clientAddress(c), c.id
	if c.user != nil {
		entry.User, entry.Credential = c.user.ID(), c.user.Credential()
	}
	if err != nil {
		p := problemOf(err)
		if entry.Outcome, entry.Code = audit.Refused, string(p.Code); p.Status >= http.StatusInternalServerError {
			entry.Outcome = audit.Failed
		}
	}
	a.options.Audit.Record(c.ctx(), entry)
}
