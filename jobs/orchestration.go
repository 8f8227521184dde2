package jobs

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt"
)

const (
	// orchestrationJID is the keyword that gives an orchestration the jid of its steps'
	// events. Without it, only salt-run uses the runner's own.
	orchestrationJID = "orchestration_jid"
	maxSteps         = 1000
)

func isOrchestration(client, function string) bool {
	return client == ClientRunner && slices.Contains([]string{"state.orchestrate", "state.orch", "state.sls"}, function)
}

func (r *run) orchestrates() bool { return isOrchestration(r.Job.Client, r.Job.Function) }

// changeSteps edits a copy, because events share the old list. The steps of a sensitive
// job would tell others of its result, so it has none.
func (t *tracker) changeSteps(r *run, change func(steps []Step) []Step) {
	if !r.Job.Sensitive {
		steps := change(slices.Clone(r.Job.Steps))
		r.Job.Steps = steps[:min(len(steps), maxSteps)]
		t.restateJob(r)
	}
}

// hearStep takes an event if it is about a step of an open orchestration, and returns that.
// Every master announces a salt.state or salt.function step. Only with the traced engine
// does one also report each step's end.
func (t *tracker) hearStep(l *link, tag salt.Tag, e salt.Event) *run {
	r := t.orchestrations[tag.JID]
	if r == nil || r.Job.Ended || r.plan.link != l || e.Data.Has("cmd") {
		return nil
	}
	data, _ := r.masker.Value(e.Data).(value.Map)
	switch {
	case tag.Family == "run" && tag.Kind == "args":
		target := Target{data.Str("tgt"), data.Strings("tgt")}
		t.changeSteps(r, func(steps []Step) []Step {
			return append(steps, Step{ID: data.Str("name"), Function: "salt." + data.Str("type"), Target: target, Status: diagnose.Running, Certainty: diagnose.Inferred})
		})
	case tag.Family == "job" && tag.Kind == "prog":
		result := data.Map("ret")
		if result == nil {
			result = data.Map("data").Map("ret")
		}
		state := diagnose.ReadState("", result)
		if state.InBackground() {
			break
		}
		t.changeSteps(r, func(steps []Step) []Step {
			done, i := t.finishedStep(r, state, steps)
			if i < 0 {
				return append(steps, done)
			}
			steps[i] = done
			return steps
		})
	default:
		return nil
	}
	return r
}

// finishedStep makes a step of Salt's own account of it. i is the announced step that it replaces, or -1.
func (t *tracker) finishedStep(r *run, state diagnose.State, announced []Step) (step Step, i int) {
	step = Step{
		ID: state.ID, Function: state.Function, Status: diagnose.Succeeded, Certainty: diagnose.Confirmed,
		Changed: state.Changed, Comment: state.ShortComment(), Duration: state.Duration, JID: state.Data.Str("__jid__"),
	}
	i = slices.IndexFunc(announced, func(s Step) bool { return step.JID != "" && s.JID == step.JID })
	if i < 0 && !state.FailedWithRequisite() {
		i = slices.IndexFunc(announced, func(s Step) bool {
			return s.Certainty == diagnose.Inferred && s.ID == state.Data.Str("name") || s.Certainty == diagnose.Confirmed && s.ID == step.ID
		})
	}
	if i >= 0 {
		step.Function, step.Target = cmp.Or(step.Function, announced[i].Function), announced[i].Target
	}
	certainty := diagnose.Confirmed
	if step.JID == "" && i >= 0 { // Salt names no jid when no minion returned
		step.JID, certainty = announced[i].JID, diagnose.Inferred
	}
	var beneath []diagnose.Beneath
	if child := t.loadOn(r.plan.link, step.JID); child != nil {
		t.setParent(child, r, certainty)
		step.Job, step.Target = child.Job.ID, child.Job.Target
		for _, u := range child.order {
			if u.Error != nil {
				beneath = append(beneath, diagnose.Beneath{Minion: u.ID, Job: child.Job.ID, Error: u.public().Error})
			}
		}
	}
	switch {
	case state.FailedWithRequisite():
		step.Status = diagnose.Skipped
	case state.Failed():
		step.Status, step.Error = diagnose.Failed, diagnose.StepFailure(state, beneath)
	}
	return step, i
}

// finishSteps replaces what was gathered on the way with the orchestration's own return.
func (t *tracker) finishSteps(u *unit, result any) {
	r := u.run
	if !r.orchestrates() {
		return
	}
	states := diagnose.OrchestrationStates(result)
	if states == nil {
		return
	}
	announced := slices.Clone(r.Job.Steps)
	steps := make([]Step, len(states))
	for n, state := range states {
		var i int
		if steps[n], i = t.finishedStep(r, state, announced); i >= 0 {
			announced = slices.Delete(announced, i, i+1)
		}
		u.facts.StepError = cmp.Or(u.facts.StepError, steps[n].Error)
	}
	for _, old := range r.Job.Steps {
		wrong := !slices.ContainsFunc(steps, func(s Step) bool { return s.JID == old.JID })
		if child := t.loadOn(r.plan.link, old.JID); wrong && child != nil && child.Job.ParentCertainty == diagnose.Inferred && *child.Job.Parent == r.Job.ID {
			child.Job.Parent, child.Job.ParentCertainty, child.Job.Origin = nil, "", OriginMaster
			t.restateJob(child)
		}
	}
	t.changeSteps(r, func([]Step) []Step { return steps })
}

// awaits reports whether a job could be the one that the step has announced.
func (s Step) awaits(child *Job) bool {
	sameCall := s.Function == "salt.function" && s.ID == child.Function || s.Function == "salt.state" && diagnose.IsStateFunction(child.Function)
	return s.JID == "" && s.Status == diagnose.Running && sameCall && s.Target.String() == child.Target.String()
}

// guessParent links a new job to the one orchestration that has just announced its like.
// A child job names no parent, so with several candidates it waits for proof.
func (t *tracker) guessParent(child *run) {
	var candidates []*run
	for _, r := range t.orchestrations {
		if !r.Job.Ended && r.plan.link == child.plan.link && !slices.Contains(candidates, r) && slices.ContainsFunc(r.Job.Steps, func(s Step) bool { return s.awaits(&child.Job) }) {
			candidates = append(candidates, r)
		}
	}
	if len(candidates) == 1 {
		t.adoptChild(candidates[0], child, diagnose.Inferred)
	}
}

func (t *tracker) adoptChild(parent, child *run, certainty diagnose.Certainty) {
	if child.Job.ParentCertainty == diagnose.Confirmed {
		return
	}
	if earlier := child.Job.Parent; earlier != nil && *earlier != parent.Job.ID && t.runs[*earlier] != nil {
		t.changeSteps(t.runs[*earlier], func(steps []Step) []Step {
			for i := range steps {
				if steps[i].JID == child.jid() {
					steps[i].JID, steps[i].Job, steps[i].Status = "", "", diagnose.Running
				}
			}
			return steps
		})
	}
	t.setParent(child, parent, certainty)
	taken := slices.ContainsFunc(parent.Job.Steps, func(s Step) bool { return s.JID == child.jid() })
	if i := slices.IndexFunc(parent.Job.Steps, func(s Step) bool { return s.awaits(&child.Job) }); i >= 0 && !taken {
		t.changeSteps(parent, func(steps []Step) []Step {
			steps[i].JID, steps[i].Job = child.jid(), child.Job.ID
			return steps
		})
		t.followChild(child)
	}
}

func (t *tracker) setParent(child, parent *run, certainty diagnose.Certainty) {
	job := &child.Job
	if child.Owner != "" || child == parent || job.ParentCertainty == diagnose.Confirmed || job.Parent != nil && certainty != diagnose.Confirmed {
		return
	}
	job.Parent, job.ParentCertainty, job.Origin = new(parent.Job.ID), certainty, OriginOrchestration
	t.restateJob(child)
}

// followChild lets a step end with its job, until Salt's own account of it comes.
func (t *tracker) followChild(child *run) {
	if child.Job.ParentCertainty == "" || !child.Job.Ended {
		return
	}
	parent := t.runs[*child.Job.Parent]
	if parent == nil {
		return
	}
	i := slices.IndexFunc(parent.Job.Steps, func(s Step) bool {
		return s.JID == child.jid() && s.Certainty == diagnose.Inferred && s.Status != child.Job.Status
	})
	if i >= 0 {
		t.changeSteps(parent, func(steps []Step) []Step {
			steps[i].Status, steps[i].Changed = child.Job.Status, child.Job.Counts.Changed > 0
			return steps
		})
	}
}

// abandonSteps closes the steps of an orchestration that ended without a return.
func abandonSteps(job *Job) {
	job.Steps = slices.Clone(job.Steps)
	for i := range job.Steps {
		if !job.Steps[i].Status.Ended() {
			job.Steps[i].Status = diagnose.Unknown
		}
	}
}

// cancelChildren cancels the open jobs that an orchestration is proved to have started,
// and returns the ids of those that it only seems to have.
func (t *tracker) cancelChildren(parent *run, user string) (left []string) {
	for child := range t.active {
		switch job := &child.Job; {
		case job.Ended || job.ParentCertainty == "" || *job.Parent != parent.Job.ID:
		case job.ParentCertainty == diagnose.Confirmed && child.local():
			job.Cancel = cmp.Or(job.Cancel, &Cancel{User: user, RequestedAt: *moment(time.Now())})
			t.touch(child)
		default:
			left = append(left, job.ID)
		}
	}
	slices.SortFunc(left, strings.Compare)
	return left
}
