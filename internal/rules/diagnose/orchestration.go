package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// StepJob is the job that a step started.
type StepJob struct {
	ID string
	// Confirmed means that Salt named it. A guess only adds detail to a failure that Salt reports.
	Confirmed bool
	Minions   []StepMinion
}

// StepMinion is how a step's job stands on one minion. A runner or a wheel has one, without an id.
type StepMinion struct {
	ID     string
	Status Status
	Error  *Finding
}

// StepVerdict is how one step of an orchestration ended.
type StepVerdict struct {
	Step    State
	Status  Status
	Error   *Finding
	Warning *Finding
}

// Comebacks has, for each minion, the number of the last step that waited for it or pinged it with success.
type Comebacks map[string]int

// ReadComebacks reads them from an orchestration's steps, which must be in order.
func ReadComebacks(steps []State) Comebacks {
	back := Comebacks{}
	for _, step := range steps {
		changes := step.Data.Map("changes")
		if step.Function == "salt.wait_for_event" {
			for _, minion := range changes.Strings("minions_seen") {
				back[minion] = step.Number
			}
		} else if step.pings() {
			for _, e := range changes.Map("ret") {
				if e.Value == true {
					back[e.Key] = step.Number
				}
			}
		}
	}
	return back
}

func (s State) pings() bool {
	return s.Function == "salt.function" && s.Data.Str("name") == "test.ping"
}

// JudgeStep reads Salt's account of a step beside the step's own job, which is empty if there is none.
func JudgeStep(step State, job StepJob, back Comebacks) StepVerdict {
	v := StepVerdict{Step: step, Status: Succeeded}
	switch {
	case step.FailedWithRequisite():
		v.Status = Skipped
	case step.Failed():
		v.Status, v.Error = Failed, StepFailure(step, job.failures())
	case step.Result != nil && !step.overruled():
		if !job.Confirmed {
			job = StepJob{}
		}
		v.lookBeneath(job, back)
	}
	return v
}

func (j StepJob) failures() (beneath []Beneath) {
	for _, m := range j.Minions {
		if m.Error != nil {
			beneath = append(beneath, Beneath{Minion: m.ID, Job: j.ID, Error: m.Error})
		}
	}
	return beneath
}

// lookBeneath judges a step that Salt calls a success.
func (v *StepVerdict) lookBeneath(job StepJob, back Comebacks) {
	step := v.Step
	broken, missed, allowed := sortMinions(step, job, back)
	if len(job.Minions) == 0 {
		broken = step.failedCalls()
	}
	switch {
	case broken != nil:
		v.Status, v.Error = Failed, StepFailure(step, broken)
		v.Error.Code = FunctionFailed
	case missed != nil:
		message := fmt.Sprintf("Step %q got no answer from %s, and Salt went on.", step.ID, someNames(missed))
		v.Status, v.Error = Unknown, NewFinding(StepIncomplete, Confirmed, Maybe, message, stepEvidence(step, job, missed)...)
	case allowed != nil:
		message := fmt.Sprintf("Step %q did not succeed on %s, which the orchestration allows.", step.ID, someNames(allowed))
		v.Warning = NewFinding(AllowedFailure, Confirmed, Yes, message, stepEvidence(step, job, allowed)...)
	case step.Function == "salt.runner":
		v.Warning = errorInResult(step.Data.Str("name"), step.Data.Map("changes").Get("return"))
	}
}

// sortMinions sorts those on which a step that Salt calls a success did not succeed. Salt does not show a step's
// fail_minions or allow_fail, but it passes a failure that it has seen only by their leave. salt.state sees every
// failure, unless it is told not to expect its minions. salt.function notes false for each one that it sees.
func sortMinions(step State, job StepJob, back Comebacks) (broken []Beneath, missed, allowed []string) {
	notedFalse := map[string]bool{}
	for _, e := range step.Data.Map("changes").Map("ret") {
		notedFalse[e.Key] = e.Value == false
	}
	for _, m := range job.Minions {
		lastBack, cameBack := back[m.ID]
		switch {
		case m.Status == Succeeded, m.Error != nil && m.Error.Code == NotMatched:
		case step.Function == "salt.state", notedFalse[m.ID]:
			allowed = append(allowed, m.ID)
		case m.Status == Failed && m.Error != nil && m.Error.Code.comesFromReturn():
			broken = append(broken, Beneath{Minion: m.ID, Job: job.ID, Error: m.Error})
		case m.ID == "": // a runner's verdict has yet to come
			broken = step.failedCalls()
		case cameBack && lastBack > step.Number && step.expectsSilence():
			allowed = append(allowed, m.ID)
		default:
			missed = append(missed, m.ID)
		}
	}
	return broken, missed, allowed
}

// comesFromReturn reports the codes that only a function's own answer gives.
func (c Code) comesFromReturn() bool {
	return slices.Contains([]Code{
		FunctionFailed, FunctionUnavailable, InvalidArguments, Exception, NonzeroExit, MinionBlackout,
		StateFailed, RenderFailed, PillarFailed, StateBusy, StateDisabled,
	}, c)
}

// expectsSilence reports a step whose work is done once its minion is back: a ping, or what may restart the minion.
func (s State) expectsSilence() bool {
	name := s.Data.Str("name")
	return s.pings() || name == "system.reboot" || name == "service.restart" || name == "minion.restart" || strings.HasPrefix(name, "cmd.")
}

func stepEvidence(step State, job StepJob, minions []string) []any {
	names := make([]any, min(len(minions), mostRoots))
	for i := range names {
		names[i] = minions[i]
	}
	return []any{"step", step.ID, "sls", step.SLS, "job", job.ID, "minions", names, "count", len(minions)}
}

// judgeSteps sums up an orchestration. Each step that failed by itself is a root cause. If none did, each
// whose outcome is unknown is one.
func judgeSteps(steps []StepVerdict) (v Verdict) {
	byStatus := map[Status][]StepVerdict{}
	for _, s := range steps {
		byStatus[s.Status] = append(byStatus[s.Status], s)
		if s.Warning != nil && len(v.Warnings) < mostRoots {
			v.Warnings = append(v.Warnings, s.Warning)
		}
	}
	v.Status = Failed
	if byStatus[Failed] == nil {
		v.Status = Unknown
	}
	blamed := byStatus[v.Status]
	if blamed == nil {
		return Verdict{Status: Succeeded, Warnings: v.Warnings}
	}
	v.Error = new(*blamed[0].Error)
	v.Error.Roots = nil
	for _, s := range blamed[:min(len(blamed), mostRoots)] {
		v.Error.Roots = append(v.Error.Roots, Root{Message: s.Error.Message, State: s.Step.ID, SLS: clip(s.Step.SLS, messageLimit)})
	}
	if others := len(blamed) - 1; others > 0 && v.Status == Failed {
		v.Error.Message += fmt.Sprintf(" %s failed independently.", countOf(others, "other step"))
		v.Error.Hint = "Each failed step has its own error and hint, under steps." // the root causes share this one
	}
	return v
}

// lackingFunction reads the KeyError with which Salt's loader ends a step whose runner or wheel does not exist.
func lackingFunction(step State) *Finding {
	client, name := strings.TrimPrefix(step.Function, "salt."), step.Data.Str("name")
	text := cmp.Or(step.Data.Map("changes").Str("return"), step.Comment())
	if client != "runner" && client != "wheel" || exceptionLine(text) != "KeyError: '"+name+"'" {
		return nil
	}
	return missingOnMaster(&Job{Client: client, Function: name})
}
