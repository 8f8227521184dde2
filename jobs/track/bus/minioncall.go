package bus

import (
	"math"
	"slices"
	"strings"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/argv"
	"saltgate/jobs"
)

// This file reads a job that a minion began itself. Nothing announces it, so its return is all there is.

const (
	maxWordDepth = 64
	// longestRun is the most that a minion is believed to have taken.
	longestRun = 30 * 24 * time.Hour
)

// takeAMap are the state functions whose first argument is a map. No other argument of a state function is.
var takeAMap = []string{"state.high", "state.low"}

// isByMinion reports a return of salt-call, startup states or a schedule. Only they have a target or a schedule's name.
func isByMinion(ret value.Map) bool { return ret.Has("tgt") || ret.Has("schedule") }

// minionArguments returns what the function was given, as far as the return shows it.
func minionArguments(call jobs.Call, isScheduled bool) (args []any, kwargs value.Map, isExact bool) {
	if isScheduled {
		return scheduledArguments(call)
	}
	words := make([]string, len(call.Args)) // as they were typed after salt-call
	for i, arg := range call.Args {
		word, isWord := arg.(string)
		if !isWord { // as with startup states
			args, kwargs = call.SplitArgs()
			return args, kwargs, true
		}
		words[i] = word
	}
	args, kwargs, err := argv.NewReader(maxWordDepth).Call(words)
	if err != nil {
		return call.Args, nil, false
	}
	return args, kwargs, true
}

// scheduledArguments takes the keywords from a last map, which has no mark to tell it from an argument.
func scheduledArguments(call jobs.Call) (args []any, kwargs value.Map, isExact bool) {
	last := len(call.Args) - 1
	if last < 0 {
		return nil, nil, true
	}
	keywords, isMap := call.Args[last].(value.Map)
	switch {
	case !isMap:
		return call.Args, nil, true
	case !strings.HasPrefix(call.Function, "state."), last == 0 && slices.Contains(takeAMap, call.Function):
		return call.Args, nil, false
	}
	return call.Args[:last], keywords, true
}

// timeOfStates is the time from the start of a run's first state to the end of its last, or zero for another result.
func timeOfStates(result any) time.Duration {
	const day = 24 * time.Hour
	type span struct {
		start time.Time // of day, on the minion's clock
		took  time.Duration
	}
	var spans []span
	var first time.Time
	firstNumber := math.Inf(1)
	states, _ := result.(value.Map)
	for _, entry := range states {
		state, _ := entry.Value.(value.Map)
		start, err := time.Parse(time.TimeOnly, state.Str("start_time"))
		number, took := asFloat(state.Get("__run_num__")), asFloat(state.Get("duration"))*float64(time.Millisecond)
		if err != nil || !(took >= 0 && took < float64(longestRun)) {
			continue
		}
		spans = append(spans, span{start, time.Duration(took)})
		if number < firstNumber {
			first, firstNumber = start, number
		}
	}
	if first.IsZero() {
		return 0
	}
	var whole time.Duration
	for _, s := range spans {
		offset := (s.start.Sub(first) + day) % day // past midnight too
		if offset > day-2*time.Hour {              // the clock was set back
			offset = 0
		}
		whole = max(whole, offset+s.took)
	}
	return whole
}

// asFloat gives NaN for what is no number.
func asFloat(v any) float64 {
	switch n := v.(type) {
	case float64:
		return n
	case int64:
		return float64(n)
	}
	return math.NaN()
}
