package jobs

import (
	"encoding/json"

	"saltgate/events"
)

// subject rides on each event of a job, and holds what a stream needs to decide
// who sees it. It never changes.
type subject struct {
	*access
	// revision is the first of the job that reflects the event.
	revision  int64
	hasExtras bool
	// private means that the event's data is for the owner alone. Others get public,
	// or nothing if that is nil.
	private bool
	public  json.RawMessage

	// An event about one minion has extra. One about the whole job has briefs, and
	// job if it is one of ours.
	extra bool
	// namesOthers marks a minion's start event, which repeats the whole target.
	namesOthers bool
	briefs      []brief
	job         *Job // as others may see it
}

func (r *run) subject() *subject {
	return &subject{access: r.access, revision: r.Job.Revision + 1, hasExtras: r.Extras > 0}
}

// Present implements [Audience] for the events of a job.
func (s *subject) Present(v Viewer, e *events.Event) *events.Event {
	var scope scope
	if e.Type == events.TypeSalt { // which is of one master, however many the job has
		scope = s.scopeOn(v.On(e.Master), s.hasExtras)
	} else {
		scope = s.scope(v, s.hasExtras)
	}
	switch {
	case scope == seesNone:
		return nil
	case scope == seesAll:
	case e.Minion != "":
		if s.namesOthers || !s.seesMinion(v, brief{id: e.Minion, master: e.Master, extra: s.extra}) {
			return nil
		}
	default:
		var job Job
		if s.job != nil {
			job = *s.job
		}
		// A bus event cannot be cut down, so one that names a hidden minion is hidden.
		if _, ok := s.narrow(v, &job, s.briefs); !ok || job.Partial && s.job == nil {
			return nil
		}
		if job.Partial {
			return e.WithData(encode(job))
		}
	}
	switch {
	case !s.private || s.ownedBy(v):
		return e
	case s.public != nil:
		return e.WithData(s.public)
	}
	return nil
}
