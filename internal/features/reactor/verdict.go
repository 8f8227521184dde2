package reactor

import (
	"cmp"
	"slices"
	"time"

	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

const (
	noteNoRule      = "No rule matches this tag."
	noteNoKnownRule = "No rule in the master's config matches this tag. Only the traced engine can show that nothing reacted."
	noteNoJob       = "The bus shows no job for a rule that matched. It may have rendered to nothing or failed: " +
		"see the master's log, or install the traced engine."
	noteInferred = "Salt's own reactor does not say which event started a job. " +
		"These were matched by function, data and order, and may be another event's."
)

// precedence orders statuses by which of them speaks for several.
func precedence(s diagnose.Status) int {
	return slices.Index([]diagnose.Status{
		NothingToDo, diagnose.Succeeded, diagnose.Unknown, diagnose.Failed, diagnose.Canceled, diagnose.Pending, diagnose.Running,
	}, s)
}

func worse(a, b diagnose.Status) diagnose.Status {
	if precedence(b) > precedence(a) {
		return b
	}
	return a
}

// judge sets the verdict from the facts.
func (r *Record) judge(now time.Time) {
	proved := r.Mode == Traced && r.Complete && r.Lost == nil
	r.Status, r.Note, r.Certainty = NothingToDo, "", diagnose.Inferred
	if proved {
		r.Certainty = diagnose.Confirmed
	}
	for i := range r.Calls {
		call := &r.Calls[i]
		call.judge()
		r.Status = worse(r.Status, call.Status)
		if call.Lost != nil && call.Status == diagnose.Unknown {
			r.Note = cmp.Or(r.Note, call.Lost.Note)
		}
	}
	for i := range r.Rules {
		r.Rules[i].Status = r.ruleStatus(i, proved)
		r.Status = worse(r.Status, r.Rules[i].Status)
	}
	switch {
	case r.Lost != nil:
		r.Status, r.Note = worse(r.Status, diagnose.Unknown), r.Lost.Note
	case !r.Complete:
		r.Status = worse(r.Status, diagnose.Pending)
	case proved && len(r.Rules) == 0:
		r.Note = noteNoRule
	case proved:
	case len(r.Rules) == 0:
		r.Status, r.Note = diagnose.Unknown, noteNoKnownRule
	case r.hasRuleWithoutCalls():
		r.Note = noteNoJob
	default:
		r.Note = noteInferred
	}
	if r.Status == diagnose.Pending && slices.ContainsFunc(r.Calls, func(c Call) bool { return c.Job != "" }) {
		r.Status = diagnose.Running
	}
	r.Ended = r.Status.Ended()
	if !r.Ended {
		r.EndedAt = nil
	} else if r.EndedAt == nil {
		r.EndedAt = new(storedTime(now))
	}
}

func (r *Record) hasRuleWithoutCalls() bool {
	for i := range r.Rules {
		if !r.hasCalls(i) {
			return true
		}
	}
	return false
}

func (r *Record) hasCalls(rule int) bool {
	return slices.ContainsFunc(r.Calls, func(c Call) bool { return c.Rule == rule && c.State != "" })
}

func (r *Record) ruleStatus(rule int, proved bool) diagnose.Status {
	status := NothingToDo
	for _, call := range r.Calls {
		// A call of which no trace has come may be any rule's.
		if call.Rule == rule && call.State != "" || call.State == "" && !r.hasCalls(rule) {
			status = worse(status, call.Status)
		}
	}
	switch {
	case r.Rules[rule].Error != nil:
		return diagnose.Failed
	case status != NothingToDo || proved:
		return status
	case r.Complete || r.Lost != nil:
		return diagnose.Unknown
	}
	return diagnose.Pending
}

func (c *Call) judge() {
	c.Status, c.Error = diagnose.Pending, nil
	if c.State == kindRunning || c.State == kindExited {
		c.Status = diagnose.Running
	}
	if c.Outcome != nil {
		c.Status, c.Error = c.Outcome.Status, c.Outcome.Error
	}
	if c.Lost == nil {
		return
	}
	// A process that the shutdown ended did not crash.
	cut := c.State == kindCut && (c.Status == diagnose.Unknown || c.Error != nil && c.Error.Code == diagnose.ProcessDied)
	if !c.Status.Ended() || cut {
		c.Status, c.Error = diagnose.Unknown, c.Lost.Error
		if c.Error != nil && c.Error.Executed == diagnose.No {
			c.Status = diagnose.Failed
		}
	}
}

// outcomeOf sums a job up. The minions' own errors stay in the job.
func outcomeOf(job jobs.Job) *Outcome {
	outcome := &Outcome{Status: job.Status, Error: job.Error}
	if !job.Ended {
		return &Outcome{Status: diagnose.Running}
	}
	if outcome.Error == nil && len(job.Causes) > 0 {
		cause := job.Causes[0]
		minions := make([]any, len(cause.Minions))
		for i, id := range cause.Minions {
			minions[i] = id
		}
		outcome.Error = diagnose.NewFinding(cause.Code, cause.Certainty, diagnose.Maybe, cause.Message,
			"job", job.ID, "count", int64(cause.Count), "minions", minions).WithHint(cause.Hint)
	}
	return outcome
}

// storedTime rounds a time to what the store keeps of it.
func storedTime(t time.Time) time.Time { return t.UTC().Truncate(time.Microsecond) }
