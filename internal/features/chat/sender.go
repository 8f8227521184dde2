package chat

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"saltgate/internal/base/leader"
	"saltgate/internal/base/ratelimit"
	"saltgate/internal/base/retry"
)

// How long a message is tried for.
const (
	answerTime  = time.Minute
	closingTime = time.Hour
)

var errNoRoute = fmt.Errorf("%w: the reply URL is spent or too old, and no bot can stand in for it", ErrRejected)

// A sender sends to one platform within its limits. They are Slack's, which are the stricter:
// about one message a second in a channel, and 50 edits a minute.
type sender struct {
	Platform
	leader   leader.Link
	channels *ratelimit.PerKey
	edits    *rate.Limiter
	// busyUntil is when the platform takes messages again, in Unix nanoseconds.
	busyUntil atomic.Int64
}

func newSender(platform Platform, leader leader.Link) *sender {
	return &sender{
		Platform: platform,
		leader:   leader,
		channels: ratelimit.New(1024, 1, 3),
		edits:    rate.NewLimiter(rate.Every(1500*time.Millisecond), 5),
	}
}

// send tries each route that is open to a message, and notes in c which it used or found closed.
func (s *sender) send(ctx context.Context, c *conversation, m Message) error {
	if err := s.await(ctx, c, m); err != nil {
		return err
	}
	if err := leader.CheckLease(ctx, s.leader); err != nil {
		return err
	}
	// A message that is cut off halfway would be sent again after the restart.
	err := s.route(context.WithoutCancel(ctx), c, m)
	if busy, ok := errors.AsType[*BusyError](err); ok {
		s.busyUntil.Store(time.Now().Add(min(busy.RetryAfter, closingTime)).UnixNano())
	}
	return err
}

func (s *sender) await(ctx context.Context, c *conversation, m Message) error {
	if wait := time.Until(time.Unix(0, s.busyUntil.Load())); wait > 0 && !retry.Sleep(ctx, wait) {
		return ctx.Err()
	}
	if !m.Public {
		return nil
	}
	return s.channels.For(c.Channel).Wait(ctx)
}

// route prefers the bot for a channel, since its message can be edited. For the user it prefers
// the reply URL, which answers where they asked.
func (s *sender) route(ctx context.Context, c *conversation, m Message) error {
	err := errNoRoute
	if m.Public && c.Post != "" {
		if err = s.Edit(ctx, c.Place, c.Post, m); !errors.Is(err, ErrRejected) {
			return err
		}
		c.Post = ""
	}
	if m.Public && s.HasBot() && !c.BotCannotPost {
		c.Post, err = s.Post(ctx, c.Place, m)
		if !errors.Is(err, ErrRejected) {
			return err
		}
		c.BotCannotPost = true
	}
	if c.repliesLeft(0) > 0 {
		if err = s.Reply(ctx, c.Place, m); err == nil {
			c.Replies++
		}
		if !errors.Is(err, ErrRejected) {
			return err
		}
		c.Replies = replyUses
	}
	if !m.Public && s.HasBot() {
		_, err = s.Post(ctx, c.Place, m)
	}
	return err
}

// sendWithRetries sends a message again until it arrives, is rejected, or the time is up or ctx ends.
func (s *Service) sendWithRetries(ctx context.Context, c *conversation, m Message, limit time.Duration) (arrived bool) {
	deadline := time.Now().Add(limit)
	for wait := time.Second; ; wait = min(2*wait, time.Minute) {
		err := s.senders[c.Platform].send(ctx, c, m)
		if err == nil {
			return true
		}
		if errors.Is(err, ErrRejected) || time.Now().After(deadline) {
			s.Log.Error("a chat message was not delivered", "job", c.Job, "account", c.Account, "public", m.Public, "error", err)
			return false
		}
		if !retry.Sleep(ctx, wait) {
			return false
		}
	}
}
