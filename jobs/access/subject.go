package access

import (
	"encoding/json"
	"strings"

	"saltgate/events"
	"saltgate/jobs"
)

// Subject goes with each event of a job, and holds what a stream needs to decide who sees the
// event. It must not change once the event is in the log.
type Subject struct {
	Access *Job
	// Revision is the first of the job that reflects the event.
	Revision  int64
	HasExtras bool
	// Private means that the event's data is for the owner alone. Others get Public,
	// or nothing if that is nil.
	Private bool
	Public  json.RawMessage

	// These are for an event about one minion.

	Extra bool
	// NamesOthers marks a minion's start event, which repeats the whole target.
	NamesOthers bool

	// These are for an event about the whole job.

	Minions []jobs.MinionSummary
	// Job is as others than its owner may see it. It is nil for a bus event.
	Job *jobs.Job

	// These are for job.updated, and only for the commit that holds it: they do not travel to other gateways.

	// Corrected names the minions that got a verdict after their own, or after their job's.
	Corrected []string
	// HadEnded means that job.ended came before this event.
	HadEnded bool
}

// CorrectedBy returns [Subject.Corrected] of an event, or nil.
func CorrectedBy(e *events.Event) []string {
	if s, ok := e.Subject.(*Subject); ok {
		return s.Corrected
	}
	return nil
}

// HadEnded returns [Subject.HadEnded] of an event.
func HadEnded(e *events.Event) bool {
	s, ok := e.Subject.(*Subject)
	return ok && s.HadEnded
}

// FunctionOf returns the function of the job that an event is about, or "". That of a runner
// or wheel starts with its client, as in "runner.state.orchestrate".
func FunctionOf(e *events.Event) string {
	if s, ok := e.Subject.(*Subject); ok {
		return jobs.Qualified(s.Access.client, strings.Join(s.Access.functions, ","))
	}
	return ""
}

// Present implements [jobs.Audience].
func (s *Subject) Present(v jobs.Viewer, e *events.Event) *events.Event {
	scope := s.scope(v, e)
	switch {
	case scope == SeesNone:
		return nil
	case scope == SeesAll:
	case e.Minion != "":
		if s.NamesOthers || !s.Access.seesMinion(v, jobs.MinionSummary{ID: e.Minion, Master: e.Master, Extra: s.Extra}) {
			return nil
		}
	default:
		var job jobs.Job
		if s.Job != nil {
			job = *s.Job
		}
		// A bus event cannot be cut down, so one that names a hidden minion is hidden.
		if _, ok := s.Access.Narrow(v, &job, s.Minions); !ok || job.Partial && s.Job == nil {
			return nil
		}
		if job.Partial {
			return e.WithData(jobs.Encode(job))
		}
	}
	switch {
	case !s.Private || s.Access.OwnedBy(v):
		return e
	case s.Public != nil:
		return e.WithData(s.Public)
	}
	return nil
}

func (s *Subject) scope(v jobs.Viewer, e *events.Event) Scope {
	if e.Type == events.TypeSalt { // which is of one master, however many the job has
		return s.Access.scopeOn(v.On(e.Master), s.HasExtras)
	}
	return s.Access.Scope(v, s.HasExtras)
}
