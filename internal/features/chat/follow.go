package chat

import (
	"context"
	"errors"
	"time"

	"saltgate/auth"
	"saltgate/internal/base/retry"
	"saltgate/internal/features/chat/card"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
	"saltgate/jobs/history"
)

const (
	// settleTime lets the platform show the first answer before anything follows it.
	settleTime = 500 * time.Millisecond
	// longJob is the time after which its owner has probably looked away.
	longJob = time.Minute
	// closingUses of the reply URL are kept for the end: one for the channel, one for the owner.
	closingUses = 2

	shortestPoll, longestPoll = 3 * time.Second, 30 * time.Second
)

// progressGaps are the least times between messages that cannot be edited, by the number sent.
var progressGaps = [replyUses - closingUses]time.Duration{5 * time.Second, 30 * time.Second, 3 * time.Minute}

// follow shows a job's progress, its end and any correction of that, unless ctx ends first. The owner's
// rights are checked at each poll.
func (s *Service) follow(ctx context.Context, c *conversation) {
	for over := false; !over; {
		if !retry.Sleep(ctx, settleTime) {
			return
		}
		user, err := s.Accounts.Principal(ctx, c.Account)
		if err == nil {
			over, err = s.poll(ctx, c, user)
		}
		switch {
		case errors.Is(err, auth.ErrUnknownAccount), errors.Is(err, auth.ErrNoRights), errors.Is(err, auth.ErrNotSetUp),
			errors.Is(err, auth.ErrOffboarded), errors.Is(err, jobs.ErrNotFound):
			s.Log.Warn("a job is no longer followed in chat", "job", c.Job, "account", c.Account, "error", err)
			over = true
		case err != nil && ctx.Err() == nil:
			s.Log.Warn("cannot read a job that is followed in chat", "job", c.Job, "error", err)
			retry.Sleep(ctx, longestPoll)
		}
	}
	s.forget(ctx, c.Job)
}

// poll shows what is new, and then waits a while for the job's end.
func (s *Service) poll(ctx context.Context, c *conversation, user *auth.Principal) (over bool, err error) {
	job, err := s.History.Summary(ctx, user, c.Job)
	if err != nil {
		return false, err
	}
	if c.Told != "" {
		return s.awaitCorrection(ctx, c, &job, user)
	}
	if job.Ended {
		return s.reportEnd(ctx, c, user)
	}
	if !s.senders[c.Platform].HasBot() && c.repliesLeft(2*longestPoll) == 0 {
		m := s.jobMessage(c, &job, user)
		advice := card.Text("The job outlasts the time in which Saltgate can answer here. To see how it ends: ")
		m.Card = m.Card.Line(advice, c.typed("status "+job.ID))
		s.sendWithRetries(ctx, c, m, answerTime)
		return ctx.Err() == nil, nil
	}
	running, err := s.History.Minions(ctx, user, c.Job, history.MinionFilter{Status: string(diagnose.Running), Limit: 20, NoResults: true})
	if err != nil {
		return false, err
	}
	job.Minions = running.Items
	s.showProgress(ctx, c, &job, user)

	wait, cancel := context.WithTimeout(ctx, pollGap(time.Since(c.Began)))
	defer cancel()
	if err := s.Jobs.Wait(wait, user, c.Job); wait.Err() == nil {
		return false, err
	}
	return false, nil
}

// pollGap grows with the time for which nothing has ended the wait.
func pollGap(waited time.Duration) time.Duration {
	return min(max(waited/20, shortestPoll), longestPoll)
}

// showProgress tries once, since the next poll has a newer state.
func (s *Service) showProgress(ctx context.Context, c *conversation, job *jobs.Job, user *auth.Principal) {
	out := s.senders[c.Platform]
	m := s.jobMessage(c, job, user)
	news := m.Card.Markdown()
	switch {
	case c.audience == channelAwaitsStart:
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
	if c.audience == channelAwaitsStart && (err == nil || errors.Is(err, ErrRejected)) {
		c.audience = channelAwaitsEnd
	}
	if *c != before {
		s.save(ctx, c)
	}
	if err == nil {
		c.shown, c.shownAt = news, time.Now()
	} else if ctx.Err() == nil {
		s.Log.Warn("a job's progress was not shown in chat", "job", c.Job, "platform", c.Platform, "error", err)
	}
}

// reportEnd tells the channel how a public job ended. It tells the owner too, unless that message has said it all.
func (s *Service) reportEnd(ctx context.Context, c *conversation, user *auth.Principal) (over bool, err error) {
	job, err := s.History.Get(ctx, user, c.Job)
	if err != nil {
		return false, err
	}
	private, public := s.jobMessage(c, job, user), s.jobMessage(c, job, nil)
	isCorrection := c.Told != ""
	if isCorrection {
		private, public = asCorrection(private), asCorrection(public)
	}
	if c.audience.channelAwaits() {
		arrived := s.sendWithRetries(ctx, c, public, closingTime)
		switch {
		case arrived:
			c.audience = channelHasEnd
		case ctx.Err() != nil:
			return false, nil // the next run tries again
		default:
			c.audience = ownerOnly
		}
		s.save(ctx, c)
	}
	saidAll := c.audience == channelHasEnd && private.Card.Markdown() == public.Card.Markdown()
	if !saidAll || isCorrection || time.Since(c.Began) >= longJob {
		if mayBeCorrected(job) && !s.senders[c.Platform].HasBot() {
			advice := card.Text("A late result could change this, after Saltgate can no longer answer here. To check: ")
			private.Card = private.Card.Line(advice, c.typed("status "+job.ID))
		}
		if !s.sendWithRetries(ctx, c, private, closingTime) && ctx.Err() != nil {
			return false, nil
		}
	}
	if !mayBeCorrected(job) {
		return true, nil
	}
	c.Told, c.ToldAt = verdictOf(job), time.Now()
	s.save(ctx, c)
	return false, nil
}
