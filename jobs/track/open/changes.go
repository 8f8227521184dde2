package open

import (
	"slices"
	"time"

	"saltgate/events"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

// jobChanges is what has happened to a job since its last commit.
type jobChanges struct {
	at     time.Time // of the latest
	dirty  bool      // the job is in [Table.dirty]
	stored bool      // it has been committed before
	// unsaved are the minions to write.
	unsaved []*Minion
	// These changed in a way that only job.updated tells: some minions, or the job itself.
	updated    []*Minion
	jobUpdated bool
	// corrected names those of updated whose verdict replaces one that may have been told.
	corrected []string
}

// MarkDirty has the next commit write the job.
func (j *Job) MarkDirty() {
	if !j.changes.dirty {
		j.changes.dirty = true
		j.table.dirty = append(j.table.dirty, j)
	}
}

// MarkUpdated is [Job.MarkDirty] for a change that job.updated should tell of.
func (j *Job) MarkUpdated() {
	j.changes.jobUpdated = true
	j.MarkDirty()
}

// MarkDirty has the next commit write the minion.
func (m *Minion) MarkDirty() {
	if !m.dirty {
		m.dirty = true
		m.Job.changes.unsaved = append(m.Job.changes.unsaved, m)
	}
	m.Job.MarkDirty()
}

// MarkUpdated is [Minion.MarkDirty] for a change that job.updated should tell of.
func (m *Minion) MarkUpdated() {
	c := &m.Job.changes
	if len(c.updated) == 0 || c.updated[len(c.updated)-1] != m {
		c.updated = append(c.updated, m)
	}
	m.MarkDirty()
}

// MarkCorrected is [Minion.MarkUpdated] for a verdict that comes after the minion's own, or after its job's.
func (m *Minion) MarkCorrected() {
	m.Job.changes.corrected = append(m.Job.changes.corrected, m.ID)
	m.MarkUpdated()
}

// Announce sends job.started, once the job's minions are known.
func (j *Job) Announce() {
	j.Announced = true
	j.Revision++
	summaries := j.summaries()
	j.Summarize(summaries)
	j.table.Outbox.addJob(j, events.TypeJobStarted, j.Minions, summaries)
	j.MarkDirty()
}

// Withdraw ends and discards a job from outside that turned out to be one of Saltgate's own.
func (j *Job) Withdraw(why *diagnose.Finding) {
	if !j.Ended {
		j.Ended, j.EndedAt = true, jobs.Stamp(time.Now())
		j.Status, j.Error = diagnose.Unknown, why
		j.Revision++
		j.table.Outbox.addJob(j, events.TypeJobEnded, nil, j.summaries())
	}
	j.table.Discard(j)
}

// settle brings a changed job's summary up to date, queues the events that tell of it, and
// reports whether it has just ended.
func (j *Job) settle(now time.Time) (justEnded bool) {
	oldPhase := j.Phase
	j.changes.at = now
	j.Revision++
	j.recount()
	stillOpen := j.tally.Counts.Pending + j.tally.Counts.Running
	justEnded = !j.Ended && j.Announced && stillOpen == 0 && !j.awaitsMaster() && !j.awaitsNames()
	if justEnded {
		j.end(now)
	}
	j.Phase = j.WaitingPhase()
	if j.Cancel != nil && j.isActive() {
		j.Phase = jobs.PhaseCanceling
	}
	if m := j.OnMaster(); m != nil {
		j.Outcome = m.Public().Outcome
	}
	j.SummarizeTally(j.tally)
	j.Record.InferDryRun(func() bool { return !slices.ContainsFunc(j.Minions, (*Minion).mayHaveRunUnheard) })
	if failures := j.Counts.Failed + j.Counts.Unknown; j.Rollout != nil && j.Rollout.Errors != failures {
		sizes := *j.Rollout // events share the old one
		sizes.Errors = failures
		j.Rollout = &sizes
	}
	j.Record.Unsettled = !j.IsOver() || slices.ContainsFunc(j.Minions, (*Minion).MayYetReturn)

	c := &j.changes
	if j.Announced && (len(c.updated) > 0 || c.jobUpdated || j.Phase != oldPhase && !justEnded) {
		subject := j.table.Outbox.addJob(j, events.TypeJobUpdated, c.updated, j.summaries())
		subject.Corrected, subject.HadEnded = c.corrected, j.Ended && !justEnded
	}
	c.updated, c.corrected, c.jobUpdated = nil, nil, false
	if justEnded {
		j.table.Outbox.addJob(j, events.TypeJobEnded, nil, j.summaries())
	}
	return justEnded
}

func (m *Minion) mayHaveRunUnheard() bool {
	neverRan := m.Status == diagnose.Skipped || m.Error != nil && m.Error.Executed == diagnose.No
	return !m.Returned && !neverRan
}

func (j *Job) end(now time.Time) {
	j.Ended, j.EndedAt = true, jobs.Stamp(j.endTime(now))
	j.Steps = slices.Clone(j.Steps) // events share the old list
	for i := range j.Steps {
		if !j.Steps[i].Status.Ended() { // the orchestration ended without a return
			j.Steps[i].Status = diagnose.Unknown
		}
	}
	if len(j.Minions) > 0 || j.Error != nil || j.HasCause(diagnose.LeftOut) {
		return
	}
	j.Error = j.NoMinionsError()
	if errs := j.MasterErrors(); errs != nil {
		j.Error = errs[0]
	}
}

// NoMinionsError says that the job's target matched nothing.
func (j *Job) NoMinionsError() *diagnose.Finding {
	return diagnose.NoMinions(j.Target.String(), j.TargetType)
}

// endTime is when the job ended. That is earlier than now if its last returns came from the job cache.
func (j *Job) endTime(now time.Time) time.Time {
	if j.Record.Staged || !slices.ContainsFunc(j.Minions, func(m *Minion) bool { return !m.Cache.ReturnedAt.IsZero() }) {
		return now
	}
	var last time.Time
	for _, m := range j.Minions {
		if m.EndedAt != nil && m.EndedAt.After(last) {
			last = *m.EndedAt
		}
	}
	if last.IsZero() {
		return now
	}
	return last
}

// recount brings the tally up to date from the unsaved minions, so that a commit costs what has
// changed and not the size of the job. It starts afresh if an error was replaced.
func (j *Job) recount() {
	valid := j.tally.WhySkipped == j.Error
	for i := 0; valid && i < len(j.changes.unsaved); i++ {
		m := j.changes.unsaved[i]
		if now := m.Summary(m.Extra); now != m.counted {
			valid = m.counted.Status == "" || j.tally.Remove(m.counted)
			m.counted = now
			j.tally.Add(m.publicSummary())
		}
	}
	if valid && j.tally.Counts.Total == len(j.Minions) {
		return
	}
	j.tally = jobs.NewTally(j.summaries(), j.Error)
	for _, m := range j.Minions {
		m.counted = m.Summary(m.Extra)
	}
}

// summaries are safe for every reader of the job.
func (j *Job) summaries() []jobs.MinionSummary {
	summaries := make([]jobs.MinionSummary, len(j.Minions))
	for i, m := range j.Minions {
		summaries[i] = m.publicSummary()
	}
	return summaries
}

func (m *Minion) publicSummary() jobs.MinionSummary {
	summary := m.Summary(m.Extra)
	if m.Job.Sensitive {
		summary.Error = summary.Error.Generic()
	}
	return summary
}
