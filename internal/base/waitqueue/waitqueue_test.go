package waitqueue_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"saltgate/internal/base/waitqueue"
)

func TestTheQueueIsBoundedInLengthAndInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queue, began := waitqueue.New(1, 3, time.Minute), time.Now()
		enter := func(ctx context.Context) <-chan error {
			done := make(chan error, 1)
			go func() { done <- queue.Enter(ctx) }()
			synctest.Wait()
			return done
		}
		want := func(who string, done <-chan error, wanted error, after time.Duration) {
			t.Helper()
			if err := <-done; !errors.Is(err, wanted) || time.Since(began) != after {
				t.Errorf("%s got %v after %v, want %v after %v", who, err, time.Since(began), wanted, after)
			}
		}
		leaving, leave := context.WithCancel(t.Context())
		want("the first", enter(t.Context()), nil, 0)
		second, third, fourth := enter(t.Context()), enter(leaving), enter(t.Context())
		want("one too many", enter(t.Context()), waitqueue.ErrBusy, 0)
		leave()
		want("one who left", third, context.Canceled, 0)
		queue.Leave()
		want("the next in line", second, nil, 0)
		want("the last in line", fourth, waitqueue.ErrBusy, time.Minute)
		if queue.Waiting() != 0 {
			t.Errorf("%d are still counted as waiting", queue.Waiting())
		}
	})
}
