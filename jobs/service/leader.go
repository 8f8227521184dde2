package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"

	"saltgate/internal/base/leader"
	"saltgate/internal/base/validation"
	"saltgate/jobs"
)

// leaderWork is what a gateway that is not the leader hands over.
type leaderWork struct {
	submit   leader.Work[submission, receipt]
	cancel   leader.Work[command, receipt]
	decide   leader.Work[command, receipt]
	withdraw leader.Work[withdrawal, withdrawn]
	calls    *callRelay
}

// command is a cancel or a decision on its way to the leader.
type command struct {
	Credential string `wire:"By"`
	Job        string `wire:"Job"`
	Comment    string `wire:"Comment"`
	Approve    bool   `wire:"Approve"`
}

// withdrawal names an offboarded user, and who offboarded them.
type withdrawal struct {
	Owner string `wire:"Owner"`
	By    string `wire:"By"`
}

// withdrawn is the leader's answer to a [withdrawal].
type withdrawn struct {
	Jobs []string `wire:"Jobs"`
}

// receipt is what the leader says of work that it was handed.
type receipt struct {
	Job string `wire:"Job"`
	// Created is the JSON of the job as it was before anything was sent.
	Created  []byte `wire:"Created"`
	Replayed bool   `wire:"Replayed"`
	// Invalid has the faults of a request, since an error's type does not travel.
	Invalid []validation.FieldError `wire:"Invalid"`
}

// receiptFor is the leader's answer for work that ended with err, which may be nil.
func receiptFor(err error) (receipt, error) {
	if invalid, ok := errors.AsType[*validation.Error](err); ok {
		return receipt{Invalid: invalid.Fields}, nil
	}
	return receipt{}, err
}

// errorOf reverses receiptFor.
func errorOf(r receipt, err error) error {
	if r.Invalid != nil {
		return &validation.Error{Fields: r.Invalid}
	}
	return err
}

// newLeaderWork says how this gateway does each kind of work while it is the leader. It acts in
// the name of whoever handed the work over.
func (s *Service) newLeaderWork() leaderWork {
	link, resume := s.options.Leader, s.options.Resume
	return leaderWork{
		submit: leader.Idempotent(link, "jobs.submit", s.submitForFollower),
		cancel: leader.Idempotent(link, "jobs.cancel", func(ctx context.Context, c command) (receipt, error) {
			v, err := resume(ctx, c.Credential)
			if err != nil {
				return receipt{}, err
			}
			return receiptFor(s.tracker.Cancel(ctx, v, c.Job))
		}),
		decide: leader.AtMostOnce(link, "jobs.decide", func(ctx context.Context, c command) (receipt, error) {
			v, err := resume(ctx, c.Credential)
			if err != nil {
				return receipt{}, err
			}
			return receiptFor(s.tracker.Decide(c.Job, v.Name(), c.Approve, c.Comment))
		}),
		withdraw: leader.Idempotent(link, "jobs.withdraw", func(_ context.Context, w withdrawal) (withdrawn, error) {
			ids, err := s.tracker.WithdrawWaiting(w.Owner, w.By)
			return withdrawn{Jobs: ids}, err
		}),
		calls: newCallRelay(s),
	}
}

func (s *Service) submitForFollower(ctx context.Context, sub submission) (receipt, error) {
	v, err := s.options.Resume(ctx, sub.Credential)
	if err != nil {
		return receipt{}, err
	}
	submitted, err := s.submitHere(ctx, v, sub)
	if err != nil || submitted.Job == nil {
		return receiptFor(err)
	}
	return receipt{Job: submitted.Job.ID, Created: jobs.Encode(cmp.Or(submitted.Created, submitted.Job)), Replayed: submitted.Replayed}, nil
}

// submitToLeader gives a submission a key if it has none, so that it can go to the next leader too if this one dies.
func (s *Service) submitToLeader(ctx context.Context, v jobs.Viewer, sub submission) (jobs.Submitted, error) {
	hasOwnKey := sub.Key != ""
	if !hasOwnKey {
		sub.Key = "\thanded over " + rand.Text() // no header begins so
	}
	sub.Credential = v.Credential()
	cursor := s.options.Events.Head()
	ctx = context.WithoutCancel(ctx)
	answer, err := s.onLeader.submit(ctx, sub)
	if err := errorOf(answer, err); err != nil || answer.Job == "" {
		return jobs.Submitted{}, err
	}
	submitted := jobs.Submitted{Created: new(jobs.Job), Replayed: answer.Replayed && hasOwnKey}
	if err := json.Unmarshal(answer.Created, submitted.Created); err != nil {
		return jobs.Submitted{}, fmt.Errorf("%w: %w", leader.ErrUnknown, err)
	}
	if !answer.Replayed {
		submitted.Cursor = cursor
	}
	return s.readBack(ctx, v, submitted), nil
}
