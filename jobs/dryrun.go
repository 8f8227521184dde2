package jobs

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"saltgate/internal/base/validation"
	"saltgate/internal/base/value"
	"saltgate/internal/rules/argv"
	"saltgate/internal/rules/redact"
)

// dryRunOptions says how a function can be asked for a dry run.
type dryRunOptions struct {
	// position is that of the parameter test, counted from 1. It is 0 where test is only a keyword.
	position  int
	takesMock bool
	// anyCase means that Test and TEST count too, as they do in salt.utils.args.test_mode.
	anyCase bool
	// always means that the function is state.apply with test set.
	always bool
}

// dryRunnable has the functions that honour test. Others take it and run all the same, among them
// state.low, state.template, state.template_str and the runners state.orchestrate_single and
// state.orchestrate_high (Salt 3008.4).
var dryRunnable = map[string]dryRunOptions{
	"state.apply":     {takesMock: true, anyCase: true},
	"state.test":      {takesMock: true, anyCase: true, always: true},
	"state.request":   {takesMock: true, anyCase: true, always: true},
	"state.highstate": {position: 1, takesMock: true, anyCase: true},
	"state.sls":       {position: 2, takesMock: true, anyCase: true},
	"state.top":       {position: 2, anyCase: true},
	"state.high":      {position: 2, anyCase: true},
	"state.sls_id":    {position: 3, anyCase: true},
	"state.single":    {position: 3, anyCase: true},
	"state.pkg":       {position: 4, anyCase: true},

	"state.orchestrate":        {position: 3},
	"runner.state.orchestrate": {position: 3},
	"runner.state.orch":        {position: 3},
	"runner.state.sls":         {position: 3},
}

// plainYes is a text that can hold nothing but the wish for a dry run.
var plainYes = regexp.MustCompile(`(?i)^(true|yes|y|on|1)$`)

// IsDryRun reports whether the job was asked to change nothing. A job that was stored without
// the field is judged by its request.
func (j *Job) IsDryRun() bool { return j.DryRun || j.Request.IsDryRun() }

// IsDryRun reports whether the request asks Salt to change nothing. A masked value says nothing.
func (r Request) IsDryRun() bool {
	_, switches := r.splitSwitches()
	return switches.isOn()
}

// ForReal returns a dry run's request without what makes it one. It never sets test to false,
// which would override a minion that its own config keeps from changing anything.
func (r Request) ForReal() (Request, error) {
	stripped, switches := r.splitSwitches()
	switch {
	case !switches.isOn():
		return r, validation.NewError("/dry_run",
			"The job's request asks for no dry run that Saltgate knows, such as state.apply with test=True. "+
				"Either it ran for real, or the minions' own config held it back. To run it again as it was, leave dry_run out.")
	case switches.unclear != "":
		return r, validation.NewError("/dry_run",
			"The value of "+switches.unclear+" is not a plain yes, such as True. It may hold other arguments, "+
				"which the dry run did not use and a real run would lose. Make a new dry run, with each argument on its own.")
	}
	return stripped, nil
}

// WithoutDryRun is what [Request.ForReal] makes of a request, without its checks. So it also serves for a masked one.
func (r Request) WithoutDryRun() Request {
	stripped, _ := r.splitSwitches()
	return stripped
}

func (r Request) splitSwitches() (Request, *switchFinder) {
	options, found := dryRunnable[Qualified(r.Client, r.Function)]
	if !found || r.Several() {
		return r, &switchFinder{}
	}
	finder := &switchFinder{options: options, otherCases: map[string]bool{}}
	r.Args = finder.stripArgs(r.Args)
	r.Kwargs = finder.stripKeywords(r.Kwargs)
	if options.always {
		r.Function = "state.apply"
	}
	return r, finder
}

// switchFinder takes the switches for a dry run out of a call, and notes their values.
type switchFinder struct {
	options    dryRunOptions
	test, mock any
	// otherCases says of each other spelling of test whether it is on.
	otherCases map[string]bool
	// unclear names a switch whose value may hold more than a yes.
	unclear string
}

// isOn follows _get_test_value in salt.modules.state, to which any test but None and False is a yes, even 0.
func (f *switchFinder) isOn() bool {
	if f.options.always || isTruthy(f.mock) {
		return true
	}
	if f.test != nil {
		return f.test != false && f.test != redact.Mask
	}
	for _, isOn := range f.otherCases {
		if isOn {
			return true
		}
	}
	return false
}

// take reports whether a keyword is a switch. Of a repeated one, the last counts, as on a minion.
func (f *switchFinder) take(name string, v any) bool {
	switch {
	case name == "test":
		f.test = v
	case name == "mock" && f.options.takesMock:
		f.mock = v
	case f.options.anyCase && strings.ToLower(name) == "test":
		f.otherCases[name] = isTrueToSalt(v)
	default:
		return false
	}
	if !isPlain(v) {
		f.unclear = cmp.Or(f.unclear, name)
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
			f.take("test", arg)
			if i == len(args)-1 {
				continue
			}
			arg = nil // the default, which keeps the later arguments in their places
		}
		rest = append(rest, arg)
	}
	return rest
}

// switchValue reads the value of a keyword that came as text. What could be costly to read stays text.
func switchValue(text string) any {
	const longest = 32
	if len(text) > longest {
		return text
	}
	v, err := argv.NewReader(1).Value(text)
	if err != nil {
		return text
	}
	return v
}

// isPlain reports whether nothing but the switch itself is lost with its value.
func isPlain(v any) bool {
	switch v := v.(type) {
	case string:
		return plainYes.MatchString(v)
	case []any, value.Map:
		return false
	}
	return true
}

// isTruthy is Python's truth, by which even the text "False" is true.
func isTruthy(v any) bool {
	switch v := v.(type) {
	case bool:
		return v
	case int64:
		return v != 0
	case float64:
		return v != 0
	case string:
		return v != "" && v != redact.Mask
	case []any:
		return len(v) > 0
	case value.Map:
		return len(v) > 0
	}
	return v != nil
}

// isTrueToSalt follows is_true in salt.utils.data, which cuts a number to a whole one first.
func isTrueToSalt(v any) bool {
	switch v := v.(type) {
	case int64:
		return v > 0
	case float64:
		return v >= 1
	case string:
		number, err := strconv.ParseFloat(strings.TrimSpace(v), 64)
		return err == nil && number > 0 || strings.ToLower(v) == "true"
	}
	return isTruthy(v)
}
