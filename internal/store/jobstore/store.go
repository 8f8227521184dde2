// Package jobstore keeps the history of jobs.
package jobstore

import (
	"context"

	"saltgate/internal/store"
	"saltgate/internal/store/commit"
	"saltgate/jobs"
)

// Store implements [jobs.Store].
type Store struct {
	db        *store.DB
	committer *commit.Committer
	kinds     kindCache
}

// New returns a store that reads and prunes in db, and makes its commits through committer.
func New(db *store.DB, committer *commit.Committer) *Store {
	return &Store{db: db, committer: committer}
}

// Commit implements [jobs.Store].
func (s *Store) Commit(ctx context.Context, b jobs.Batch) error {
	change := commit.Change{Events: b.Events, Places: b.Places}
	if !b.Empty() {
		change.Write = func(tx *store.Tx) error { return writer{tx}.saveBatch(b) }
	}
	return s.committer.Commit(ctx, change)
}

// Settle implements [jobs.Store].
func (s *Store) Settle(ctx context.Context) error { return s.committer.Settle(ctx) }
