package chat

import (
	"context"
	"errors"
	"time"

	"saltgate/auth"
	"saltgate/internal/features/chat/card"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

const (
	// settleTime lets the platform show the first answer before anything follows it.
	settleTime = 500 * time.Millisecond
	// longJob is the time after which its owner has probably looked away.
	longJob = time.Minute
	// closingUses of the reply URL are kept for the end: one for the channel, one for the owner.
	closingUses = 2

	shortestLook, longestLook = 3 * time.Second, 30 * time.Second
)

// progressGaps are the least times between messages that cannot be edited, by the number sent.
var progressGaps = [replyUses - closingUses]time.Duration{5 * time.Second, 30 * time.Second, 3 * time.Minute}

// follow shows a job's progress and then its end, unless ctx ends first. The owner's rights are
// checked at each look.
func (s *Service) follow(ctx context.Context, c *conversation) {
	for over := false; !over; {
		if !pause(ctx, settleTime) {
			return
		}
		user, err := s.Accounts.Principal(ctx, c.Account)
		if err == nil {
			over, err = s.look(ctx, c, user)
		}
		switch {
		case errors.Is(err, auth.ErrUnknownAccount), errors.Is(err, auth.ErrNoRights), errors.Is(err, auth.ErrNotSetUp), errors.Is(err, jobs.ErrNotFound):
			s.Log.Warn("a job is no longer followed in chat", "job", c.Job, "account", c.Account, "error", err)
			over = true
		case err != nil && ctx.Err() == nil:
			s.Log.Warn("cannot read a job that is followed in chat", "job", c.Job, "error", err)
			pause(ctx, longestLook)
		}
	}
	s.forget(ctx, c.Job)
}

// look tells what is new, and then waits a while for the job's end.
func (s *Service) look(ctx context.Context, c *conversation, user *auth.Principal) (over bool, err error) {
	job, err := s.Jobs.Summary(ctx, user, c.Job)
	if err != nil {
		return false, err
	}
	if job.Ended {
		return s.conclude(ctx, c, user)
	}
	if !s.outlets[c.Platform].HasBot() && c.repliesLeft(2*longestLook) == 0 {
		m := s.jobMessage(c, &job, user)
		m.Card = m.Card.Line(card.Text("The job outlasts the time in which Saltgate can answer here. To see how it ends: "), c.typed("status "+job.ID))
		s.insist(ctx, c, m, answerTime)
		return ctx.Err() == nil, nil
	}
	running, err := s.Jobs.Minions(ctx, user, c.Job, jobs.MinionFilter{Status: string(diagnose.Running), Limit: 20, NoResults: true})
	if err != nil {
		return false, err
	}
	job.Minions = running.Items
	s.showProgress(ctx, c, &job, user)

	wait, cancel := context.WithTimeout(ctx, min(max(time.Since(c.Began)/20, shortestLook), longestLook))
	defer cancel()
	if err := s.Jobs.Wait(wait, user, c.Job); wait.Err() == nil {
		return false, err
	}
	return false, nil
}

// showProgress tries once, since the next look has newer news.
func (s *Service) showProgress(ctx context.Context, c *conversation, job *jobs.Job, user *auth.Principal) {
	out := s.outlets[c.Platform]
	m := s.jobMessage(c, job, user)
	news := m.Card.Markdown()
	switch {
	case c.Public && !c.Announced:
		m = s.jobMessage(c, job, nil)
	case news == c.shown:
		return
	case c.Post != "" && out.edits.Allow():
		m = s.jobMessage(c, job, nil)
	case c.Post != "", c.repliesLeft(0) <= closingUses, time.Since(c.shownAt) < progressGaps[c.Replies]:
		return
	}
	before := *c
	err := out.send(ctx, c, m)
	if c.Announced = c.Announced || m.Public && (err == nil || errors.Is(err, ErrRejected)); *c != before {
		s.save(ctx, c)
	}
	if err == nil {
		c.shown, c.shownAt = news, time.Now()
	} else if ctx.Err() == nil {
		s.Log.Warn("a job's progress was not shown in chat", "job", c.Job, "platform", c.Platform, "error", err)
	}
}

// conclude tells the channel, if it was to hear. It tells the owner unless that has said it all.
func (s *Service) conclude(ctx context.Context, c *conversation, user *auth.Principal) (over bool, err error) {
	job, err := s.Jobs.Get(ctx, user, c.Job)
	if err != nil {
		return false, err
	}
	private, public := s.jobMessage(c, job, user), s.jobMessage(c, job, nil)
	if c.Public {
		if c.Concluded = s.insist(ctx, c, public, closingTime); !c.Concluded && ctx.Err() != nil {
			return false, nil
		}
		c.Public = false
		s.save(ctx, c)
	}
	if c.Concluded && private.Card.Markdown() == public.Card.Markdown() && time.Since(c.Began) < longJob {
		return true, nil
	}
	return s.insist(ctx, c, private, closingTime) || ctx.Err() == nil, nil
}

// pause reports false if ctx ended first.
func pause(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
