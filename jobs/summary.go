package jobs

import (
	"cmp"
	"slices"

	"saltgate/internal/diagnose"
)

const (
	causeSample = 10
	// The body of a job is bounded by these.
	inlineMinions     = 200
	inlineResultBytes = 256 << 10
	inlineTotalBytes  = 4 << 20
)

// brief is as much of a minion as a summary needs. Its error is safe for every reader.
type brief struct {
	id             string
	status         diagnose.Status
	err            *diagnose.Finding
	changed, extra bool
}

// briefBytes is about the size of a brief in memory.
const briefBytes = 48

func (r *run) briefs() []brief {
	briefs := make([]brief, len(r.order))
	for i, u := range r.order {
		briefs[i] = brief{u.ID, u.Status, u.Error, u.Changed, u.extra}
		if r.Job.Sensitive {
			briefs[i].err = u.Error.Generic()
		}
	}
	return briefs
}

func briefsOf(parts []Part) []brief {
	briefs := make([]brief, len(parts))
	for i, p := range parts {
		briefs[i] = brief{p.Minion.ID, p.Minion.Status, p.Minion.Error, p.Minion.Changed, p.Extra}
	}
	return briefs
}

// summarize sets a job's status, counts and causes from its minions.
func summarize(job *Job, briefs []brief) {
	var counts Counts
	for _, b := range briefs {
		counts.add(b)
	}
	switch {
	case !job.Ended && job.StartedAt == nil:
		job.Status = diagnose.Pending
	case !job.Ended:
		job.Status = diagnose.Running
	case counts.Canceled > 0, counts.Skipped > 0 && job.Error == nil:
		job.Status = diagnose.Canceled
	case counts.Failed > 0, counts.Skipped > 0:
		job.Status = diagnose.Failed
	case counts.Unknown > 0, job.Error != nil && job.Error.Code == diagnose.SubmitUnconfirmed:
		job.Status = diagnose.Unknown
	case job.Error != nil:
		job.Status = diagnose.Failed
	default:
		job.Status = diagnose.Succeeded
	}
	if job.Counts = counts; job.Client != ClientLocal {
		job.Counts = Counts{}
	}
	if len(briefs) == 0 && job.Error != nil {
		briefs = []brief{{err: job.Error}}
	}
	job.Causes = causes(briefs, job.Error)
}

func (c *Counts) add(b brief) {
	c.Total++
	if b.changed {
		c.Changed++
	}
	switch b.status {
	case diagnose.Pending:
		c.Pending++
	case diagnose.Running:
		c.Running++
	case diagnose.Succeeded:
		c.Succeeded++
	case diagnose.Failed:
		c.Failed++
	case diagnose.Canceled:
		c.Canceled++
	case diagnose.Unknown:
		c.Unknown++
	case diagnose.Skipped:
		c.Skipped++
	}
}

// causes groups errors by code, the most common first. Where the minions of a group
// have different messages, the group's says whose it quotes.
// skipped is why any minions were.
func causes(briefs []brief, skipped *diagnose.Finding) []Cause {
	list := []Cause{}
	var varied []bool
	for _, b := range briefs {
		if b.status == diagnose.Skipped {
			b.err = skipped
		}
		if b.err == nil {
			continue
		}
		i := slices.IndexFunc(list, func(c Cause) bool { return c.Code == b.err.Code })
		if i < 0 {
			i = len(list)
			list = append(list, Cause{Code: b.err.Code, Message: b.err.Message, Hint: b.err.Hint, Certainty: b.err.Certainty, Minions: []string{}})
			varied = append(varied, false)
		}
		c := &list[i]
		c.Count++
		varied[i] = varied[i] || c.Message != b.err.Message
		if b.err.Certainty != diagnose.Confirmed {
			c.Certainty = b.err.Certainty
		}
		if b.id != "" && len(c.Minions) < causeSample {
			c.Minions = append(c.Minions, b.id)
		}
	}
	for i := range list {
		if varied[i] {
			list[i].Message += " (On " + list[i].Minions[0] + "; the details differ on others.)"
		}
	}
	slices.SortFunc(list, func(a, b Cause) int { return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Code, b.Code)) })
	return list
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
