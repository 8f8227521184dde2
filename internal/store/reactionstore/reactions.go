// Package reactionstore keeps the reactor's reactions.
package reactionstore

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"saltgate/events"
	"saltgate/internal/features/reactor"
	"saltgate/internal/store"
	"saltgate/internal/store/commit"
)

// pruneStep keeps each transaction short, since jobs wait for the writer meanwhile.
const pruneStep = 50

// Store implements [reactor.Store].
type Store struct {
	db        *store.DB
	committer *commit.Committer
}

// New returns a store that works in db, and makes the commits that have events through committer.
func New(db *store.DB, committer *commit.Committer) *Store {
	return &Store{db: db, committer: committer}
}

// CommitReactions implements [reactor.Store].
func (s *Store) CommitReactions(ctx context.Context, records []reactor.Record, news []events.Event) error {
	write := func(t *store.Tx) error { return save(t, records) }
	if len(news) == 0 {
		// A request waits for this one. It must fail at once in an outage, which a cluster's commit may wait out.
		return s.db.Write(ctx, write)
	}
	return s.committer.Commit(ctx, commit.Change{Write: write, Events: news})
}

func save(t *store.Tx, records []reactor.Record) error {
	for _, r := range records {
		text, err := json.Marshal(r)
		if err != nil {
			return err
		}
		ended := store.MicrosOrNull(r.EndedAt)
		if err := t.Queue(`INSERT INTO reactions (id, trace, cause, status, created_at, ended_at, record) VALUES (?, ?, ?, ?, ?, ?, ?)
				ON CONFLICT (id) DO UPDATE SET trace = excluded.trace, cause = excluded.cause, status = excluded.status,
				ended_at = excluded.ended_at, record = excluded.record`,
			r.ID, store.OrNull(r.Trace), store.OrNull(r.Cause), string(r.Status), r.CreatedAt.UnixMicro(), ended, string(text)); err != nil {
			return err
		}
	}
	return nil
}

// DeleteReaction implements [reactor.Store].
func (s *Store) DeleteReaction(ctx context.Context, id string) error {
	return s.db.Exec(ctx, `DELETE FROM reactions WHERE id = ?`, id)
}

// Reactions implements [reactor.Store].
func (s *Store) Reactions(ctx context.Context, q reactor.Query) (records []reactor.Record, err error) {
	var where store.Conditions
	where.Add(q.ID != "", "id = ?", q.ID)
	where.Add(q.Trace != "", "clipped(trace) = clipped(?)", q.Trace)
	where.Add(q.Cause != "", "clipped(cause) = clipped(?)", q.Cause)
	where.Add(q.Status != "", "status = ?", q.Status)
	where.Add(q.Open, "ended_at IS NULL")
	where.Add(!q.Since.IsZero(), "created_at >= ?", q.Since.UnixMicro())
	where.Add(q.Before > 0, "position < ?", q.Before)
	err = s.db.Read(ctx, func(t *store.Tx) error {
		return t.Each(`SELECT position, record FROM reactions WHERE true`+where.Text+` ORDER BY position DESC LIMIT ?`,
			append(where.Args, store.OrAll(q.Limit)), func(rows *sql.Rows) error {
				var r reactor.Record
				var text []byte
				if err := rows.Scan(&r.Position, &text); err != nil {
					return err
				}
				if err := json.Unmarshal(text, &r); err != nil {
					return err
				}
				records = append(records, r)
				return nil
			})
	})
	return records, err
}

// PruneReactions implements [reactor.Store]. It works in steps, so that other writes get their turn.
func (s *Store) PruneReactions(ctx context.Context, before time.Time, keep int) error {
	var surplus int64
	err := s.db.Read(ctx, func(t *store.Tx) error {
		_, err := t.Row(`SELECT position FROM reactions ORDER BY position DESC LIMIT 1 OFFSET ?`, []any{keep}, &surplus)
		return err
	})
	if err != nil {
		return err
	}
	return s.db.DeleteInSteps(ctx, pruneStep, `DELETE FROM reactions WHERE position IN (
		SELECT position FROM reactions WHERE ended_at < ? OR position <= ? AND ended_at IS NOT NULL LIMIT ?)`,
		before.UnixMicro(), surplus, pruneStep)
}
