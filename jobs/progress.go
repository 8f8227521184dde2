package jobs

import (
	"slices"

	"saltgate/internal/rules/diagnose"
)

// KeptStates bounds [Progress.States].
const KeptStates = 20

// Progress counts the states of a state run. It is the data of minion.progress.
// One that a minion holds is replaced, never changed.
type Progress struct {
	Done    int `json:"done"`
	Total   int `json:"total"`
	Failed  int `json:"failed,omitempty"`
	Changed int `json:"changed,omitempty"`
	// NotRun counts the states that a failure kept from running, as with failhard.
	NotRun int `json:"not_run,omitempty"`
	// Last is the state that finished last.
	Last *diagnose.State `json:"last,omitempty"`
	// Running is the id of the state that runs now, where the companion tells.
	Running string `json:"running,omitempty"`
	// LastRunning is what Running was when the minion got a verdict without a result.
	LastRunning string `json:"last_running,omitempty"`
	// States are the first that failed or changed, kept until a result has them all.
	States []SeenState `json:"states,omitempty"`
}

// SeenState is a state that was heard to finish.
type SeenState struct {
	diagnose.State
	// Place counts from 1.
	Place int `json:"number"`
}

// After returns the progress once that state has finished. A failure takes the room of a change.
func (p Progress) After(s SeenState) Progress {
	s.Data = nil
	p.Done, p.Total = s.Place, max(p.Total, s.Place)
	p.Last, p.Running = &s.State, ""
	if s.Changed {
		p.Changed++
	}
	if s.Failed() {
		p.Failed++
	}
	if s.Failed() && len(p.States) == KeptStates {
		if i := slices.IndexFunc(p.States, func(kept SeenState) bool { return !kept.Failed() }); i >= 0 {
			p.States = slices.Delete(slices.Clone(p.States), i, i+1)
		}
	}
	if (s.Failed() || s.Changed) && len(p.States) < KeptStates {
		p.States = append(slices.Clip(p.States), s)
	}
	return p
}

// WithoutStates is the progress for an event or a full body. It takes nil.
func (p *Progress) WithoutStates() *Progress {
	if p == nil || p.States == nil {
		return p
	}
	short := *p
	short.States = nil
	return &short
}

// WithoutSecrets keeps only the counts. It takes nil.
func (p *Progress) WithoutSecrets() *Progress {
	if p == nil {
		return nil
	}
	return &Progress{Done: p.Done, Total: p.Total, Failed: p.Failed, Changed: p.Changed, NotRun: p.NotRun}
}
