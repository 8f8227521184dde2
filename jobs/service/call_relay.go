package service

import (
	"context"
	"fmt"
	"sync"
	"time"

	"saltgate/internal/base/leader"
	"saltgate/internal/salt"
	"saltgate/jobs"
	"saltgate/jobs/caller"
)

const (
	// newsWait is how long the leader holds a question for news. It is short, so that it can stop soon.
	newsWait = 2 * time.Second
	// relayedCallLifetime is how long the leader keeps the answers of a call that nobody asks about.
	relayedCallLifetime = 15 * time.Second
)

// callRelay serves the [Call]s of gateways that are not the leader. A return as Salt gave it is
// only in the leader's memory, so a call does not outlast its leader, though its job does.
type callRelay struct {
	service *Service
	start   leader.Work[submission, startedCall]
	news    leader.Work[newsQuery, callNews]
	open    sync.Map // of *relayedCall, by job
}

type relayedCall struct {
	*Call
	expiry *time.Timer
}

type startedCall struct {
	Receipt     receipt        `wire:"Receipt"`
	Published   salt.Published `wire:"Published"`
	Unconfirmed bool           `wire:"Unconfirmed"`
	Approval    *jobs.Approval `wire:"Approval"`
}

// newsQuery says what the asker has: so many answers, and maybe the job's end.
type newsQuery struct {
	Job     string `wire:"Job"`
	Answers int    `wire:"Answers"`
	Ended   bool   `wire:"Ended"`
}

type callNews struct {
	Answers []caller.Answer `wire:"Answers"`
	Ended   bool            `wire:"Ended"`
}

func newCallRelay(s *Service) *callRelay {
	r := &callRelay{service: s}
	r.start = leader.AtMostOnce(s.options.Leader, "jobs.call", r.startForFollower)
	r.news = leader.Idempotent(s.options.Leader, "jobs.call_news", r.newsForFollower)
	return r
}

func (r *callRelay) startForFollower(ctx context.Context, sub submission) (started startedCall, err error) {
	v, err := r.service.options.Resume(ctx, sub.Credential)
	if err != nil {
		return started, err
	}
	c := r.service.newCall(v, sub.Request)
	if err := r.service.callHere(ctx, c); err != nil {
		started.Receipt, err = receiptFor(err)
		return started, err
	}
	expiry := time.AfterFunc(relayedCallLifetime, func() {
		r.open.Delete(c.ID())
		c.Close()
	})
	r.open.Store(c.ID(), &relayedCall{c, expiry})
	return startedCall{Receipt: receipt{Job: c.ID()}, Published: c.Published(), Unconfirmed: c.Unconfirmed(), Approval: c.Approval()}, nil
}

func (r *callRelay) newsForFollower(_ context.Context, q newsQuery) (news callNews, err error) {
	found, ok := r.open.Load(q.Job)
	if !ok {
		return news, fmt.Errorf("%w: the one that sent the job has stopped, and the job goes on", jobs.ErrStopped)
	}
	call := found.(*relayedCall)
	call.expiry.Reset(relayedCallLifetime)
	timeUp := time.After(newsWait)
	for {
		done := call.caller.Done
		select {
		case <-done:
			news.Ended, done = true, nil
		default:
		}
		news.Answers = call.caller.AnswersAfter(q.Answers)
		if len(news.Answers) > 0 || news.Ended != q.Ended {
			return news, nil
		}
		select {
		case <-call.caller.News():
		case <-done:
		case <-timeUp:
			return news, nil
		}
	}
}

// callOnLeader starts a call there, and keeps fetching its answers until it is closed.
func (r *callRelay) callOnLeader(ctx context.Context, c *Call) error {
	ctx = context.WithoutCancel(ctx)
	started, err := r.start(ctx, submission{Request: c.request, Credential: c.viewer.Credential()})
	if err := errorOf(started.Receipt, err); err != nil {
		return err
	}
	done := make(chan struct{})
	c.caller.Job, c.caller.Done = started.Receipt.Job, done
	c.caller.Approval = started.Approval
	c.caller.Published, c.caller.Unconfirmed = started.Published, started.Unconfirmed
	ctx, stop := context.WithCancelCause(ctx)
	c.relay = ctx
	c.close = func() { stop(nil) }
	go func() { stop(r.fetchNews(ctx, c.caller, done)) }()
	return nil
}

func (r *callRelay) fetchNews(ctx context.Context, c *caller.Caller, done chan<- struct{}) error {
	q := newsQuery{Job: c.Job}
	for ctx.Err() == nil {
		news, err := r.news(ctx, q)
		if err != nil {
			return err
		}
		for _, answer := range news.Answers {
			c.Add(answer)
		}
		q.Answers += len(news.Answers)
		if news.Ended && !q.Ended {
			q.Ended = true
			close(done)
		}
	}
	return nil
}
