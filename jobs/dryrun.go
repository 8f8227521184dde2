package jobs

import (
	"slices"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/argv"
	"saltgate/internal/rules/redact"
)

// stateTest is state.apply, always as a dry run.
const stateTest = "state.test"

// dryRunOptions says how a function can be asked for a dry run.
type dryRunOptions struct {
	// position is that of the parameter test, counted from 1. It is 0 where test is only a keyword.
	position  int
	takesMock bool
}

// dryRunnable has the functions that honour test. Others take it and run all the same, among them
// state.low, state.template, state.template_str and the runners state.orchestrate_single and
// state.orchestrate_high (Salt 3008.4).
var dryRunnable = map[string]dryRunOptions{
	"state.apply": {0, true}, stateTest: {0, true}, "state.highstate": {1, true}, "state.sls": {2, true},
	"state.top": {2, false}, "state.high": {2, false}, "state.sls_id": {3, false}, "state.single": {3, false},
	"state.pkg": {4, false}, "state.orchestrate": {3, false},
	"runner.state.orchestrate": {3, false}, "runner.state.orch": {3, false}, "runner.state.sls": {3, false},
}

// IsDryRun reports whether the job was asked to change nothing. A job that was stored without
// the field is judged by its request.
func (j *Job) IsDryRun() bool { return j.DryRun || j.Request.IsDryRun() }

// IsDryRun reports whether the request asks Salt to change nothing. A masked value says nothing.
func (r Request) IsDryRun() bool {
	_, isDryRun := r.ForReal()
	return isDryRun
}

// ForReal returns a dry run's request without what makes it one. It never sets test to false,
// which would override a minion that its own config keeps from changing anything.
func (r Request) ForReal() (stripped Request, isDryRun bool) {
	options, found := dryRunnable[Qualified(r.Client, r.Function)]
	if !found || r.Several() {
		return r, false
	}
	finder := switchFinder{options: options}
	stripped = r
	stripped.Args, stripped.Kwargs = finder.stripArgs(r.Args), finder.stripKeywords(r.Kwargs)
	if r.Function == stateTest {
		stripped.Function = "state.apply"
	}
	return stripped, finder.isOn() || r.Function == stateTest
}

// switchFinder takes the switches for a dry run out of a call, and notes their values.
type switchFinder struct {
	options    dryRunOptions
	test, mock any
}

func (f *switchFinder) isOn() bool { return isTrue(f.test) || isTrue(f.mock) }

// take reports whether a keyword is a switch. Of a repeated one, the last counts, as on a minion.
func (f *switchFinder) take(name string, v any) bool {
	switch {
	case name == "test":
		f.test = v
	case name == "mock" && f.options.takesMock:
		f.mock = v
	default:
		return false
	}
	return true
}

func (f *switchFinder) stripKeywords(kwargs value.Map) value.Map {
	return slices.DeleteFunc(slices.Clone(kwargs), func(e value.Entry) bool { return f.take(e.Key, e.Value) })
}

// stripArgs also knows the keywords that salt-api's clients and the bus have among the arguments.
func (f *switchFinder) stripArgs(args Args) (rest Args) {
	position := 0
	for i, arg := range args {
		text, _ := arg.(string)
		name, typed, isKeyword := argv.CutKeyword(text)
		keywords, _ := arg.(value.Map)
		switch {
		case keywords.Has(KeywordMarker):
			arg = f.stripKeywords(keywords)
		case isKeyword:
			if f.take(name, switchValue(typed)) {
				continue
			}
		default:
			position++
			if position != f.options.position {
				break
			}
			f.test = arg
			if i == len(args)-1 {
				continue
			}
			arg = nil // the default, which keeps the later arguments in their places
		}
		rest = append(rest, arg)
	}
	return rest
}

// switchValue reads the value of a keyword that came as text. What could be costly to read is no switch's.
func switchValue(text string) any {
	const longest = len("false")
	if len(text) > longest {
		return nil
	}
	v, _ := argv.NewReader(1).Value(text)
	return v
}

// isTrue is Python's truth for a scalar, by which even the text "False" asks for a dry run.
func isTrue(v any) bool {
	switch v := v.(type) {
	case bool:
		return v
	case int64:
		return v != 0
	case string:
		return v != "" && v != redact.Mask
	}
	return false
}
