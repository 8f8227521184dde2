// Package python reproduces the two pieces of Python on which Salt's matching rests:
// re.match and str.
package python

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
)

// matchTimeout bounds backtracking. It is wall time, so it leaves room for a busy machine.
const matchTimeout = 250 * time.Millisecond

// ErrTimeout means that a pattern backtracked for too long to give an answer.
var ErrTimeout = errors.New("the regular expression took too long to match")

// plainPattern is the syntax that means the same to Python and to Go's linear-time engine.
var plainPattern = regexp.MustCompile(`^(?:[\w ./:@,=*+?|()\[\]^-]|\\[./*-])*\$?$`)

// Regexp is a pattern in the syntax of Python 3.11. It is safe for concurrent use.
type Regexp struct {
	all          bool
	linear       *regexp.Regexp
	backtracking *regexp2.Regexp
}

// Compile parses a pattern. The error says what is wrong, without quoting the pattern.
func Compile(pattern string) (*Regexp, error) {
	switch strings.TrimPrefix(pattern, "^") {
	case "", ".*", "(.*)", ".*?":
		return &Regexp{all: true}, nil
	}
	if linear := compileLinear(pattern); linear != nil {
		return &Regexp{linear: linear}, nil
	}
	translated, options, err := translate(pattern, capturingGroup)
	if err != nil {
		return nil, err
	}
	backtracking, err := regexp2.Compile(`\A(?:`+translated+`)`, options, regexp2.OptionMaintainCaptureOrder())
	if err != nil {
		reason, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "error parsing regexp: "), " in `")
		return nil, errors.New(reason)
	}
	backtracking.MatchTimeout = matchTimeout
	return &Regexp{backtracking: backtracking}, nil
}

// compileLinear returns nil for a pattern that needs the backtracking engine.
func compileLinear(pattern string) *regexp.Regexp {
	if !plainPattern.MatchString(pattern) || strings.Contains(pattern, "(?") {
		return nil
	}
	// Each thread of a match has room for every capture, so with them memory would grow as the square.
	translated, _, err := translate(pattern, plainGroup)
	if err != nil {
		return nil
	}
	body, dollar := strings.CutSuffix(translated, "$")
	if dollar {
		body += `\n?\z` // Python's $ also matches before a final newline
	}
	linear, _ := regexp.Compile(`\A(?:` + body + `)`)
	return linear
}

// Match is re.match: the pattern is anchored at the start of text, and not at its end.
func (r *Regexp) Match(text string) (bool, error) {
	switch {
	case r.all:
		return true, nil
	case r.linear != nil:
		return r.linear.MatchString(text), nil
	}
	matched, err := r.backtracking.MatchString(text)
	if err != nil {
		// The library's error quotes the text, which may be a secret.
		return false, fmt.Errorf("after %v: %w", matchTimeout, ErrTimeout)
	}
	return matched, nil
}

// MatchesAll reports that no text can fail to match. It knows the usual spellings, such as
// ".*", and answers false for the others.
func (r *Regexp) MatchesAll() bool { return r.all }
