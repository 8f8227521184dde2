// Package leader takes work to the gateway that leads. Of the gateways of a cluster, one at a time
// owns all open jobs; the others read the store and the events, and hand it whatever changes them.
package leader

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	// patience outlasts a change of leader.
	patience = 20 * time.Second
	// cutOffPatience outlasts a reconnect. After that a client does better on another gateway.
	cutOffPatience = 2 * time.Second
	retryPause     = 100 * time.Millisecond
)

// The ways in which work can fail on its way.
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
	// Here reports whether this gateway leads.
	Here() bool
	// Ask tries once. Beside the work's own error, it fails with [ErrNoLeader] or [ErrUnknown].
	Ask(ctx context.Context, op string, arguments, result any) error
	// Answer says how to serve an op while this gateway leads.
	Answer(op string, serve func(ctx context.Context, read func(arguments any) error) (result any, err error))
	// CheckLease is for the leader, before it tells the outside anything. It fails with [ErrNoLeader]
	// if another has taken its place, and with [ErrCutOff] if it cannot find out.
	CheckLease(ctx context.Context) error
	// Stalled returns a channel that is closed when the database is found not to answer. A commit may then wait for it.
	Stalled() <-chan struct{}
}

// CheckLease is [Link.CheckLease], also for a gateway that stands alone.
func CheckLease(ctx context.Context, link Link) error {
	if link == nil {
		return nil
	}
	return link.CheckLease(ctx)
}

// Work is something that only the leader can do.
type Work[Arguments, Result any] func(context.Context, Arguments) (Result, error)

// AtMostOnce returns work that is done on the leader, at most once. link is nil for a gateway that stands alone.
func AtMostOnce[Arguments, Result any](link Link, op string, work Work[Arguments, Result]) Work[Arguments, Result] {
	return route(link, op, work, false)
}

// Idempotent is [AtMostOnce] for work that does no harm twice, and so is asked for again if no answer comes.
func Idempotent[Arguments, Result any](link Link, op string, work Work[Arguments, Result]) Work[Arguments, Result] {
	return route(link, op, work, true)
}

func route[Arguments, Result any](link Link, op string, work Work[Arguments, Result], again bool) Work[Arguments, Result] {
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
		var doubt error
		for began := time.Now(); ; {
			if link.Here() {
				result, err = work(ctx, arguments)
				return result, doubted(err, doubt)
			}
			switch err = link.Ask(ctx, op, arguments, &result); {
			case errors.Is(err, ErrUnknown) && again:
				doubt = err
			case !errors.Is(err, ErrNoLeader):
				return result, doubted(err, doubt)
			}
			if doubt != nil {
				err = doubt
			}
			if waited := time.Since(began); waited > patience || waited > cutOffPatience && errors.Is(err, ErrCutOff) {
				return result, err
			}
			select {
			case <-ctx.Done():
				return result, fmt.Errorf("%w: %w", err, ctx.Err())
			case <-time.After(retryPause):
			}
		}
	}
}

// doubted keeps the failure of a later try from saying that nothing was done, when an earlier one may have done it.
func doubted(err, doubt error) error {
	if err == nil || doubt == nil {
		return err
	}
	return fmt.Errorf("%w; the next try failed too: %s", doubt, err.Error())
}
