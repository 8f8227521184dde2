// Package publish records what masters answer to a job's publishes, finds the answers that were
// lost, and sends staged jobs as their minions' turns come. A publish is on disk before it is sent
// and is never sent again, so no minion runs it twice. Only the loop may use the package.
package publish

import (
	"context"
	"errors"
	"slices"
	"time"

	"saltgate/internal/rules/diagnose"
	"saltgate/internal/rules/redact"
	"saltgate/internal/salt"
	"saltgate/jobs"
	"saltgate/jobs/mask"
	"saltgate/jobs/route"
	"saltgate/jobs/send"
	"saltgate/jobs/track/jobcache"
	"saltgate/jobs/track/open"
	"saltgate/jobs/track/verdict"
)

// Publisher follows the publishes of the jobs in a table.
type Publisher struct {
	Table  *open.Table
	Judge  *verdict.Judge
	Cache  *jobcache.Reader
	Sender *send.Sender
	Resume jobs.Resume
}

// Accepted records that the master took a publish, with the minions that it named. For a job that
// is not staged, later calls can add minions.
func (pb *Publisher) Accepted(p *open.Publish, published salt.Published, at time.Time) {
	p.Confirm(published.JID, at)
	if p.Owner.Record.Staged {
		pb.acceptedStaged(p, published)
	} else {
		pb.acceptedDirect(p, published, at)
	}
}

func (pb *Publisher) acceptedDirect(p *open.Publish, published salt.Published, at time.Time) {
	job := p.Owner
	if published.Minions != nil {
		p.State = open.Listed
	}
	holdOfMissing := open.HoldForKey
	if config := p.Conn.Config(); config.OrderMasters && job.IsLocal() && !job.Ended && p.JID != "" {
		p.AwaitsNamesUntil = at.Add(config.SyndicWait)
		holdOfMissing = open.HoldForSyndic
	}
	if !job.IsLocal() {
		published.Minions = []string{jobs.OnMaster}
	}
	known := len(job.Minions)
	missing := addMinions(p, published.Missing)
	addMinions(p, published.Minions)
	job.SortMinions()
	for _, m := range missing {
		m.Hold = holdOfMissing
	}
	if holdOfMissing == open.HoldForKey {
		pb.explainKeys(p.Conn, missing)
	}
	if !job.Announced {
		job.Announce()
	} else if job.IsLocal() || len(job.Minions) > known {
		job.MarkUpdated()
	}
}

// addMinions adds those that the job lacks, and returns them.
func addMinions(p *open.Publish, ids []string) (added []*open.Minion) {
	job := p.Owner
	for _, id := range ids {
		if job.Minion(id) != nil {
			continue
		}
		m := job.AddMinion(id, p.Conn.Name(), p)
		if job.Announced && job.IsLocal() {
			m.MarkUpdated()
		}
		added = append(added, m)
	}
	return added
}

// Named takes the minions that a syndic, or a second publish of the jid, adds to a job that is not staged.
func (pb *Publisher) Named(p *open.Publish, ids []string, at time.Time) {
	job := p.Owner
	for _, id := range ids {
		if m := job.Minion(id); m != nil && m.Publish == p && m.Hold == open.HoldForSyndic {
			m.Hold = open.NoHold
		}
	}
	if !job.Ended && slices.ContainsFunc(ids, func(id string) bool { return job.Minion(id) == nil }) {
		pb.Accepted(p, salt.Published{Minions: ids}, at)
	}
}

// StopAwaitingNames ends the wait for syndics once it is over. The listed minions that neither the
// master nor a syndic has claimed then get their verdicts.
func (pb *Publisher) StopAwaitingNames(job *open.Job, now time.Time) {
	for p := range job.DirectPublishes {
		if p.AwaitsNamesUntil.IsZero() || !now.After(p.AwaitsNamesUntil) {
			continue
		}
		p.AwaitsNamesUntil = time.Time{}
		unclaimed := job.Filter(func(m *open.Minion) bool { return m.Publish == p && m.Hold == open.HoldForSyndic })
		for _, m := range unclaimed {
			m.Hold = open.HoldForKey
		}
		pb.explainKeys(p.Conn, unclaimed)
		job.MarkDirty()
	}
}

// explainKeys finds out why the master would not send a job to minions that are held for their keys.
func (pb *Publisher) explainKeys(conn *open.Conn, minions []*open.Minion) {
	if len(minions) == 0 {
		return
	}
	pb.Table.Loop.Background(func(ctx context.Context) func() {
		keys, err := conn.Keys(ctx)
		return func() {
			for _, m := range minions {
				if m.Hold != open.HoldForKey {
					continue
				}
				m.Hold = open.NoHold
				m.Facts.Key = keyProblem(keys.State(m.ID))
				if err != nil {
					m.Facts.Key = "not accepted"
				}
				pb.Judge.Decide(m, time.Now())
			}
		}
	})
}

// keyProblem names, for a diagnosis, a state of a key that the master would not send to.
func keyProblem(state string) string {
	switch state {
	case "":
		return "missing"
	case "accepted": // by now
		return "not accepted"
	}
	return state
}

// Replied takes a master's reply to a job that is not staged, which at least one master may have
// taken. expected are the minions of a part that was not confirmed, as far as they are known.
func (pb *Publisher) Replied(p *open.Publish, plan *route.MasterPlan, expected []string, reply send.Reply) {
	job := p.Owner
	switch {
	case !reply.MayHaveRun():
		pb.refused(p, expected, send.Refusal(p.Conn.Name(), reply.Err))
	case errors.Is(reply.Err, salt.ErrNoMinions):
		missing := job.Target.List
		if !job.IsSplit() {
			job.Error = job.NoMinionsError()
		} else if missing != nil {
			missing = plan.Minions
		}
		pb.Accepted(p, salt.Published{Missing: missing}, time.Now())
	case reply.Err != nil:
		pb.Table.Log.Warn("the master did not confirm a job", "job", job.ID, "error", reply.Err)
		p.Expected = expected
		pb.Search(p)
	default:
		pb.takeReturn(job, reply)
	}
}

// refused ends the part of a master that did not take it, in a job that others did.
func (pb *Publisher) refused(p *open.Publish, expected []string, why *diagnose.Finding) {
	p.SetError(why)
	pb.Accepted(p, salt.Published{}, time.Now())
	if why.Code == diagnose.MasterLost {
		pb.endExpected(p, expected, diagnose.Verdict{Status: diagnose.Failed, Error: why})
	}
}

// endExpected lists the minions of a publish whose master never named them, each with the same verdict.
func (pb *Publisher) endExpected(p *open.Publish, expected []string, v diagnose.Verdict) {
	job, now := p.Owner, time.Now()
	for _, id := range expected {
		if job.Minion(id) == nil {
			pb.Judge.End(job.AddMinion(id, p.Conn.Name(), p), v, now)
		}
	}
	job.SortMinions()
}

// takeReturn records the result that came with the master's reply, if one did.
func (pb *Publisher) takeReturn(job *open.Job, reply send.Reply) {
	m := job.OnMaster()
	if m == nil || reply.Return == nil {
		return
	}
	pb.Judge.AnswerCaller(m, reply.Data)
	ret := *reply.Return
	if job.Request.Verbatim != nil && jobs.Qualified(job.Client, job.Function) == mask.ConfigDump {
		ret.Value = redact.Mask // its caller has it, and dashboards ask for it at each login
	}
	ret.Value, _ = pb.Table.MaskResult(job, nil, ret.Value)
	ret.Masked = mask.Changed(reply.Return.Value, ret.Value)
	m.Facts.Signature = reply.Signature
	pb.Judge.Accept(m, ret, nil, time.Now())
}
