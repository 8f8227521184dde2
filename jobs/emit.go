package jobs

import (
	"encoding/json"
	"slices"

	"saltgate/events"
	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt"
)

// outboxed returns what was appended to t.outboxData. It lasts until the outbox is emptied.
func (t *tracker) outboxed(grown []byte) json.RawMessage {
	data := slices.Clip(grown[len(t.outboxData):])
	t.outboxData = grown
	return data
}

// emptyOutbox follows the log's taking a copy of each event. While more are waiting, the
// next batch uses the same memory.
func (t *tracker) emptyOutbox() {
	clear(t.outbox)
	if t.outbox, t.outboxData, t.told = t.outbox[:0], t.outboxData[:0], nil; t.inbox.backlog() == 0 {
		t.outbox, t.outboxData = nil, nil
	}
}

// emitMinion queues an event about one minion. public is its data for those who do
// not own a sensitive job; nil hides the event from them.
func (t *tracker) emitMinion(u *unit, kind string, data, public any) {
	r := u.run
	if !r.local() && kind != events.TypeMinionWarning {
		return
	}
	s := r.subject()
	s.extra, s.private = u.extra, r.Job.Sensitive
	if s.private && public != nil {
		s.public = appendData(nil, public)
	}
	t.outbox = append(t.outbox, events.Event{Type: kind, Job: r.Job.ID, Minion: u.ID, Master: u.Master, Data: t.outboxed(appendData(t.outboxData, data)), Subject: s})
}

func (t *tracker) emitWarning(u *unit, w *diagnose.Finding, cleared bool) {
	t.emitMinion(u, events.TypeMinionWarning, Warning{w, cleared}, Warning{w.Generic(), cleared})
}

// emitJob queues an event that holds the job's summary and the given minions.
func (t *tracker) emitJob(r *run, kind string, units []*unit, briefs []brief) {
	public, whole := r.Job.complete(), r.Job.complete()
	if u := r.units[""]; u != nil {
		whole.Outcome, units = u.withResult().Outcome, nil
		if !r.Job.Sensitive {
			public = whole
		}
	}
	public.MinionsTruncated, whole.MinionsTruncated = len(units) > inlineMinions, len(units) > inlineMinions
	budget := inlineTotalBytes
	for i, u := range units[:min(len(units), inlineMinions)] {
		if slices.Contains(units[:i], u) {
			continue
		}
		m := u.withResult()
		if budget -= len(appendData(nil, m)); budget < 0 {
			m = m.withoutEvidence()
			m.Result, m.ResultOmitted = nil, m.ResultBytes > 0
		}
		whole.Minions = append(whole.Minions, m)
		if r.Job.Sensitive {
			m = u.public().complete()
		}
		public.Minions = append(public.Minions, m)
	}
	s := r.subject()
	s.revision, s.briefs, s.job, s.private = r.Job.Revision, briefs, &public, r.Job.Sensitive
	if s.private {
		s.public = encode(public)
	}
	t.told = append(t.told, r.Job.complete())
	data := encode(whole)
	t.outbox = append(t.outbox, events.Event{Type: kind, Job: r.Job.ID, Data: data, Subject: s, SubjectBytes: len(briefs)*briefBytes + len(data)})
}

// announce sends job.started, once the run's minions are known.
func (t *tracker) announce(r *run) {
	r.announced = true
	r.Job.Revision++
	briefs := r.briefs()
	summarize(&r.Job, briefs)
	t.emitJob(r, events.TypeJobStarted, r.order, briefs)
	t.touch(r)
}

// emitSalt passes a bus event on, with masked data. r is nil for an event of no
// job, and u for one of no single minion.
func (t *tracker) emitSalt(l *link, e salt.Event, data value.Map, r *run, u *unit) {
	out := events.Event{Type: events.TypeSalt, Time: e.Received, Tag: e.Tag, Master: l.name, Data: t.outboxed(value.AppendJSON(t.outboxData, data))}
	if r != nil {
		s := r.subject()
		if minion := salt.ParseTag(e.Tag).Minion; minion != "" && r.local() {
			out.Minion, s.extra, s.namesOthers = minion, u == nil || u.extra, data.Map("data").Has("tgt")
			s.hasExtras = s.hasExtras || s.extra
		} else {
			elsewhere := func(master string) bool { return len(r.Job.Masters) > 1 && master != l.name }
			s.briefs = slices.DeleteFunc(r.briefs(), func(b brief) bool { return elsewhere(b.master) })
			for _, id := range data.Strings("minions") {
				if u := r.units[id]; u == nil || elsewhere(u.Master) { // named after the job had ended, or by two masters
					s.briefs, s.hasExtras = append(s.briefs, brief{id: id, master: l.name, extra: true}), true
				}
			}
		}
		out.Job, out.Subject, out.SubjectBytes = r.Job.ID, s, len(s.briefs)*briefBytes
	}
	t.outbox = append(t.outbox, out)
}
