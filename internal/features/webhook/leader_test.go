package webhook_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"saltgate/internal/base/leader"
)

// doubtful is a leader that may have been replaced.
type doubtful struct {
	leader.Link
	sure atomic.Bool
}

func (*doubtful) Answer(string, func(context.Context, func(any) error) (any, error)) {}
func (*doubtful) Here() bool                                                         { return true }

func (d *doubtful) CheckLease(context.Context) error {
	if d.sure.Load() {
		return nil
	}
	return leader.ErrCutOff
}

func TestALeaderSendsOnlyWhileItsLeaseIsCertain(t *testing.T) {
	run(t, nil, func(w *world) {
		leader := new(doubtful)
		w.options.Leader = leader
		w.restart()
		w.commit(busEvents(1)...)
		want(w, "requests in doubt", len(w.after(time.Minute)), 0)
		leader.sure.Store(true)
		want(w, "requests afterwards", len(w.after(time.Minute)), 1)
	})
}
