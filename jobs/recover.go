package jobs

import (
	"context"
	"errors"
	"slices"
	"time"

	"saltgate/events"
	"saltgate/internal/diagnose"
	"saltgate/internal/redact"
	"saltgate/internal/salt"
	"saltgate/internal/value"
)

const (
	// lateWindow is how long an ended job's missing returns are looked for after a gap.
	// It is as long as Salt keeps them by default.
	lateWindow = 24 * time.Hour
	// confirmWait is how long a master that did not answer may still take to publish.
	confirmWait = 10 * time.Second
)

// recover takes up the jobs that the last run left open.
func (t *tracker) recover() error {
	return t.Store.Read(t.ctx, func(reader Reader) error {
		known, err := reader.Sightings()
		if err != nil {
			return err
		}
		t.sightings.load(known)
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
	if r.announced = rec.Job.StartedAt != nil || rec.Staged; r.announced && !rec.Staged {
		t.resumePublish(r, r.plan, rec.Job.JID, rec.Job.StartedAt)
	}
	if r.SealedRequest = nil; rec.Job.Ended {
		r.done = nil
	}
	for _, p := range parts {
		u := &unit{Minion: p.Minion, run: r, plan: r.plan, extra: p.Extra, minionJID: p.MinionJID, returned: p.Returned, facts: diagnose.Facts{Minion: p.Minion.ID, Blind: time.Now()}}
		if err := t.unsealJSON(p.Sealed, partLabel(rec.Job.ID, u.ID), &u.Minion); err != nil {
			t.Log.Error("cannot read a minion's part", "job", rec.Job.ID, "error", err)
		}
		if sent := p.Sent; rec.Staged && sent == nil {
			u.plan, u.facts.Blind = nil, time.Time{}
		} else if rec.Staged {
			u.plan = r.publishNumbered(sent.Publish)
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
		p.JID, t.byJID[*jid] = *jid, r
	}
	if at != nil {
		p.Unconfirmed = jid == nil
		t.schedule(r, p, *at)
	}
}

// unconfirmed settles a publish for which the master's answer was never recorded. It is
// never sent again: the job cache or a return can show that it ran.
func (t *tracker) unconfirmed(r *run, p *publish) {
	r.dispatching = r.Staged
	id, since, local := r.Job.ID, r.Job.CreatedAt.Add(-time.Second), r.local()
	t.background(func(ctx context.Context) func() {
		var published salt.Published
		var found bool
		for giveUp := time.Now().Add(confirmWait); local && !found && time.Now().Before(giveUp); {
			var err error
			if published, found, err = t.Master.FindPublished(ctx, since, func(m value.Map) bool { return markedJob(m) == id && markedPublish(m) == p.number }); err != nil || found {
				break
			}
			select {
			case <-ctx.Done():
				return func() {}
			case <-time.After(2 * time.Second):
			}
		}
		return func() {
			switch r.dispatching = false; {
			case found:
				t.adopt(r, p, published)
			case r.Staged && p.JID == "":
				p.Unconfirmed = true
				t.confirmStaged(r, p, salt.Published{}, time.Now())
			case !r.announced:
				r.plan.Unconfirmed = true
				t.start(r, salt.Published{}, r.Job.CreatedAt)
				r.Job.Error = t.verdict(&unit{run: r, plan: p}, time.Now()).Error
			}
		}
	})
}

// adopt gives an unconfirmed job the jid under which it turns out to have run. Unless its
// minions come with that, nobody can say that all of them returned, and it stays unknown.
func (t *tracker) adopt(r *run, plan *publish, p salt.Published) {
	if twin := t.byJID[p.JID]; twin != nil && twin != r {
		// Its announcement, which carries no mark, was taken for a job from outside.
		for _, u := range twin.order {
			p.Minions = append(p.Minions, u.ID)
		}
		if !twin.Job.Ended {
			twin.Job.Ended, twin.Job.Status, twin.Job.EndedAt = true, diagnose.Unknown, moment(time.Now())
			twin.Job.Revision++
			twin.Job.Error = unconfirmedError("This entry is withdrawn: it turned out to be the job " + r.Job.ID + ".")
			t.emitJob(twin, events.TypeJobEnded, nil, twin.briefs())
		}
		t.discard(twin)
	}
	if r.Staged {
		t.confirmStaged(r, plan, p, time.Now())
		t.blind(r, time.Now())
		return
	}
	if r.Job.Error = nil; r.Job.Ended || p.Minions == nil {
		p.Minions, p.Missing = nil, nil // those that return are added as they do
		r.Job.Error = unconfirmedError("The job ran, but the master's answer was lost, so only the minions that have returned are known.")
	}
	t.start(r, p, r.Job.CreatedAt)
	if r.holdUntil = (time.Time{}); !r.Job.Ended && p.Minions == nil {
		r.holdUntil = time.Now().Add(confirmWait) // the job cache may yet name them
	}
	t.blind(r, time.Now())
}

func unconfirmedError(message string) *diagnose.Finding {
	return diagnose.NewFinding(diagnose.SubmitUnconfirmed, diagnose.Confirmed, diagnose.Yes, message)
}

func (t *tracker) connected() {
	t.cutOff = time.Time{}
	if t.heardOnce {
		t.outbox = append(t.outbox, events.Gap(events.GapBusLost, "The master's bus is heard again. What it carried meanwhile is lost; returns are collected from the job cache."))
	}
	t.heardOnce = true
	t.Observer.Link(true)
	t.catchUp()
}

func (t *tracker) disconnected(reason string) {
	t.cutOff = time.Now()
	t.outages++
	t.Observer.Link(false)
	t.outbox = append(t.outbox, events.Gap(events.GapBusLost, "Saltgate no longer hears the master's bus: "+reason+"."))
}

// missed admits a loss of events while the bus stays connected.
func (t *tracker) missed(reason, message string) {
	t.outbox = append(t.outbox, events.Gap(reason, message))
	t.Observer.Missed()
	t.catchUp()
}

// catchUp looks for the returns that a gap may have swallowed.
func (t *tracker) catchUp() {
	now := time.Now()
	var ids []string
	if err := t.Store.Read(t.ctx, func(reader Reader) (err error) {
		ids, err = reader.Unsettled(now.Add(-lateWindow))
		return err
	}); err != nil && t.ctx.Err() == nil {
		t.Log.Error("cannot list the jobs that lack returns", "error", err)
	}
	for _, id := range ids {
		t.load(id)
	}
	for _, r := range t.runs {
		t.blind(r, now)
	}
}

func (t *tracker) blind(r *run, now time.Time) {
	for _, u := range r.order {
		if u.awaited() {
			u.wantsCache, u.watch.askNow = true, true
			u.facts.Blind, u.facts.Unanswered, u.facts.SilentSince = now, 0, time.Time{}
		}
	}
	t.consultCache(r)
}
