package bus

import (
	"cmp"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
	"saltgate/jobs/track/open"
)

// Salt 3008 sends all batches of a run under one jid, and tells of the run in salt/batch/JID/KIND.
// The job stays open until the run is over.

const (
	batchTagPrefix = "salt/batch/"

	// batchPatience is how long the next batch is awaited, beyond the run's batch_wait.
	batchPatience = 2 * time.Minute
	// asyncPatience is for a run that the master drives, whose events do not give its batch_wait.
	asyncPatience = time.Hour
	// guessPatience is how long a job that looks like a first batch waits to be called one.
	guessPatience = 5 * time.Second

	maxEarlyRuns = 256
)

// batchRuns follows one master's batch runs.
type batchRuns struct {
	Options
	conn *open.Conn
	// early holds, by jid, each run whose first batch has yet to be announced.
	early *lru.Cache[string, jobs.BatchRun]
	pings *pings
}

func newBatchRuns(o Options, conn *open.Conn) *batchRuns {
	early, _ := lru.New[string, jobs.BatchRun](maxEarlyRuns) // fails only for a size below 1
	return &batchRuns{Options: o, conn: conn, early: early, pings: newPings()}
}

// hear takes an event about a run, and returns its job if there is one yet.
func (b *batchRuns) hear(e *event) (*open.Job, error) {
	jid, kind, _ := strings.Cut(strings.TrimPrefix(e.Tag, batchTagPrefix), "/")
	job, err := b.Table.LoadByJID(b.conn, jid)
	goesOn, isOver := kind == "new" || kind == "progress", kind == "complete" || kind == "halted"
	switch {
	case err != nil || !e.genuine:
	case job == nil && goesOn:
		b.early.ContainsOrAdd(jid, b.runOf(e))
	case job == nil && isOver:
		b.early.Remove(jid)
	case job == nil || !job.FromOutside() || !job.IsLocal() || job.PublishOf(b.conn, jid) == nil:
	case goesOn:
		awaitBatches(job, b.runOf(e))
	case isOver:
		b.finish(job.PublishOf(b.conn, jid), e)
	}
	return job, err
}

func (b *batchRuns) runOf(e *event) jobs.BatchRun {
	return jobs.BatchRun{Patience: patienceFor(e.Data), Pinged: b.pings.minionsFor(e)}
}

func patienceFor(data value.Map) time.Duration {
	if !data.Has("state") {
		return asyncPatience
	}
	if seconds := asFloat(data.Map("state").Get("batch_wait")); seconds > 0 && seconds < longestRun.Seconds() {
		return batchPatience + time.Duration(seconds*float64(time.Second))
	}
	return batchPatience
}

func awaitBatches(job *open.Job, run jobs.BatchRun) {
	if was := job.Record.Batches; was != nil && !was.Guessed {
		return
	}
	switch {
	case !job.Ended:
		job.Record.Batches = &run
	case job.Record.Unrepeatable != jobs.RanInBatches:
		job.Error = lostTrack("The job had ended before Saltgate learned that it is a batch run, which may have more minions.")
		job.MarkUpdated()
	}
	job.Record.Unrepeatable = jobs.RanInBatches
	job.MarkDirty()
}

// began takes a job from outside that has just been added. An async run is told of only after its first
// batch, which may return sooner. That batch goes to a list, with a jid from before the run's ping.
// Any list may be a batch if its announcement was missed.
func (b *batchRuns) began(job *open.Job, wasMissed bool) {
	jid := job.FirstJID()
	if run, found := b.early.Get(jid); found {
		b.early.Remove(jid)
		awaitBatches(job, run)
	} else if job.TargetType == jobs.TargetList && (wasMissed || jid < b.pings.lastJID) {
		job.Record.Batches = &jobs.BatchRun{Patience: guessPatience, Guessed: true}
	}
}

// finish adds the minions whose turn never came, and lets the job end.
func (b *batchRuns) finish(p *open.Publish, e *event) {
	job, state := p.Owner, e.Data.Map("state")
	if job.Ended {
		return
	}
	for _, id := range slices.Concat(state.Strings("pending"), e.Data.Strings("abandoned_pending")) {
		if id == jobs.OnMaster || job.Minion(id) != nil {
			continue
		}
		if job.Error == nil && cmp.Or(state.Str("halted_reason"), e.Data.Str("reason")) == "failhard" {
			job.Error = diagnose.NewFinding(diagnose.ErrorBudgetSpent, diagnose.Confirmed, diagnose.Yes,
				"Salt stopped the batch run at its first failure, as failhard asks.")
		}
		b.Judge.End(job.AddMinion(id, b.conn.Name(), p), diagnose.Verdict{Status: diagnose.Skipped}, e.Received)
	}
	lists := []any{e.Data.Get("state"), state.Get("pending"), e.Data.Get("abandoned_pending")}
	if strings.HasSuffix(e.Tag, "/halted") && slices.Contains(lists, any("VALUE_TRIMMED")) {
		job.Error = lostTrack("Salt halted the batch run, and its list of the minions that never got the job was too large for the bus.")
	} else {
		b.nameLeftOut(job, state.Strings("all_minions"))
	}
	endBatches(job)
}

// nameLeftOut names the minions that were pinged and never became part of the run. That is known only at
// its end, because Salt takes in a minion that answers late. inRun is Salt's own list, where it gives one.
func (b *batchRuns) nameLeftOut(job *open.Job, inRun []string) {
	run := job.Record.Batches
	if run == nil {
		return
	}
	inRun = slices.Sorted(slices.Values(inRun))
	tookPart := func(id string) bool {
		_, isListed := slices.BinarySearch(inRun, id)
		return isListed || job.Minion(id) != nil
	}
	if ids := slices.DeleteFunc(slices.Clone(run.Pinged), tookPart); len(ids) > 0 {
		job.LeaveOut(jobs.Omission{Reason: jobs.MissedPing, Master: b.conn.Name(), Minions: ids})
	}
}

func lostTrack(message string) *diagnose.Finding {
	return diagnose.NewFinding(diagnose.NotFollowed, diagnose.Confirmed, diagnose.Maybe, message).
		WithHint("Compare the job's minions with those that you meant. Later returns are still added to it.")
}

// endBatches makes all of the run's minions the job's target, which was the first batch so far.
func endBatches(job *open.Job) {
	job.SortMinions()
	ids := make([]string, len(job.Minions))
	for i, m := range job.Minions {
		ids[i] = m.ID
	}
	job.Request = job.Request.OnMinions(ids)
	job.Target, job.TargetType = job.Request.Target, job.Request.TargetType
	job.Record.Batches, job.Record.Unrepeatable = nil, jobs.RanInBatches
	job.MarkDirty()
}

// ExpireBatches stops waiting for the runs that have fallen silent, as when the salt command was killed.
func ExpireBatches(table *open.Table, now time.Time) {
	for job := range table.Active() {
		run := job.Record.Batches
		if run == nil {
			continue
		}
		isRecent := func(m *open.Minion) bool { return m.EndedAt == nil || now.Sub(*m.EndedAt) < run.Patience }
		switch {
		case now.Sub(job.CreatedAt) < run.Patience || slices.ContainsFunc(job.Minions, isRecent):
		case run.Guessed:
			job.Record.Batches = nil
			job.MarkDirty()
		default:
			job.Error = lostTrack("Salt's batch run fell silent before its end, so some of its minions may never have got the job.")
			endBatches(job)
		}
	}
}
