package jobs

import (
	"errors"
	"slices"
	"time"

	"saltgate/internal/rules/diagnose"
	"saltgate/internal/rules/redact"
)

// recover takes up the jobs that the last run left open.
func (t *tracker) recover() error {
	return t.Store.Read(t.ctx, func(reader Reader) error {
		known, err := reader.Sightings()
		if err != nil {
			return err
		}
		t.sightings.load(known)
		if err := t.recallLastHeard(reader); err != nil {
			return err
		}
		ids, err := reader.Unsettled(time.Now())
		if err != nil {
			return err
		}
		for _, id := range ids {
			r, err := t.restore(reader, id)
			if err != nil {
				return err
			}
			for _, p := range r.publishes {
				if p.Published.IsZero() && (!r.Staged || len(p.unitsOf(r)) > 0) {
					t.unconfirmed(r, p)
				}
			}
			t.touch(r)
		}
		return nil
	})
}

// restore brings a stored job into memory.
func (t *tracker) restore(reader Reader, id string) (*run, error) {
	rec, err := reader.Job(id)
	if err != nil || slices.Contains(t.deleted, rec.Job.ID) {
		return nil, errors.Join(err, ErrNotFound)
	}
	parts, err := reader.Parts(rec.Job.ID, PartQuery{})
	if err != nil {
		return nil, err
	}
	r := newRun(rec, nil)
	// A lost key file must not keep the gateway from starting. Masking by pattern still works.
	var request Request
	if err := t.unsealJSON(rec.SealedRequest, rec.Job.ID, &request); err != nil {
		t.Log.Error("cannot read a job's request", "job", rec.Job.ID, "error", err)
	} else if rec.SealedRequest != nil {
		r.masker = redact.New(request.Function, request.Args, request.Kwargs)
	}
	t.bind(r)
	for _, sent := range rec.Sends {
		t.resumePublish(r, r.publishes[sent.Publish], sent.JID, sent.At)
	}
	if r.announced = rec.Job.StartedAt != nil || rec.Staged; r.announced && !rec.Staged && !r.split() {
		t.resumePublish(r, r.plan, rec.Job.JID, rec.Job.StartedAt)
	}
	if r.SealedRequest = nil; rec.Job.Ended {
		r.done = nil
	}
	for _, p := range parts {
		u := &unit{Minion: p.Minion, run: r, plan: r.publishOn(p.Minion.Master), extra: p.Extra, minionJID: p.MinionJID, returned: p.Returned, facts: diagnose.Facts{Minion: p.Minion.ID, Blind: time.Now()}}
		if err := t.unsealJSON(p.Sealed, partLabel(rec.Job.ID, u.ID), &u.Minion); err != nil {
			t.Log.Error("cannot read a minion's part", "job", rec.Job.ID, "error", err)
		}
		if sent := p.Sent; rec.Staged && sent == nil {
			u.plan, u.facts.Blind = nil, time.Time{}
		} else if rec.Staged {
			u.plan = r.publishNumbered(sent.Publish)
			u.plan.link = t.linkOf(u.Master)
			t.resumePublish(r, u.plan, sent.JID, sent.At)
		}
		if u.StartedAt != nil {
			u.facts.Started = *u.StartedAt
		}
		if !u.Status.Ended() && p.HasOutput {
			t.restoreOutput(reader, u)
		}
		if u.Progress != nil {
			u.lastState = u.Progress.Done
		}
		if u.Termination != nil {
			u.facts.Stop = &diagnose.Stop{Cancel: u.Error == nil, Signalled: u.Termination.Signal != "", Cause: u.Error, Report: u.Termination}
		}
		t.attach(u)
	}
	r.stored = true
	t.remember(r)
	if rec.Job.Ended && rec.Job.Phase == PhaseCanceling { // the last run ended in the middle of it
		t.stopLeftovers(r)
	}
	return r, nil
}

func (t *tracker) resumePublish(r *run, p *publish, jid *string, at *time.Time) {
	if jid != nil {
		t.name(p, *jid)
	}
	if at != nil {
		p.Unconfirmed = jid == nil
		t.schedule(r, p, *at)
	}
}
