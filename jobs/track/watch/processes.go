package watch

import (
	"time"

	"saltgate/internal/rules/diagnose"
	"saltgate/jobs/probe"
	"saltgate/jobs/track/open"
)

// planSample reads a running job's processes often enough to tell a stall of stall_after. last
// means that the deadline is about to come.
func (w *Watcher) planSample(m *open.Minion, now time.Time, last bool) {
	if m.CompanionWatches() {
		if last {
			w.inspect(m)
		}
		return
	}
	state, f := &m.Watch, &m.Facts
	if f.PID == 0 || state.NoProcessTable || !f.AbsentSince.IsZero() || !last && !sampleIsDue(m, now) {
		return
	}
	state.Sampling, state.LastSample = true, now
	pid, progress := f.PID, m.Progress
	take := func(a *probe.Answer) {
		table, ok := probe.ReadProcessTable(a)
		state.Sampling = false
		state.NoProcessTable = a != nil && !ok
		outdated := pid != f.PID || progress != m.Progress || m.CompanionWatches()
		if tree := table.Tree(m.Job.Masker, pid); len(tree) > 0 && tree[0].PID == pid && !outdated {
			f.Activity = diagnose.Observe(f.Activity, tree, a.Received)
		}
	}
	if last {
		askForVerdict(m, probe.JobProcesses(pid), take)
	} else {
		m.Ask(probe.JobProcesses(pid), take)
	}
}

func sampleIsDue(m *open.Minion, now time.Time) bool {
	p, f := m.Publish, &m.Facts
	interval := min(max(p.StallAfter/6, time.Second), time.Minute)
	if now.Sub(p.Published) > 2*p.StallAfter {
		interval *= 2
	}
	if f.Activity != nil && f.Activity.Idle >= p.StallAfter { // known to be stalled
		interval = max(interval, probeInterval)
	}
	return !m.Watch.Sampling && now.Sub(m.Watch.LastSample) >= interval && now.Sub(f.Started) >= interval/2
}
