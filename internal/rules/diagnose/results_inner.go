package diagnose

import (
	"cmp"
	"fmt"
	"strings"
)

// innerFailure looks up the function that a job calls by name, if it is one that only passes a result on.
func innerFailure(job *Job, result any) *Finding {
	var client, keyword string
	switch job.qualifiedFunction() {
	case "saltutil.runner":
		client, keyword = "runner", "name"
	case "saltutil.wheel":
		client, keyword = "wheel", "name"
	case "runner.salt.cmd":
		client, keyword = "local", "fun"
	default:
		return nil
	}
	first, _ := job.firstPositional().(string)
	inner := &Job{Client: client, Function: cmp.Or(job.Kwargs.Str(keyword), first), Kwargs: job.Kwargs}
	if len(job.Args) > 0 && job.Args[0] == any(inner.Function) {
		inner.Args = job.Args[1:]
	}
	if whole := asMap(result); whole.Str("fun") == inner.qualifiedFunction() && whole.Has("return") { // full_return
		result = whole.Get("return")
	}
	if client == "runner" { // its arguments are under arg and kwarg
		inner.Args, inner.Kwargs = job.Kwargs.List("arg"), job.Kwargs.Map("kwarg")
	}
	return listedFailure(inner, result)
}

// overruled reports a state whose check_cmd has had the last word.
func (s State) overruled() bool {
	return strings.Contains(s.Comment(), "check_cmd determined the state succeeded")
}

// failedCalls looks up the functions that a state called, by the results in its changes. Their arguments
// are not known. Salt judges false itself, so it passes one only where the state allows it.
func (s State) failedCalls() (beneath []Beneath) {
	look := func(minion, client, function string, result any) {
		if found := listedFailure(&Job{Client: client, Function: function}, result); found != nil && result != false {
			beneath = append(beneath, Beneath{Minion: minion, Error: found})
		}
	}
	name, changes := s.Data.Str("name"), s.Data.Map("changes")
	switch s.Function {
	case "salt.runner", "salt.wheel":
		look("", strings.TrimPrefix(s.Function, "salt."), name, changes.Get("return"))
	case "salt.function":
		for _, e := range changes.Map("ret") {
			look(e.Key, "local", name, e.Value)
		}
	case "module.run":
		for _, e := range changes {
			function, _, _ := strings.Cut(e.Key, ":")
			if function == "ret" { // the older syntax
				function = name
			}
			look("", "local", function, e.Value)
			if found := bareExitFailure(function, e.Value); found != nil {
				beneath = append(beneath, Beneath{Error: found})
			}
		}
	}
	return beneath
}

// bareExitFailure reads the functions whose whole result is an exit code, which module.run takes for a success.
// It is inferred, because the state may only be asking, and its ignore_retcode does not show.
func bareExitFailure(function string, result any) *Finding {
	code, _ := result.(int64)
	if code == 0 || function != "cmd.retcode" && function != "cmd.script_retcode" {
		return nil
	}
	return NewFinding(NonzeroExit, Inferred, Yes, "The command "+exitText(int(code), ""), "function", function, "retcode", code).
		WithHint("The state cmd.run shows the output. If that code is expected, give it to cmd.run in success_retcodes.")
}

// moduleRunFailure names the module.run states that Salt calls a success though their function failed.
func moduleRunFailure(states []State) (f *Finding) {
	for _, s := range states {
		if s.Function != "module.run" || s.Result == nil || s.overruled() {
			continue
		}
		calls := s.failedCalls()
		if calls == nil {
			continue
		}
		found := calls[0].Error
		found.Message = fmt.Sprintf("State %q failed, though Salt went on: %s", s.ID, found.Message)
		if f == nil {
			f = found.With("state", s.ID, "sls", s.SLS)
		}
		if len(f.Roots) < mostRoots {
			f.Roots = append(f.Roots, Root{Message: found.Message, State: s.ID, SLS: clip(s.SLS, messageLimit)})
		}
	}
	return f
}
