// Package waitqueue shares a few places among many callers, with a queue that is bounded in
// length and in time, so that overload is refused and does not pile up.
package waitqueue

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

// ErrBusy means that the queue was full, or that no place came free in time.
var ErrBusy = errors.New("too many requests are waiting")

// Queue serves its callers in the order in which they came. It is safe for concurrent use.
type Queue struct {
	places  chan struct{} // holds a value for each that is taken
	length  int
	timeout time.Duration
	waiting atomic.Int64
}

// New returns a queue in which length callers can wait for one of the places, each for up to timeout.
func New(places, length int, timeout time.Duration) *Queue {
	return &Queue{places: make(chan struct{}, places), length: length, timeout: timeout}
}

// Enter takes a place, which the caller must [Queue.Leave]. It fails with [ErrBusy] or the context's error.
func (q *Queue) Enter(ctx context.Context) error {
	select {
	case q.places <- struct{}{}:
		return nil
	default:
	}
	defer q.waiting.Add(-1)
	if q.waiting.Add(1) > int64(q.length) {
		return ErrBusy
	}
	timer := time.NewTimer(q.timeout)
	defer timer.Stop()
	select {
	case q.places <- struct{}{}:
		return nil
	case <-timer.C:
		return ErrBusy
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Leave frees a place.
func (q *Queue) Leave() { <-q.places }

// Waiting counts the callers in the queue.
func (q *Queue) Waiting() int { return min(int(q.waiting.Load()), q.length) }
