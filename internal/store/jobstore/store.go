// Package jobstore keeps the history of jobs.
package jobstore

import "saltgate/internal/store"

// Store implements [jobs.Store].
type Store struct {
	db    *store.DB
	kinds kindCache
}

// New returns the store in a database.
func New(db *store.DB) *Store { return &Store{db: db} }
