package jobs

import (
	"context"
	"errors"
	"time"

	"saltgate/events"
	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt"
)

// confirmWait is how long a master that did not answer may still take to publish.
const confirmWait = 10 * time.Second

// unconfirmed settles a publish for which the master's answer was never recorded. It is
// never sent again: the job cache or a return can show that it ran.
func (t *tracker) unconfirmed(r *run, p *publish) {
	r.dispatching = r.Staged
	id, since, local := r.Job.ID, r.Job.CreatedAt.Add(-time.Second), r.local()
	master := p.link.Master
	t.background(func(ctx context.Context) func() {
		var published salt.Published
		var found bool
		for giveUp := time.Now().Add(confirmWait); local && ctx.Err() == nil && time.Now().Before(giveUp); {
			var err error
			published, found, err = master.FindMarked(ctx, since, Mark{id, p.number})
			if found || err != nil && !errors.Is(err, salt.ErrUnreachable) {
				break
			}
			select {
			case <-ctx.Done():
			case <-time.After(2 * time.Second):
			}
		}
		return func() {
			switch r.dispatching = false; {
			case p.complete:
			case found:
				t.adopt(r, p, published)
			case r.Staged && p.JID == "":
				p.Unconfirmed = true
				t.confirmStaged(r, p, salt.Published{}, time.Now())
			case p.Published.IsZero():
				p.Unconfirmed = true
				t.start(r, p, salt.Published{}, r.Job.CreatedAt)
				r.blame(p, t.verdict(&unit{run: r, plan: p}, time.Now()).Error)
			}
		}
	})
}

// unanswered returns the publish that a mark names, if it went to this master and has no jid.
func (t *tracker) unanswered(l *link, mark Mark) (*run, *publish) {
	r := t.load(mark.Job)
	if r == nil {
		return nil, nil
	}
	if p := r.publishes[mark.Publish]; p != nil && p.link == l && p.JID == "" && (!r.Staged || p.number < r.Publishes) {
		return r, p
	}
	return nil, nil
}

// orphaned takes the master's answer to a publish of the leader before this one.
func (t *tracker) orphaned(l *link, metadata value.Map, published salt.Published) {
	switch mark := MarkOf(metadata); {
	case l.publishes[published.JID] != nil:
	case mark.Job != "":
		if r, p := t.unanswered(l, mark); p != nil {
			t.adopt(r, p, published)
		}
	case markedProbe(metadata) && l.prober.flying[published.JID] == nil:
		l.prober.flying[published.JID] = &probe{sent: time.Now()}
	}
}

// adopt gives an unconfirmed job the jid under which it turns out to have run. Unless its
// minions come with that, nobody can say that all of them returned, and it stays unknown.
func (t *tracker) adopt(r *run, plan *publish, p salt.Published) {
	if other := plan.link.publishes[p.JID]; other != nil && other.run.Owner == "" {
		twin := other.run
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
		t.blind(r, plan.link, time.Now())
		return
	}
	if r.blame(plan, nil); r.Job.Ended || p.Minions == nil {
		p.Minions, p.Missing = nil, nil // those that return are added as they do
		r.blame(plan, unconfirmedError("The job ran, but the master's answer was lost, so only the minions that have returned are known."))
	}
	plan.holdUntil = time.Time{}
	t.start(r, plan, p, r.Job.CreatedAt)
	if !r.Job.Ended && p.Minions == nil {
		plan.holdUntil = time.Now().Add(confirmWait) // the job cache may yet name them
	}
	t.blind(r, plan.link, time.Now())
}

func unconfirmedError(message string) *diagnose.Finding {
	return diagnose.NewFinding(diagnose.SubmitUnconfirmed, diagnose.Confirmed, diagnose.Yes, message)
}
