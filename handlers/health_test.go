package handlers_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"saltgate/jobs"
)

// slowStore takes its time over each commit.
type slowStore struct {
	jobs.Store
	delay *atomic.Int64 // a time.Duration
}

func (s slowStore) Commit(ctx context.Context, b jobs.Batch) error {
	time.Sleep(time.Duration(s.delay.Load()))
	return s.Store.Commit(ctx, b)
}

func TestAGatewayWhoseJobsAreStuckIsNotReady(t *testing.T) {
	run(t, func(f *fixture) {
		f.commitDelay.Store(int64(time.Minute))
		f.master.bus.Disconnected("a gap is something to commit")
		f.master.bus.Connected()
		time.Sleep(15 * time.Second)
		f.contains(f.do("GET /readyz", "").want(503).Str("problem"), "stuck")
		f.do("GET /healthz", "").want(200)

		f.commitDelay.Store(0)
		time.Sleep(time.Minute)
		f.do("GET /readyz", "").want(200)
	})
}
