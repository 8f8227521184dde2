package verdict

import (
	"slices"

	"saltgate/events"
	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt"
	"saltgate/jobs"
	"saltgate/jobs/report"
	"saltgate/jobs/track/open"
)

const (
	// maxGaps is enough to know that no single state stands out.
	maxGaps        = 2
	maxStateNumber = 1 << 30
)

// HandleStateEvent takes one of Salt's own progress events, which reports the state with the given number.
func (j *Judge) HandleStateEvent(m *open.Minion, number int, e salt.Event) {
	j.SeenRunning(m, 0, e.Received)
	data := e.Data.Map("data")
	total := int(report.Count(data, "len"))
	if total == 0 || number < m.NextState || number > maxStateNumber || m.Status.Ended() {
		return // a generator's item, or old news
	}
	masked, _ := m.Job.Masker.Value(data.Map("ret")).(value.Map)
	state := diagnose.ReadState("", masked)
	p := jobs.Progress{Done: number + 1, Total: max(total, number+1), Last: &state}
	if state.InBackground() {
		p.Done, p.Last, p.Running = number, nil, state.ID
	}
	state.Data = nil
	m.Facts.Gaps = missingStates(m, number, total, state.ID)
	m.Facts.Activity = nil
	m.NextState = number + 1
	j.setProgress(m, p)
}

// missingStates lists the numbers that have not reported, up to maxGaps. A state that cannot be
// encoded cannot report either, so they point to it.
func missingStates(m *open.Minion, number, total int, id string) []diagnose.Gap {
	previous := ""
	if m.Progress != nil && m.Progress.Last != nil {
		previous = m.Progress.Last.ID
	}
	gaps := slices.DeleteFunc(m.Facts.Gaps, func(g diagnose.Gap) bool { return g.Number >= m.NextState })
	for n := m.NextState; n < number && len(gaps) < maxGaps; n++ {
		gaps = append(gaps, diagnose.Gap{Number: n, After: previous, Before: id})
	}
	for n := number + 1; n < total && len(gaps) < maxGaps; n++ {
		gaps = append(gaps, diagnose.Gap{Number: n, After: id})
	}
	return gaps
}

func (j *Judge) setProgress(m *open.Minion, p jobs.Progress) {
	m.Progress = &p
	m.MarkDirty()
	j.Table.Outbox.AddMinion(m, events.TypeMinionProgress, p, p.WithoutSecrets())
}

// completeProgress completes the count from a state run's result.
func (j *Judge) completeProgress(m *open.Minion, result any) {
	job := m.Job
	turnedOff := job.Request.Progress != nil && !*job.Request.Progress
	if turnedOff || !job.IsLocal() || !diagnose.IsStateFunction(job.Function) {
		return
	}
	states := diagnose.ReadStates(result)
	if len(states) == 0 || m.Progress != nil && m.Progress.Done >= len(states) {
		return
	}
	last := states[len(states)-1]
	last.Data = nil
	p := jobs.Progress{Done: len(states), Total: len(states), Last: &last}
	if m.Progress == nil || m.Status.Ended() {
		m.Progress = &p // nobody was watching a count that now needs its end
		return
	}
	p.Total = max(p.Total, m.Progress.Total)
	j.setProgress(m, p)
}
