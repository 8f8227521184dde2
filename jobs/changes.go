package jobs

import "saltgate/internal/rules/diagnose"

// Changes tells a dry run that no request asked for, such as that of a minion with test in its config.
type Changes struct {
	// HeldBack and Made say that some minion's states would have changed something, and that some really did.
	HeldBack bool `json:"held_back,omitempty"`
	Made     bool `json:"made,omitempty"`
	// Inferred means that [Job.DryRun] rests on these alone, so a late return can take it back.
	Inferred bool `json:"inferred,omitempty"`
}

// Note takes a minion's verdict into account.
func (c *Changes) Note(v diagnose.Verdict) {
	c.HeldBack = c.HeldBack || v.HeldBack
	c.Made = c.Made || v.Changed && !v.HeldBack
}

// InferDryRun sets [Job.DryRun] by the results, where the request has not. A job that may be making
// changes must never read as a dry run, so it takes isAllKnown: each minion has returned, or never ran it.
func (r *Record) InferDryRun(isAllKnown func() bool) {
	c := &r.Changes
	if r.Job.DryRun && !c.Inferred {
		return
	}
	c.Inferred = r.Job.Ended && c.HeldBack && !c.Made && isAllKnown()
	r.Job.DryRun = c.Inferred
}
