package loop

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

type idleOwner struct{}

func (idleOwner) Start() error       { return nil }
func (idleOwner) Tick(time.Time)     {}
func (idleOwner) Commit(bool) error  { return nil }
func (idleOwner) MasterIsBusy() bool { return false }

func TestALoopIsStuckOnlyWhileOneTurnLastsTooLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New(nil)
		after := func(wait time.Duration, want error, when string) {
			time.Sleep(wait)
			if err := l.Problem(); !errors.Is(err, want) {
				t.Errorf("%s: got %v, want %v", when, err, want)
			}
		}
		after(time.Minute, nil, "before it runs, as on a follower")
		ctx, stop := context.WithCancel(t.Context())
		go func() { _ = l.Run(ctx, idleOwner{}) }()
		after(time.Minute, nil, "idle")

		release := make(chan struct{})
		l.Post(func() { <-release })
		after(stuckAfter-time.Second, nil, "in a slow task")
		after(2*time.Second, ErrStuck, "in a task that does not end")
		close(release)
		after(time.Millisecond, nil, "after that task")
		stop()
		after(time.Minute, nil, "stopped")
	})
}
