package diagnose

import (
	"fmt"
	"strings"
)

// bareTargetFailure explains the TypeError that Salt raises for a target with no states under it, anywhere
// in the top file. The error comes with no traceback, so the cause is inferred from who raised it.
func bareTargetFailure(job *Job, problem string) *Finding {
	file := job.topFile()
	if file == "" || problem != "'NoneType' object is not iterable" {
		return nil
	}
	message := fmt.Sprintf("The top file, %s, most likely has a target with no states under it: Salt raised TypeError: %s.", file, problem)
	return NewFinding(RenderFailed, Inferred, No, message, "file", file, "error", problem).
		WithHint("List a state under each target of the top file, or remove the target. A Jinja condition can leave one empty too. " +
			"If the top file is sound, look in the SLS files for an entry of names that ends in a colon, which raises the same error.")
}

// topFile names the top file that a call reads, or returns nothing if it reads none. A master can
// rename top.sls with state_top, which a return does not show.
func (j *Job) topFile() string {
	const usual = "top.sls"
	first := j.firstPositional()
	switch function := j.qualifiedFunction(); function {
	case "state.highstate", "state.show_top", "state.show_highstate", "state.show_lowstate", "state.show_states":
		return usual
	case "state.apply", "state.test":
		if first == nil && !j.hasKeyword("mods") {
			return usual
		}
	case "state.top":
		name, _ := first.(string)
		return clip(name, messageLimit)
	default:
		// A sync takes its environments from the top file, unless it is given one.
		if strings.HasPrefix(function, "saltutil.sync_") && first == nil && !j.hasKeyword("saltenv") {
			return usual
		}
	}
	return ""
}

// firstPositional returns the first argument that a minion does not take for a keyword, or nil.
func (j *Job) firstPositional() any {
	for _, arg := range j.Args {
		text, _ := arg.(string)
		if !strings.Contains(text, "=") && !asMap(arg).Bool("__kwarg__") {
			return arg
		}
	}
	return nil
}
