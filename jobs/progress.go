package jobs

import (
	"slices"

	"saltgate/events"
	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt"
)

// maxGaps is enough to know that no single state stands out.
const maxGaps = 2

// hearProgress takes one of Salt's own progress events, which reports the state with the given number.
func (t *tracker) hearProgress(u *unit, number int, e salt.Event) {
	t.seenRunning(u, 0, e.Received)
	data := e.Data.Map("data")
	total := count(data, "len")
	if total == 0 || number < u.lastState || number > 1<<30 || u.Status.Ended() {
		return // a generator's item, or old news
	}
	masked, _ := u.run.masker.Value(data.Map("ret")).(value.Map)
	state := diagnose.ReadState("", masked)
	background := state.InBackground()
	state.Data = nil

	// A state that cannot be encoded cannot report either, so the missing numbers point to it.
	previous := ""
	if u.Progress != nil && u.Progress.Last != nil {
		previous = u.Progress.Last.ID
	}
	gaps := slices.DeleteFunc(u.facts.Gaps, func(g diagnose.Gap) bool { return g.Number >= u.lastState })
	for n := u.lastState; n < number && len(gaps) < maxGaps; n++ {
		gaps = append(gaps, diagnose.Gap{Number: n, After: previous, Before: state.ID})
	}
	for n := number + 1; n < int(total) && len(gaps) < maxGaps; n++ {
		gaps = append(gaps, diagnose.Gap{Number: n, After: state.ID})
	}
	u.facts.Gaps, u.lastState, u.facts.Activity = gaps, number+1, nil
	p := Progress{Done: number + 1, Total: max(int(total), number+1), Last: &state}
	if background {
		p.Done, p.Last, p.Running = number, nil, state.ID
	}
	t.progress(u, p)
}

func (t *tracker) progress(u *unit, p Progress) {
	u.Progress = &p
	t.save(u)
	t.emitMinion(u, events.TypeMinionProgress, p, p.public())
}

// finalProgress completes the count from a state run's result.
func (t *tracker) finalProgress(u *unit, result any) {
	r := u.run
	if off := r.Job.Request.Progress; off != nil && !*off || !r.local() || !diagnose.IsStateFunction(r.Job.Function) {
		return
	}
	states := diagnose.ReadStates(result)
	if len(states) == 0 || u.Progress != nil && u.Progress.Done >= len(states) {
		return
	}
	last := states[len(states)-1]
	last.Data = nil
	p := Progress{Done: len(states), Total: len(states), Last: &last}
	if u.Progress == nil || u.Status.Ended() {
		u.Progress = &p // nobody was watching a count that now needs its end
		return
	}
	p.Total = max(p.Total, u.Progress.Total)
	t.progress(u, p)
}
