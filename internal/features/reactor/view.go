package reactor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt"
	"saltgate/jobs"
)

const (
	maxJobs = 100
	// maxResultBytes bounds the minions' results in one reaction. Later jobs come as in a list.
	maxResultBytes = 4 << 20
)

// viewBuilder builds a reaction as one viewer may see it.
type viewBuilder struct {
	Reaction
	reader JobReader
	viewer jobs.Viewer
	budget int // for the minions' results; with none, jobs have no minions
	err    error
}

// view returns a record as a viewer may see it. After an error, it lacks the jobs that could not be read.
func view(ctx context.Context, reader JobReader, v jobs.Viewer, r *Record, withMinions bool) (*Reaction, error) {
	w := &viewBuilder{Reaction: r.Reaction, reader: reader, viewer: v}
	w.Steps, w.Jobs = []Step{}, []jobs.Job{}
	if withMinions {
		w.budget = maxResultBytes
	}
	if hidesEvent(ctx, reader, v, r) {
		w.Event, w.EventOmitted = json.RawMessage("{}"), true
	}
	for _, call := range r.Calls {
		w.addCall(ctx, call)
	}
	w.Error = w.firstError(r)
	return &w.Reaction, w.err
}

// hidesEvent reports an event of a job that the viewer does not see whole. It holds the job's arguments or results.
func hidesEvent(ctx context.Context, reader JobReader, v jobs.Viewer, r *Record) bool {
	jid := salt.ParseTag(r.Tag).JID
	if jid == "" || v.On(r.Master).SeesAllJobs() {
		return false
	}
	job, err := reader.Summary(ctx, v, jid)
	return err != nil || job.Partial
}

func (w *viewBuilder) addCall(ctx context.Context, call Call) {
	step := call.Step
	var job jobs.Job
	var seen bool
	if call.Job != "" {
		job, seen = w.addJob(ctx, call.Job)
	}
	if call.JID != "" && !w.viewer.On(w.Master).SeesAllJobs() && (!seen || job.Partial) {
		step.Error, w.Partial = step.Error.Generic(), true
		if !seen {
			step = Step{Rule: step.Rule, Status: step.Status, Error: step.Error}
		}
	}
	if call.State != "" {
		w.Steps = append(w.Steps, step)
	}
	children := slices.Clone(call.Children)
	for _, child := range job.Steps {
		if child.Job != "" && !slices.Contains(children, child.JID) {
			children = append(children, child.Job)
		}
	}
	for _, id := range children {
		w.addJob(ctx, id)
	}
}

// readJob reads a job within the viewer's rights, with its minions while the budget lasts.
func (w *viewBuilder) readJob(ctx context.Context, id string) (jobs.Job, error) {
	if w.budget <= 0 || len(w.Jobs) == maxJobs {
		job, err := w.reader.Summary(ctx, w.viewer, id)
		job.ResultOmitted = job.ResultBytes > 0
		return job, err
	}
	job, err := w.reader.Get(ctx, w.viewer, id)
	if err != nil {
		return jobs.Job{}, err
	}
	w.budget -= len(job.Result)
	for _, minion := range job.Minions {
		w.budget -= len(minion.Result) + 256
	}
	return *job, nil
}

// addJob lists a job if the viewer may see it and there is room.
func (w *viewBuilder) addJob(ctx context.Context, id string) (job jobs.Job, seen bool) {
	job, err := w.readJob(ctx, id)
	switch {
	case errors.Is(err, jobs.ErrNotFound):
		w.Partial = w.Partial || !w.viewer.On(w.Master).SeesAllJobs()
	case err != nil:
		w.err = err
	case len(w.Jobs) == maxJobs:
		w.JobsTruncated = true
	default:
		w.Jobs = append(w.Jobs, job)
		w.Partial = w.Partial || job.Partial
	}
	return job, err == nil
}

// firstError prefers an error that explains the status.
func (w *viewBuilder) firstError(r *Record) *diagnose.Finding {
	var failures, doubts []*diagnose.Finding
	for _, rule := range w.Rules {
		failures = append(failures, rule.Error)
	}
	for _, step := range w.Steps {
		if step.Status == diagnose.Unknown {
			doubts = append(doubts, step.Error)
		} else {
			failures = append(failures, step.Error)
		}
	}
	for _, call := range r.Calls {
		if call.State == "" {
			doubts = append(doubts, call.Error)
		}
	}
	if r.Lost != nil {
		doubts = append(doubts, r.Lost.Error)
	}
	return cmp.Or(append(failures, doubts...)...)
}
