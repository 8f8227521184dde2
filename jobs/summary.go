package jobs

import (
	"slices"

	"saltgate/internal/rules/diagnose"
)

const (
	causeSample = 10
	// The body of a job is bounded by these.
	inlineMinions     = 200
	inlineResultBytes = 256 << 10
	inlineTotalBytes  = 4 << 20
)

// brief is as much of a minion as a summary needs.
type brief struct {
	id, master     string
	status         diagnose.Status
	err            *diagnose.Finding
	changed, extra bool
}

// briefBytes is about the size of a brief in memory.
const briefBytes = 64

func (u *unit) brief() brief { return brief{u.ID, u.Master, u.Status, u.Error, u.Changed, u.extra} }

// shown makes a unit's brief safe for every reader.
func (r *run) shown(b brief) brief {
	if r.Job.Sensitive {
		b.err = b.err.Generic()
	}
	return b
}

func (r *run) briefs() []brief {
	briefs := make([]brief, len(r.order))
	for i, u := range r.order {
		briefs[i] = r.shown(u.brief())
	}
	return briefs
}

func briefsOf(parts []Part) []brief {
	briefs := make([]brief, len(parts))
	for i, p := range parts {
		briefs[i] = brief{p.Minion.ID, p.Minion.Master, p.Minion.Status, p.Minion.Error, p.Minion.Changed, p.Extra}
	}
	return briefs
}

// summarize sets a job's status, counts and causes from its minions.
func summarize(job *Job, briefs []brief) { tallyOf(briefs, job.Error).summarize(job) }

func (sum tally) summarize(job *Job) {
	counts, refusals := sum.counts, job.shareErrors()
	refused := slices.ContainsFunc(refusals, func(f *diagnose.Finding) bool { return f.Code != diagnose.SubmitUnconfirmed })
	switch {
	case !job.Ended && job.StartedAt == nil:
		job.Status = diagnose.Pending
	case !job.Ended:
		job.Status = diagnose.Running
	case counts.Canceled > 0, counts.Skipped > 0 && job.Error == nil:
		job.Status = diagnose.Canceled
	case counts.Failed > 0, counts.Skipped > 0, refused:
		job.Status = diagnose.Failed
	case counts.Unknown > 0, refusals != nil, job.Error != nil && job.Error.Code == diagnose.SubmitUnconfirmed:
		job.Status = diagnose.Unknown
	case job.Error != nil:
		job.Status = diagnose.Failed
	default:
		job.Status = diagnose.Succeeded
	}
	if job.Counts = counts; job.Client != ClientLocal {
		job.Counts = Counts{}
	}
	if counts.Total == 0 && job.Error != nil {
		sum = tallyOf([]brief{{err: job.Error}}, nil)
	}
	job.Causes = sum.causes()
	for _, f := range refusals {
		if !slices.ContainsFunc(job.Causes, func(c Cause) bool { return c.Code == f.Code }) {
			job.Causes = append(job.Causes, Cause{Code: f.Code, Message: f.Message, Hint: f.Hint, Certainty: f.Certainty, Count: 1, Minions: []string{}})
		}
	}
}

// withoutEvidence is a minion for a body that is full. A read of the one minion has the rest.
func (m Minion) withoutEvidence() Minion {
	strip := func(f *diagnose.Finding) *diagnose.Finding {
		if f == nil {
			return nil
		}
		return diagnose.NewFinding(f.Code, f.Certainty, f.Executed, f.Message, "omitted", true).WithHint(f.Hint)
	}
	m.Error, m.Warnings = strip(m.Error), slices.Clone(m.Warnings)
	for i, w := range m.Warnings {
		m.Warnings[i] = strip(w)
	}
	m.Termination = m.Termination.WithoutProcesses()
	return m
}

// complete fills the lists and maps that the API never gives as null.
func (j Job) complete() Job {
	if j.Warnings == nil {
		j.Warnings = []*diagnose.Finding{}
	}
	if j.Causes == nil {
		j.Causes = []Cause{}
	}
	if j.SaltJobs == nil {
		j.SaltJobs = []SaltJob{}
	}
	if j.Labels == nil {
		j.Labels = map[string]string{}
	}
	return j
}
