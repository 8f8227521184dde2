package jobs

import (
	"slices"

	"saltgate/internal/rules/diagnose"
)

// MinionSummary is as much of a minion as a job's summary needs.
type MinionSummary struct {
	ID, Master string
	Status     diagnose.Status
	Error      *diagnose.Finding
	Changed    bool
	Stalled    bool
	Extra      bool // see [MinionRecord.Extra]
}

// MinionSummaryBytes is about the size of a [MinionSummary] in memory.
const MinionSummaryBytes = 64

// Summary returns what a job's summary needs of the minion.
func (m *Minion) Summary(extra bool) MinionSummary {
	stalled := m.Status == diagnose.Running &&
		slices.ContainsFunc(m.Warnings, func(w *diagnose.Finding) bool { return w.Code == diagnose.Stalled })
	return MinionSummary{ID: m.ID, Master: m.Master, Status: m.Status, Error: m.Error, Changed: m.Changed, Stalled: stalled, Extra: extra}
}

// Summarize sets the job's status, counts and causes from its minions.
func (j *Job) Summarize(minions []MinionSummary) { j.SummarizeTally(NewTally(minions, j.Error)) }

// SummarizeTally is [Job.Summarize] for minions that have been summed up already.
func (j *Job) SummarizeTally(tally Tally) {
	j.Status = j.statusFor(tally.Counts)
	j.Counts = Counts{}
	if j.IsLocal() {
		j.Counts = tally.Counts
	}
	if tally.Counts.Total == 0 && j.Error != nil {
		tally = NewTally([]MinionSummary{{Error: j.Error}}, nil)
	}
	j.RootCauses, j.RootCausesOmitted = tally.roots.list()
	causes := tally.causes()
	if i := slices.IndexFunc(j.Causes, isLeftOut); i >= 0 { // which no minion's verdict changes
		causes = append(causes, j.Causes[i])
	}
	j.Causes = causes
	for _, f := range j.MasterErrors() {
		if !j.HasCause(f.Code) {
			cause := Cause{Code: f.Code, Message: f.Message, Hint: f.Hint, Certainty: f.Certainty, Count: 1, Minions: []string{}}
			j.Causes = append(j.Causes, cause)
		}
	}
}

// leaveDoubt are the errors of a whole job that do not show a failure.
var leaveDoubt = []diagnose.Code{diagnose.SubmitUnconfirmed, diagnose.NotFollowed}

func (j *Job) statusFor(counts Counts) diagnose.Status {
	masterErrors := j.MasterErrors()
	refused := slices.ContainsFunc(masterErrors, func(f *diagnose.Finding) bool { return f.Code != diagnose.SubmitUnconfirmed })
	switch {
	case !j.Ended && j.StartedAt == nil:
		return diagnose.Pending
	case !j.Ended:
		return diagnose.Running
	case counts.Canceled > 0, counts.Skipped > 0 && j.Error == nil:
		return diagnose.Canceled
	case counts.Failed > 0, counts.Skipped > 0, refused:
		return diagnose.Failed
	case counts.Unknown > 0, masterErrors != nil, j.Error != nil && slices.Contains(leaveDoubt, j.Error.Code):
		return diagnose.Unknown
	case j.Error != nil:
		return diagnose.Failed
	case j.HasCause(diagnose.LeftOut):
		return diagnose.Unknown
	}
	return diagnose.Succeeded
}

// HasCause reports whether one of the job's causes has the code.
func (j *Job) HasCause(code diagnose.Code) bool {
	return slices.ContainsFunc(j.Causes, func(c Cause) bool { return c.Code == code })
}
