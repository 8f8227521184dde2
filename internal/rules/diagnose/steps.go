package diagnose

import (
	"fmt"
	"strings"
	"syscall"

	"saltgate/internal/base/value"
)

// OrchestrationStates returns the steps in an orchestration's result, in order, or nil.
func OrchestrationStates(result any) []State {
	return ReadStates(stateResult(&Job{Client: "runner"}, result))
}

// ShortComment is the state's comment, cut to a size that a summary can hold.
func (s State) ShortComment() string { return clip(s.Comment(), 2*messageLimit) }

// Beneath is why a step's job failed on one minion.
type Beneath struct {
	Minion, Job string
	Error       *Finding
}

// StepFailure names a failed step, the first minion that it failed on, and the cause there.
// beneath comes from the step's job. Without that, the step's own changes are read.
func StepFailure(step State, beneath []Beneath) *Finding {
	if len(beneath) == 0 {
		beneath = FailuresBeneath(step)
	}
	if lacking := lackingFunction(step); lacking != nil {
		beneath = []Beneath{{Error: lacking}}
	}
	evidence := []any{"step", step.ID, "sls", step.SLS, "comment", clip(step.Comment(), evidenceLimit)}
	if len(beneath) == 0 {
		if comment := step.Comment(); strings.HasPrefix(comment, "No minions") {
			message := fmt.Sprintf("Step %q failed: its target matched no minion, or none answered.", step.ID)
			return NewFinding(StateFailed, Confirmed, Yes, message, evidence...).
				WithHint(NoMinionsMatched.describe().hint)
		}
		return NewFinding(StateFailed, Confirmed, Yes, fmt.Sprintf("Step %q failed: %s", step.ID, step.reason()), evidence...)
	}
	first := beneath[0]
	where := ""
	if first.Minion != "" {
		where = " on " + first.Minion
	}
	if len(beneath) > 1 {
		where += fmt.Sprintf(" and %d more", len(beneath)-1)
	}
	cause := value.MapOf("code", string(first.Error.Code), "certainty", string(first.Error.Certainty),
		"message", first.Error.Message, "evidence", first.Error.Evidence)
	message := fmt.Sprintf("Step %q failed%s: %s", step.ID, where, first.Error.Message)
	return NewFinding(StateFailed, Confirmed, Yes, message, evidence...).
		With("minion", first.Minion, "job", first.Job, "cause", cause, "failed_minions", len(beneath)).WithHint(first.Error.Hint)
}

// FailuresBeneath lists the minions whose state run failed, by a step's own changes.
func FailuresBeneath(step State) (beneath []Beneath) {
	for _, e := range step.Data.Map("changes").Map("ret") {
		found := stateFailure(ReadStates(e.Value))
		if found == nil && step.Function == "salt.state" {
			found = compileFailure(e.Value)
		}
		if found != nil {
			beneath = append(beneath, Beneath{Minion: e.Key, Error: found})
		}
	}
	return beneath
}

// RunnerDeath describes a runner whose process went without a return. exit is its code if
// that is known, negative for a signal.
func RunnerDeath(pid int, exit *int) *Death {
	d := &Death{Kind: "vanished"}
	if pid != 0 {
		d.Detail = value.MapOf("pid", pid)
	}
	if exit != nil && *exit < 0 {
		d.Signal = fmt.Sprintf("signal %d (%s)", -*exit, syscall.Signal(-*exit))
	} else if exit != nil {
		d.Detail = d.Detail.With("exit_code", *exit)
	}
	return d
}
