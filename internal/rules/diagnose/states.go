package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"saltgate/internal/base/value"
)

// State describes one finished state.
type State struct {
	ID       string `json:"id"`
	SLS      string `json:"sls,omitempty"`
	Function string `json:"function,omitempty"`
	// Result is nil for a state that a dry run would change.
	Result   *bool   `json:"result"`
	Changed  bool    `json:"changed"`
	Duration float64 `json:"duration_ms"`

	Number int       `json:"-"` // its place in the run, from 0
	Data   value.Map `json:"-"` // Salt's own result
}

// stateKeySeparator joins the four parts of a state's key: module, id, name, function.
const stateKeySeparator = "_|-"

// ReadState reads one state's result. The key may be empty, as in a progress event.
func ReadState(key string, data value.Map) State {
	number, _ := data.Int("__run_num__")
	s := State{
		ID:       cmp.Or(data.Str("__id__"), data.Str("name")),
		SLS:      data.Str("__sls__"),
		Changed:  len(data.Map("changes")) > 0,
		Duration: data.Float("duration"),
		Number:   int(number),
		Data:     data,
	}
	if !(s.Duration >= 0 && s.Duration < 1e15) { // NaN has no JSON form
		s.Duration = 0
	}
	if result, ok := data.Get("result").(bool); ok {
		s.Result = &result
	} else if data.Has("result") && data.Get("result") == nil {
		s.Changed = true
	}
	if parts := strings.Split(key, stateKeySeparator); len(parts) >= 4 {
		s.ID = cmp.Or(data.Str("__id__"), parts[1])
		s.Function = parts[0] + "." + parts[len(parts)-1]
	}
	s.ID = clip(s.ID, messageLimit)
	return s
}

// Failed reports whether the state failed. A dry run's null is no failure.
func (s State) Failed() bool { return s.Result != nil && !*s.Result }

// Comment returns the state's comment, which Salt lets be a list.
func (s State) Comment() string {
	return cmp.Or(s.Data.Str("comment"), strings.Join(s.Data.Strings("comment"), "\n"))
}

// FailedWithRequisite reports whether the state failed only because another did.
func (s State) FailedWithRequisite() bool {
	return strings.HasPrefix(s.Comment(), "One or more requisite failed")
}

// reason says in a sentence why the state failed. The comment of a command that ran only says that it did.
func (s State) reason() string {
	changes := s.Data.Map("changes")
	code, _ := changes.Int("retcode")
	switch limit := timedOutAfter(changes.Str("stdout")); {
	case code == 0 || changes.Bool("cache_error"):
		return summarize(cmp.Or(s.Comment(), "it gave no comment"))
	case code == 1 && limit != "":
		return "its command was killed at its own timeout of " + limit + " s."
	}
	return "its command " + exitText(int(code), changes.Str("stderr"))
}

// InBackground reports the stand-in that a progress event gives for a parallel state that has only started.
func (s State) InBackground() bool {
	return s.Result == nil && s.Comment() == "Started in a separate process"
}

// ReadStates returns the states of a state run's result in the order in which
// they ran, or nil for any other result.
func ReadStates(result any) []State {
	byKey, _ := result.(value.Map)
	var states []State
	for i, e := range byKey {
		if data, ok := e.Value.(value.Map); ok && data.Has("result") && strings.Contains(e.Key, stateKeySeparator) {
			states = append(slices.Grow(states, len(byKey)-i), ReadState(e.Key, data))
		}
	}
	slices.SortStableFunc(states, func(a, b State) int { return cmp.Compare(a.Number, b.Number) })
	return states
}

// IsStateFunction reports whether a function belongs to Salt's state module.
func IsStateFunction(function string) bool { return strings.HasPrefix(function, "state.") }

// stateFailure names the first state that failed by itself, or returns nil.
func stateFailure(states []State) *Finding {
	failures := slices.DeleteFunc(slices.Clone(states), func(s State) bool { return !s.Failed() })
	if len(failures) == 0 {
		return nil
	}
	first := failures[0]
	if i := slices.IndexFunc(failures, func(s State) bool { return !s.FailedWithRequisite() }); i >= 0 {
		first = failures[i]
	}
	if first.Function == "no.None" {
		return NewFinding(StateFailed, Confirmed, No, "No states apply to this minion: "+sentence(first.Comment())).
			WithHint("Check that the top file exists, renders and matches this minion; state.show_top shows what it gets.")
	}
	message := fmt.Sprintf("State %q failed: %s", first.ID, first.reason())
	changes := first.Data.Map("changes")
	dependents := 0
	var others []any
	for _, s := range failures {
		switch {
		case s.Number == first.Number && s.ID == first.ID:
		case s.FailedWithRequisite():
			dependents++
		case len(others) < 20:
			others = append(others, s.ID)
		}
	}
	f := NewFinding(StateFailed, Confirmed, Yes, message,
		"state", first.ID, "sls", first.SLS, "function", first.Function, "comment", clip(first.Comment(), evidenceLimit),
		"retcode", changes.Get("retcode"), "stderr", tail(changes.Str("stderr")),
		"failed_states", len(failures), "failed_dependants", dependents)
	if others != nil {
		f.With("other_failures", others)
	}
	return f
}
