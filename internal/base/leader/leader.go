// Package leader takes work to the leader. Of the gateways of a cluster, one at a time is the leader,
// and owns all open jobs; the others read the store and the events, and hand it whatever changes them.
package leader

import (
	"context"
	"errors"
	"fmt"
	"time"

	"saltgate/internal/base/retry"
)

const (
	// waitForLeader outlasts a change of leader.
	waitForLeader = 20 * time.Second
	// waitWhenCutOff outlasts a reconnect. After that a client does better on another gateway.
	waitWhenCutOff = 2 * time.Second
	retryPause     = 100 * time.Millisecond
)

// The ways in which work can fail on its way. Gateways recognize these errors by their texts,
// so rewording one changes the cluster's protocol.
var (
	ErrNoLeader = errors.New("no gateway that leads can be reached")
	// ErrCutOff is the ErrNoLeader of a gateway that has lost its own connections.
	ErrCutOff = fmt.Errorf("%w from this one", ErrNoLeader)
	// ErrUnknown means that the work was handed over and no answer came.
	ErrUnknown = errors.New("the gateway that leads did not answer")
)

// Link joins a gateway to the leader. Arguments and results are structs, of which the exported
// fields travel. Of an error, the text travels, and what [errors.Is] finds of the well-known ones.
type Link interface {
	// Here reports whether this gateway is the leader.
	Here() bool
	// Ask tries once. Beside the work's own error, it fails with [ErrNoLeader] or [ErrUnknown].
	Ask(ctx context.Context, op string, arguments, result any) error
	// Answer says how to serve an op while this gateway is the leader.
	Answer(op string, serve func(ctx context.Context, read func(arguments any) error) (result any, err error))
	// CheckLease is for the leader, before it tells the outside anything. It fails with [ErrNoLeader]
	// if another has taken its place, and with [ErrCutOff] if it cannot find out.
	CheckLease(ctx context.Context) error
	// Stalled returns a channel that is closed when the database is found not to answer.
	// A commit may then wait for it.
	Stalled() <-chan struct{}
}

// CheckLease is [Link.CheckLease], also for the nil link of a gateway outside a cluster.
func CheckLease(ctx context.Context, link Link) error {
	if link == nil {
		return nil
	}
	return link.CheckLease(ctx)
}

// Work is something that only the leader can do.
type Work[Arguments, Result any] func(context.Context, Arguments) (Result, error)

// AtMostOnce returns work that is done on the leader, at most once.
// link is nil outside a cluster.
func AtMostOnce[Arguments, Result any](link Link, op string, work Work[Arguments, Result]) Work[Arguments, Result] {
	return route(link, op, work, false)
}

// Idempotent is [AtMostOnce] for work that does no harm twice, and so is asked for again if no answer comes.
func Idempotent[Arguments, Result any](link Link, op string, work Work[Arguments, Result]) Work[Arguments, Result] {
	return route(link, op, work, true)
}

func route[Arguments, Result any](link Link, op string, work Work[Arguments, Result], idempotent bool) Work[Arguments, Result] {
	if link == nil {
		return work
	}
	link.Answer(op, func(ctx context.Context, read func(any) error) (any, error) {
		var arguments Arguments
		if err := read(&arguments); err != nil {
			return nil, err
		}
		return work(ctx, arguments)
	})
	return func(ctx context.Context, arguments Arguments) (result Result, err error) {
		var unanswered error // of an earlier try, which may have done the work
		began := time.Now()
		for {
			if link.Here() {
				result, err = work(ctx, arguments)
				return result, afterUnanswered(err, unanswered)
			}
			err = link.Ask(ctx, op, arguments, &result)
			switch {
			case errors.Is(err, ErrUnknown) && idempotent:
				unanswered = err
			case !errors.Is(err, ErrNoLeader):
				return result, afterUnanswered(err, unanswered)
			}
			if unanswered != nil {
				err = unanswered
			}
			if waited := time.Since(began); waited > waitForLeader || waited > waitWhenCutOff && errors.Is(err, ErrCutOff) {
				return result, err
			}
			if !retry.Sleep(ctx, retryPause) {
				return result, fmt.Errorf("%w: %w", err, ctx.Err())
			}
		}
	}
}

// afterUnanswered keeps the failure of a later try from saying that nothing was done, when an earlier one may have done it.
func afterUnanswered(err, unanswered error) error {
	if err == nil || unanswered == nil {
		return err
	}
	return fmt.Errorf("%w; the next try failed too: %s", unanswered, err.Error())
}
