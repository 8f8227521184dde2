package jobs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"saltgate/events"
	"saltgate/internal/rules/diagnose"
)

const (
	// storeRetry spaces the commits that follow a failed one.
	storeRetry = time.Second
	// outboxBytes bounds the events that wait for a store that keeps failing.
	outboxBytes = 64 << 20
)

// commit writes what has changed, then lets streams and callers know. If the
// store fails, the changes stay in memory and the next commit tries again.
func (t *tracker) commit() {
	for i := 0; i < len(t.touched); i++ { // settling a child job can touch its parent
		r := t.touched[i]
		r.touched = false
		if t.runs[r.Job.ID] == r {
			t.settle(r)
			t.unsaved[r] = struct{}{}
		}
	}
	t.touched = t.touched[:0]
	if len(t.afterCommit) == 0 && time.Since(t.storeFailed) < storeRetry && t.ctx.Err() == nil {
		return
	}
	err := t.write()
	if err == nil {
		t.meters.told()
		for _, job := range t.told {
			t.Observer.JobChanged(job)
		}
		t.emptyOutbox()
	} else if outboxSize(t.outbox) > outboxBytes {
		t.told = slices.DeleteFunc(t.told, func(job Job) bool { return !job.Ended })
		// A job's own stream waits for its end. There is at most one for each job that was open.
		t.outbox = slices.DeleteFunc(t.outbox, func(e events.Event) bool { return e.Type != events.TypeJobEnded })
		t.outboxData = nil // which holds nothing of theirs
		t.outbox = slices.Insert(t.outbox, 0, events.Gap(events.GapOverload, "Events were lost: Saltgate could not write to its database."))
	}
	for r := range t.unsaved {
		if err == nil {
			t.saved(r)
		}
	}
	callbacks := t.afterCommit
	t.afterCommit = nil
	for _, callback := range callbacks {
		callback(err)
	}
}

func outboxSize(outbox []events.Event) (size int) {
	for _, e := range outbox {
		size += len(e.Data) + e.SubjectBytes + 256
	}
	return size
}

func (t *tracker) write() error {
	batch := Batch{Deleted: t.deleted, Sightings: t.sightings.due(t.ctx.Err() != nil), Events: t.outbox}
	for r := range t.unsaved {
		change := Change{Record: r.Record, Update: r.stored, Parts: make([]Part, len(r.unsaved))}
		for i, u := range r.unsaved {
			change.Parts[i] = t.part(u)
		}
		batch.Changes = append(batch.Changes, change)
	}
	if batch.Empty() && len(batch.Events) == 0 {
		return nil
	}
	// Positions in the history follow the ids, which follow time.
	slices.SortFunc(batch.Changes, func(a, b Change) int { return strings.Compare(a.Record.Job.ID, b.Record.Job.ID) })
	batch.Places = t.places()
	if err := t.Store.Commit(context.WithoutCancel(t.ctx), batch); err != nil {
		if t.storeFailed.IsZero() && (t.Leader == nil || t.ctx.Err() == nil) { // not for a leader that was replaced
			t.Log.Error("cannot write to the database; new jobs are refused until it works again", "error", err)
		}
		t.storeFailed = time.Now()
		if errors.Is(err, ErrStorage) {
			return err
		}
		return fmt.Errorf("%w: %w", ErrStorage, err)
	}
	if batch.Empty() && t.Leader == nil { // which shows nothing of the disk
		return nil
	}
	t.storeFailed, t.deleted = time.Time{}, nil
	t.sightings.saved(batch.Sightings)
	return nil
}

func (t *tracker) saved(r *run) {
	delete(t.unsaved, r)
	for _, u := range r.unsaved {
		u.isUnsaved = false
		if u.Status.Ended() {
			u.result = nil
		}
		u.reports.outputSaved(u.Status.Ended())
	}
	r.unsaved, r.SealedRequest, r.stored = nil, nil, true
	if r.Job.Ended && r.Job.Phase == "" && r.done != nil {
		close(r.done)
		r.done = nil
	}
	if !r.active() {
		delete(t.active, r)
	}
}

func (t *tracker) part(u *unit) Part {
	r := u.run
	p := Part{Minion: u.public(), Extra: u.extra, MinionJID: u.minionJID, Returned: u.returned && u.Status.Ended(), Result: u.result, Output: u.reports.unsavedOutput()}
	if r.Staged && u.plan != nil {
		p.Sent = new(u.plan.sent())
	}
	p.HasOutput = u.reports != nil && u.reports.kept > 0
	switch {
	case r.withholdsResults():
		p.Result, p.Output = nil, nil
	case r.Job.Sensitive:
		label := partLabel(r.Job.ID, u.ID)
		p.Sealed = t.Key.Seal(appendData(nil, u.Minion), label)
		for _, payload := range []*[]byte{&p.Result, &p.Output} {
			if *payload != nil {
				*payload = t.Key.Seal(*payload, label)
			}
		}
	}
	return p
}

// partLabel ties sealed bytes to their place, so that they cannot be moved to another's job.
func partLabel(job, minion string) string { return job + "/" + minion }

// settle brings a changed run's summary up to date, and queues the events that tell of it.
func (t *tracker) settle(r *run) {
	job := &r.Job
	wasEnded, phase := job.Ended, job.Phase
	r.lastTouch = time.Now()
	job.Revision++
	r.recount()
	open := r.tally.counts.Pending+r.tally.counts.Running > 0
	if r.announced && !open && !job.Ended && !r.awaitsMaster() && !r.awaitsNames() {
		job.Ended, job.EndedAt = true, moment(r.endTime(r.lastTouch))
		abandonSteps(job)
		if len(r.order) == 0 && job.Error == nil {
			job.Error = append(job.shareErrors(), noMinions(job))[0]
		}
	}
	if job.Phase = r.waitingPhase(); job.Cancel != nil && (r.stopping() || !job.Ended) {
		job.Phase = PhaseCanceling
	}
	if u := r.units[""]; u != nil {
		job.Outcome = u.public().Outcome
	}
	r.tally.summarize(job)
	if failures := job.Counts.Failed + job.Counts.Unknown; job.Rollout != nil && job.Rollout.Errors != failures {
		job.Rollout = &Rollout{Batch: job.Rollout.Batch, Canary: job.Rollout.Canary, MaxErrors: job.Rollout.MaxErrors, Errors: failures}
	}
	t.followChild(r)
	r.Unsettled = !job.Ended || job.Phase != "" || slices.ContainsFunc(r.order, (*unit).awaited)

	if r.announced && (len(r.updated) > 0 || r.restated || phase != job.Phase && wasEnded == job.Ended) {
		t.emitJob(r, events.TypeJobUpdated, r.updated, r.briefs())
	}
	r.updated, r.restated = nil, false
	if job.Ended && !wasEnded {
		t.emitJob(r, events.TypeJobEnded, nil, r.briefs())
		t.noteEnd(r)
	}
}

func noMinions(job *Job) *diagnose.Finding {
	return diagnose.NoMinions(job.Target.String(), job.TargetType)
}
