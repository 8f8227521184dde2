package publish

import (
	"context"
	"errors"
	"time"

	"saltgate/internal/base/retry"
	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt"
	"saltgate/jobs"
	"saltgate/jobs/track/open"
	"saltgate/jobs/track/verdict"
)

const (
	// searchTime is how long a master that did not answer may still take to publish.
	searchTime     = 10 * time.Second
	searchInterval = 2 * time.Second
)

// Search settles a publish for which the master's answer was never recorded. The job cache or a
// return can show that it ran; otherwise it ends up [open.Unconfirmed].
func (pb *Publisher) Search(p *open.Publish) {
	job := p.Owner
	if job.Record.Staged {
		job.Staging.InFlight = p
	}
	conn, mark := p.Conn, jobs.Mark{Job: job.ID, Publish: p.Number}
	since, inCache := job.CreatedAt.Add(-time.Second), job.IsLocal()
	pb.Table.Loop.Background(func(ctx context.Context) func() {
		var published salt.Published
		var found bool
		if inCache {
			published, found = findMarked(ctx, conn, since, mark)
		}
		return func() {
			job.Staging.InFlight = nil
			switch {
			case p.State == open.Listed:
			case found:
				pb.Adopt(p, published)
			case p.State == open.Sending:
				pb.giveUp(p)
			}
		}
	})
}

func findMarked(ctx context.Context, master jobs.Master, since time.Time, mark jobs.Mark) (salt.Published, bool) {
	giveUp := time.Now().Add(searchTime)
	for ctx.Err() == nil && time.Now().Before(giveUp) {
		published, found, err := master.FindMarked(ctx, since, mark)
		if found || err != nil && !errors.Is(err, salt.ErrUnreachable) {
			return published, found
		}
		retry.Sleep(ctx, searchInterval)
	}
	return salt.Published{}, false
}

func (pb *Publisher) giveUp(p *open.Publish) {
	if p.Owner.Record.Staged {
		pb.Accepted(p, salt.Published{}, time.Now())
		p.State = open.Unconfirmed
		return
	}
	pb.Accepted(p, salt.Published{}, p.Owner.CreatedAt)
	p.State = open.Unconfirmed
	unknown := verdict.Diagnose(p, &diagnose.Facts{}, time.Now())
	p.SetError(unknown.Error)
	pb.endExpected(p, p.Expected, unknown)
}

// Unanswered returns the publish that a mark names, if it went to this master and has no jid.
func (pb *Publisher) Unanswered(conn *open.Conn, mark jobs.Mark) (*open.Publish, error) {
	job, err := pb.Table.Load(mark.Job)
	if errors.Is(err, jobs.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if p := job.Publish(mark.Publish); p != nil && p.Conn == conn && p.JID == "" {
		return p, nil
	}
	return nil, nil
}

// Orphaned takes the master's answer to a publish of the leader before this one.
func (pb *Publisher) Orphaned(conn *open.Conn, metadata value.Map, published salt.Published) {
	mark := jobs.MarkOf(metadata)
	switch {
	case conn.PublishWith(published.JID) != nil:
	case mark.Job != "":
		if p, _ := pb.Unanswered(conn, mark); p != nil { // if not now, then by its first return
			pb.Adopt(p, published)
		}
	case jobs.MarkedProbe(metadata):
		conn.Prober.Adopt(published.JID)
	}
}

// Adopt gives a publish the jid under which it turns out to have run. Unless its minions come
// with that, nobody can say that all of them returned, and the job stays unknown.
func (pb *Publisher) Adopt(p *open.Publish, published salt.Published) {
	job := p.Owner
	// Its announcement, which carries no mark, may have been taken for a job from outside.
	if other := p.Conn.PublishWith(published.JID); other != nil && other.Owner.FromOutside() {
		for _, m := range other.Owner.Minions {
			published.Minions = append(published.Minions, m.ID)
		}
		other.Owner.Withdraw(ranUnconfirmed("This entry is withdrawn: it turned out to be the job " + job.ID + "."))
	}
	if job.Record.Staged {
		pb.Accepted(p, published, time.Now())
	} else {
		pb.adoptDirect(p, published)
	}
	pb.Cache.AfterGap(job, p.Conn, time.Now())
}

func (pb *Publisher) adoptDirect(p *open.Publish, published salt.Published) {
	job := p.Owner
	p.SetError(nil)
	if job.Ended || published.Minions == nil {
		published.Minions, published.Missing = nil, nil // those that return are added as they do
		p.SetError(ranUnconfirmed("The job ran, but the master's answer was lost, so only the minions that have returned are known."))
	}
	p.AwaitsNamesUntil = time.Time{}
	pb.Accepted(p, published, job.CreatedAt)
	if !job.Ended && published.Minions == nil {
		p.AwaitsNamesUntil = time.Now().Add(searchTime) // the job cache may yet name them
	}
}

func ranUnconfirmed(message string) *diagnose.Finding {
	return diagnose.NewFinding(diagnose.SubmitUnconfirmed, diagnose.Confirmed, diagnose.Yes, message)
}
