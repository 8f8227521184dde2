package jobs

import (
	"context"
	"time"

	"saltgate/internal/base/waitqueue"
)

const (
	// callerReads is fewer than the store's connections, so that the loop always finds one.
	callerReads = 6
	// callerScans leaves some of those to the reads of single jobs.
	callerScans  = 3
	readQueue    = 4096
	scanQueue    = 256
	readPatience = 10 * time.Second
)

type aheadKey struct{}

// ahead marks reads that take no turn: the loop's, and those that report what has just been done.
func ahead(ctx context.Context) context.Context { return context.WithValue(ctx, aheadKey{}, true) }

// sharedStore times commits, and makes callers' reads take turns. Those fail with
// [waitqueue.ErrBusy] when too many wait.
type sharedStore struct {
	Store
	meters *meters
	reads  *waitqueue.Queue
}

func (s sharedStore) Commit(ctx context.Context, b Batch) error {
	began := time.Now()
	err := s.Store.Commit(ctx, b)
	if s.meters.commits.Observe(time.Since(began).Seconds()); err != nil {
		s.meters.commitFailures.Inc()
	}
	return err
}

func (s sharedStore) Read(ctx context.Context, read func(Reader) error) error {
	if ctx.Value(aheadKey{}) == nil {
		if err := s.reads.Enter(ctx); err != nil {
			return err
		}
		defer s.reads.Leave()
	}
	return s.Store.Read(ctx, read)
}
