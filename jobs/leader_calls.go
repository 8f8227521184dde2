package jobs

import (
	"context"
	"fmt"
	"sync"
	"time"

	"saltgate/internal/base/leader"
	"saltgate/internal/salt"
)

const (
	// newsPatience is how long the leader holds a question for news. It is short, so that it can stop soon.
	newsPatience = 2 * time.Second
	// handedCallLife is how long the leader keeps the answers of a call that nobody asks about.
	handedCallLife = 15 * time.Second
)

// handedCalls serves the [Call]s of gateways that do not lead. A return as Salt gave it is only
// in the leader's memory, so a call does not outlast its leader, though its job does.
type handedCalls struct {
	start leader.Work[handedOrder, startedCall]
	news  leader.Work[newsQuery, callNews]
	open  sync.Map // of *openCall, by job
}

type openCall struct {
	*Call
	expiry *time.Timer
}

type startedCall struct {
	Receipt     Receipt
	Published   salt.Published
	Unconfirmed bool
	Approval    *Approval
}

// newsQuery says what the asker has: so many answers, and maybe the job's end.
type newsQuery struct {
	Job     string
	Answers int
	Ended   bool
}

type callNews struct {
	Answers []Answer
	Ended   bool
}

func (s *Service) joinCalls() {
	calls := &s.leader.calls
	calls.start = leader.AtMostOnce(s.Leader, "jobs.call", as(s, func(o handedOrder) string { return o.By },
		func(ctx context.Context, v Viewer, o handedOrder) (started startedCall, err error) {
			c, err := s.callHere(ctx, v, o.Request)
			if err != nil {
				started.Receipt, err = Receipt{}.faulted(err)
				return started, err
			}
			calls.open.Store(c.ID(), &openCall{c, time.AfterFunc(handedCallLife, func() { calls.open.Delete(c.ID()); c.Close() })})
			return startedCall{Receipt{Job: c.ID()}, c.Published(), c.Unconfirmed(), c.Approval()}, nil
		}))
	calls.news = leader.Idempotent(s.Leader, "jobs.call_news", func(_ context.Context, q newsQuery) (callNews, error) {
		found, ok := calls.open.Load(q.Job)
		if !ok {
			return callNews{}, fmt.Errorf("%w: the one that sent the job has stopped, and the job goes on", ErrStopped)
		}
		open := found.(*openCall)
		open.expiry.Reset(handedCallLife)
		return open.caller.newsAfter(q), nil
	})
}

func (c *caller) newsAfter(q newsQuery) (news callNews) {
	for patience := time.After(newsPatience); ; {
		done := c.done
		select {
		case <-done:
			news.Ended, done = true, nil
		default:
		}
		c.mu.Lock()
		news.Answers = c.answers[min(q.Answers, len(c.answers)):]
		c.mu.Unlock()
		if len(news.Answers) > 0 || news.Ended != q.Ended {
			return news
		}
		select {
		case <-c.heard:
		case <-done:
		case <-patience:
			return news
		}
	}
}

func (s *Service) callThere(ctx context.Context, v Viewer, r Request) (*Call, error) {
	ctx = context.WithoutCancel(ctx)
	started, err := s.leader.calls.start(ctx, order{request: r}.handed(v))
	if err := started.Receipt.fault(err); err != nil {
		return nil, err
	}
	c, done := s.newCall(v, r), make(chan struct{})
	c.caller.job, c.caller.approval = started.Receipt.Job, started.Approval
	c.caller.done, c.caller.published, c.caller.unconfirmed = done, started.Published, started.Unconfirmed
	ctx, stop := context.WithCancelCause(ctx)
	c.relay, c.close = ctx, func() { stop(nil) }
	go func() {
		for q := (newsQuery{Job: c.ID()}); ctx.Err() == nil; {
			news, err := s.leader.calls.news(ctx, q)
			if err != nil {
				stop(err)
				return
			}
			for _, answer := range news.Answers {
				c.caller.add(answer)
			}
			if q.Answers += len(news.Answers); news.Ended && !q.Ended {
				q.Ended = true
				close(done)
			}
		}
	}()
	return c, nil
}
