package diagnose

import (
	"strings"

	"saltgate/internal/base/value"
)

// judgeEach reads the return of a job that names several functions. It gives the error of the first
// that failed, and a success only if each call is seen to have succeeded.
func judgeEach(job *Job, ret *Return) Verdict {
	functions := strings.Split(job.Function, ",")
	results, retcodes := partsOf(ret.Value, functions), partsOf(ret.Retcodes, functions)
	v := Verdict{Status: Succeeded}
	for i, function := range functions {
		one := Job{Client: job.Client, Function: function}
		if i < len(job.Args) {
			one.Args, _ = job.Args[i].([]any)
		}
		part := judgePart(&one, results[i], retcodes[i], ret.Value == trimmedText)
		v.Changed = v.Changed || part.Changed
		if part.Error != nil && (v.Error == nil || v.Status == Unknown && part.Status == Failed) {
			v.Status, v.Error = part.Status, part.Error.With("failed_function", function)
			if len(functions) > 1 { // the others may have run
				v.Error.Message, v.Error.Executed = "In "+function+": "+v.Error.Message, Yes
			}
		}
	}
	if v.Status != Failed && ret.Retcode != 0 {
		v.Status, v.Error = Failed, exitFailure(job, ret)
	}
	return v
}

// part is one call's share of the results or of the retcodes.
type part struct {
	value any
	found bool
	// replaced means that a later call of the same function has taken its place.
	replaced bool
}

// partsOf gives each call its part. Salt keeps them in a map by the function's name, or, on a
// minion with multifunc_ordered, in a list.
func partsOf(whole any, functions []string) []part {
	parts := make([]part, len(functions))
	if list, ok := whole.([]any); ok {
		for i := range min(len(list), len(parts)) {
			parts[i] = part{value: list[i], found: true}
		}
		return parts
	}
	last := map[string]int{}
	for i, function := range functions {
		last[function] = i
	}
	for i, function := range functions {
		parts[i].replaced = last[function] != i
	}
	byName, _ := whole.(value.Map)
	for _, e := range byName {
		if i, named := last[e.Key]; named {
			parts[i] = part{value: e.Value, found: true}
		}
	}
	return parts
}

func judgePart(job *Job, result, retcode part, allTrimmed bool) Verdict {
	if allTrimmed {
		result = part{value: trimmedText, found: true}
	}
	code, hasCode := retcode.value.(int64)
	text, _ := result.value.(string)
	switch {
	case retcode.replaced:
		const message = "The job calls it more than once, and Salt keeps only the last call's result, so an earlier one may have failed."
		return unknown(NewFinding(UnreadableResult, Confirmed, Yes, message).
			WithHint("Send each call as a job of its own, or set multifunc_ordered: True on the minion."))
	case !hasCode && strings.HasPrefix(text, tracebackText): // a call that raised gets no retcode
		return failed(raisedFailure(job, text))
	case !hasCode || code == 0 && !result.found:
		return unknown(NewFinding(UnreadableResult, Confirmed, Maybe, "The return does not say how the call ended."))
	}
	return judgeOne(job, &Facts{Return: &Return{Value: result.value, Retcode: int(code), Success: code == 0}})
}

// raisedFailure reads a call's traceback, which is also all that Salt says here of an unknown function:
// its executor tries to call the function's name.
func raisedFailure(job *Job, traceback string) *Finding {
	lastFrame := traceback[max(strings.LastIndex(traceback, "\n  File \""), 0):]
	if strings.Contains(lastFrame, `direct_call.py"`) && exceptionLine(traceback) == "TypeError: 'str' object is not callable" {
		return unavailableFailure(job, "'"+job.Function+"' is not available.")
	}
	return tracebackFailure(job, traceback)
}
