package jobs

import (
	"context"
	"time"

	"saltgate/events"
	"saltgate/internal/diagnose"
	"saltgate/internal/salt"
	"saltgate/internal/value"
)

// confirmWait is how long a master that did not answer may still take to publish.
const confirmWait = 10 * time.Second

// unconfirmed settles a publish for which the master's answer was never recorded. It is
// never sent again: the job cache or a return can show that it ran.
func (t *tracker) unconfirmed(r *run, p *publish) {
	r.dispatching = r.Staged
	id, since, local := r.Job.ID, r.Job.CreatedAt.Add(-time.Second), r.local()
	t.background(func(ctx context.Context) func() {
		var published salt.Published
		var found bool
		for giveUp := time.Now().Add(confirmWait); local && ctx.Err() == nil && time.Now().Before(giveUp); {
			var err error
			if published, found, err = t.Master.FindPublished(ctx, since, func(m value.Map) bool { return markedJob(m) == id && markedPublish(m) == p.number }); err != nil || found {
				break
			}
			select {
			case <-ctx.Done():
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
