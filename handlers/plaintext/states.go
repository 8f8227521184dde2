package plaintext

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

func (p *Printer) progress(minion string, progress *jobs.Progress) {
	switch {
	case progress.Last != nil && progress.Done > p.printedOf(minion).states:
		p.state(minion, progress.Done, progress.Total, progress.Last)
	case progress.Running != "":
		p.about(minion, fmt.Sprintf("%s %s  running", position(progress.Done+1, progress.Total), progress.Running))
	}
}

// statesSeen prints what a minion's record has kept of its states, for a reader who came late. It takes nil.
func (p *Printer) statesSeen(minion string, progress *jobs.Progress) {
	t := p.printedOf(minion)
	if progress == nil || progress.Done <= t.states {
		return
	}
	for _, seen := range progress.States {
		if seen.Place > t.states && seen.Place < progress.Done {
			p.state(minion, seen.Place, progress.Total, &seen.State)
		}
	}
	p.progress(minion, progress)
}

// lastStates prints the states of a minion that has ended, and how many did not finish. progress may be nil.
func (p *Printer) lastStates(minion string, states []diagnose.State, progress *jobs.Progress) {
	if progress == nil {
		progress = &jobs.Progress{}
	}
	p.statesOfResult(minion, states, len(states)+progress.NotRun)
	if len(states) == 0 {
		p.statesSeen(minion, progress)
	}
	if progress.LastRunning != "" {
		p.about(minion, fmt.Sprintf("%s %s  last seen running", position(progress.Done+1, progress.Total), progress.LastRunning))
	}
	switch {
	case progress.NotRun > 0:
		p.about(minion, fmt.Sprintf("%d of %d states never ran", progress.NotRun, progress.Total))
	case len(states) == 0 && progress.Done < progress.Total:
		p.about(minion, fmt.Sprintf("%d of %d states were seen to finish: %d %s, %d failed",
			progress.Done, progress.Total, progress.Changed, p.changed(), progress.Failed))
	}
}

// statesOfResult prints the states after the last line, and each earlier failure that has none.
func (p *Printer) statesOfResult(minion string, states []diagnose.State, total int) {
	t := p.printedOf(minion)
	next, told := t.states, maps.Clone(t.failures)
	// The count lags if a state did not report, as a parallel one does not.
	if next > 0 && next <= len(states) {
		next += max(slices.IndexFunc(states[next-1:], func(s diagnose.State) bool { return s.ID == t.lastState }), 0)
	}
	for i := range states {
		switch state := &states[i]; {
		case state.Failed() && told[state.ID] > 0:
			told[state.ID]--
		case state.Failed() || i >= next:
			p.state(minion, i+1, total, state)
		}
	}
	t.states = max(t.states, len(states))
}

func (p *Printer) state(minion string, number, total int, state *diagnose.State) {
	t := p.printedOf(minion)
	t.states, t.lastState = max(t.states, number), state.ID
	verdict := "ok"
	switch {
	case state.Result == nil:
		verdict = "would change"
	case state.Failed():
		verdict = "failed"
		if t.failures == nil {
			t.failures = map[string]int{}
		}
		t.failures[state.ID]++
	case state.Changed:
		verdict = "changed"
	}
	took := elapsed(time.Duration(state.Duration * float64(time.Millisecond)))
	p.about(minion, fmt.Sprintf("%s %s  %s  %s", position(number, total), state.ID, verdict, took))
}

func position(number, total int) string {
	if total < number {
		return fmt.Sprintf("[%d/?]", number)
	}
	return fmt.Sprintf("[%d/%d]", number, total)
}
