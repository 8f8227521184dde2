package chat_test

import (
	"context"
	"testing"
	"time"

	"saltgate/internal/base/leader"
)

// replaced is a leader that has yet to learn that another has taken its place.
type replaced struct{ leader.Link }

func (replaced) Answer(string, func(context.Context, func(any) error) (any, error)) {}
func (replaced) Here() bool                                                         { return true }
func (replaced) CheckLease(context.Context) error                                   { return leader.ErrNoLeader }

func TestALeaderThatWasReplacedPostsNothing(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.stop()
		w.options.Leader, w.jobTime = replaced{}, time.Minute
		w.start()
		w.ask(request("public", apply))
		if sent := w.settle(); len(w.jobs) != 1 || len(sent) > 0 {
			t.Errorf("for %d jobs it sent: %s", len(w.jobs), ways(sent))
		}
	})
}
