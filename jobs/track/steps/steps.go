// Package steps follows the steps of orchestrations, and links the jobs that they start to them.
// Only the loop may use it.
package steps

import (
	"cmp"
	"slices"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt"
	"saltgate/jobs"
	"saltgate/jobs/track/open"
)

const maxSteps = 1000

// Follower follows the orchestrations in a table.
type Follower struct{ Table *open.Table }

// HandleEvent takes an event if it is about a step of an open orchestration, and returns that.
// Every master announces a salt.state or salt.function step. Only with the traced engine
// does one also report each step's end.
func (f Follower) HandleEvent(conn *open.Conn, tag salt.Tag, e salt.Event) *open.Job {
	job := f.Table.ByStepsJID(tag.JID)
	if job == nil || job.Ended || job.FirstConn() != conn || e.Data.Has("cmd") {
		return nil
	}
	data, _ := job.Masker.Value(e.Data).(value.Map)
	switch {
	case tag.Family == "run" && tag.Kind == "args":
		step := jobs.Step{
			ID: data.Str("name"), Function: "salt." + data.Str("type"), Status: diagnose.Running, Certainty: diagnose.Inferred,
			Target: jobs.Target{Expression: data.Str("tgt"), List: data.Strings("tgt")},
		}
		change(job, func(steps []jobs.Step) []jobs.Step { return append(steps, step) })
	case tag.Family == "job" && tag.Kind == "prog":
		f.handleProgress(job, data)
	default:
		return nil
	}
	return job
}

func (f Follower) handleProgress(job *open.Job, data value.Map) {
	result := data.Map("ret")
	if result == nil {
		result = data.Map("data").Map("ret")
	}
	state := diagnose.ReadState("", result)
	if state.InBackground() {
		return
	}
	change(job, func(steps []jobs.Step) []jobs.Step {
		step, _, i := f.finishedStep(job, state, steps, nil)
		if i < 0 {
			return append(steps, step)
		}
		steps[i] = step
		return steps
	})
}

// Finish replaces what was gathered on the way with the orchestration's own return. It does
// nothing for any other job.
func (f Follower) Finish(m *open.Minion, result any) {
	job := m.Job
	if !job.IsOrchestration() {
		return
	}
	states := diagnose.OrchestrationStates(result)
	if states == nil {
		return
	}
	announced := slices.Clone(job.Steps)
	steps := make([]jobs.Step, len(states))
	back := diagnose.ReadComebacks(states)
	for n, state := range states {
		step, verdict, i := f.finishedStep(job, state, announced, back)
		if i >= 0 {
			announced = slices.Delete(announced, i, i+1)
		}
		steps[n] = step
		verdict.Step.Data = nil // the result belongs to the store
		m.Facts.Steps = append(m.Facts.Steps, verdict)
	}
	for _, old := range job.Steps {
		if indexOfJID(steps, old.JID) < 0 {
			f.dropGuess(job, old.JID)
		}
	}
	change(job, func([]jobs.Step) []jobs.Step { return steps })
}

// finishedStep makes a step of Salt's own account of it. i is the announced step that it replaces, or -1.
func (f Follower) finishedStep(
	job *open.Job, state diagnose.State, announced []jobs.Step, back diagnose.Comebacks,
) (step jobs.Step, verdict diagnose.StepVerdict, i int) {
	step = jobs.Step{
		ID: state.ID, Function: state.Function, Certainty: diagnose.Confirmed,
		Changed: state.Changed, Comment: state.ShortComment(), Duration: state.Duration, JID: state.Data.Str("__jid__"),
	}
	i = findAnnounced(announced, step, state)
	certainty := diagnose.Confirmed
	if i >= 0 {
		step.Function = cmp.Or(step.Function, announced[i].Function)
		step.Target = announced[i].Target
		if step.JID == "" { // Salt names no jid when no minion returned
			step.JID, certainty = announced[i].JID, diagnose.Inferred
		}
	}
	var started diagnose.StepJob
	if child := f.Table.LoadVia(job.FirstConn(), step.JID); child != nil {
		setParent(child, job, certainty)
		step.Job, step.Target = child.ID, child.Target
		started = diagnose.StepJob{ID: child.ID, Confirmed: certainty == diagnose.Confirmed}
		for _, m := range child.Minions {
			started.Minions = append(started.Minions, diagnose.StepMinion{ID: m.ID, Status: m.Status, Error: m.Public().Error})
		}
	}
	state.Function = step.Function
	verdict = diagnose.JudgeStep(state, started, back)
	step.Status, step.Error = verdict.Status, verdict.Error
	return step, verdict, i
}

func findAnnounced(announced []jobs.Step, step jobs.Step, state diagnose.State) int {
	if i := indexOfJID(announced, step.JID); step.JID != "" && i >= 0 {
		return i
	}
	if state.FailedWithRequisite() { // and so was never announced
		return -1
	}
	return slices.IndexFunc(announced, func(s jobs.Step) bool {
		return s.Certainty == diagnose.Inferred && s.ID == state.Data.Str("name") || s.Certainty == diagnose.Confirmed && s.ID == step.ID
	})
}

func indexOfJID(steps []jobs.Step, jid string) int {
	return slices.IndexFunc(steps, func(s jobs.Step) bool { return s.JID == jid })
}

// change edits a copy, because events share the old list. The steps of a sensitive
// job would tell others of its result, so it has none.
func change(job *open.Job, edit func(steps []jobs.Step) []jobs.Step) {
	if job.Sensitive {
		return
	}
	steps := edit(slices.Clone(job.Steps))
	job.Steps = steps[:min(len(steps), maxSteps)]
	job.MarkUpdated()
}
