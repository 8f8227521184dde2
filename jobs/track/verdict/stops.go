package verdict

import (
	"cmp"
	"slices"
	"time"

	"saltgate/internal/rules/diagnose"
	"saltgate/jobs/track/open"
)

// FinishStop records how an attempt to end the job's processes went.
func (j *Judge) FinishStop(m *open.Minion, report *diagnose.Termination) {
	returnWaits := m.Hold == open.HoldForStop
	m.Stop, m.Hold = nil, open.NoHold
	m.Facts.Stop.Report = report
	m.Job.MarkDirty()
	switch now := time.Now(); {
	case !m.Status.Ended():
		j.Decide(m, now)
	case returnWaits:
		j.End(m, Diagnose(m.Publish, &m.Facts, now), now)
	default:
		j.finishAfterVerdict(m, report)
	}
}

func (j *Judge) finishAfterVerdict(m *open.Minion, report *diagnose.Termination) {
	stop := m.Facts.Stop
	stop.Cause = cmp.Or(stop.Cause, m.Cause())
	if stop.Cause != nil && !m.Returned {
		m.Status, m.Error = stop.Revise(m.Status)
		m.Error = m.Error.WithFingerprints(m.ID)
	}
	m.Termination = report
	if report.Outcome == diagnose.Terminated || report.Outcome == diagnose.NotRunning {
		m.MayBeRunning = false
		m.Warnings = slices.DeleteFunc(slices.Clone(m.Warnings), func(w *diagnose.Finding) bool { return w.Code == diagnose.LingeringProcess })
	}
	j.Table.Leftovers.Update(m)
	m.MarkUpdated()
}

// SeenGone notes that a run which may have outlived its verdict is no longer on the minion.
func (j *Judge) SeenGone(m *open.Minion) {
	if m.Termination != nil {
		j.FinishStop(m, &diagnose.Termination{Outcome: diagnose.NotRunning, Message: "The minion no longer has the job."})
		return
	}
	m.MayBeRunning = false
	j.Table.Leftovers.Update(m)
	m.MarkUpdated()
}

// SeenAfterVerdict takes a sign that a run is there although it has its verdict.
func (j *Judge) SeenAfterVerdict(m *open.Minion, at time.Time) {
	if !m.MayBeRunning && !m.Returned && m.Termination == nil && m.Error.RestsOnSilence() {
		m.MayBeRunning = true
		j.Table.Leftovers.Update(m)
		m.MarkUpdated()
	}
	m.Facts.Started = cmp.Or(m.Facts.Started, at)
	m.StopIfWanted(at)
}
