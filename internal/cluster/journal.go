package cluster

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"saltgate/events"
	"saltgate/internal/lead"
)

const (
	// commitTime bounds a commit that holds only events.
	commitTime = 30 * time.Second
	settleTime = 5 * time.Second
)

// journal is the leader's state of writing.
type journal struct {
	wake chan struct{} // holds a token while the outbox has news

	mu     sync.Mutex // guards the rest, and is held for a whole commit
	term   int64      // 0 until this member leads
	depose context.CancelCauseFunc
	over   <-chan struct{} // closed when the term is ending
}

func (j *journal) begin(term int64, depose context.CancelCauseFunc, over <-chan struct{}) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.term, j.depose, j.over = term, depose, over
}

// Commit implements [events.Journal]. It fails with [ErrDeposed] unless this member leads.
func (m *Member) Commit(ctx context.Context, change events.Change) error {
	sealed, err := m.sealEvents(change.Events)
	if err != nil {
		return err
	}
	j := &m.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.term == 0 {
		return ErrDeposed
	}
	id, entered := rand.Text(), false
	enter := func(ctx context.Context, tx *sql.Tx) error {
		err := m.enter(ctx, tx, id, change, sealed)
		entered = err == nil
		return err
	}
	if change.Write != nil {
		err = change.Write(m.Ride(ctx, enter))
	}
	if err == nil && !entered && len(change.Events) > 0 {
		err = m.transact(ctx, enter)
	}
	switch {
	case errors.Is(err, ErrDeposed):
		j.depose(ErrDeposed)
		return err
	case err != nil && (!entered || !m.committed(ctx, id)):
		return err
	}
	select {
	case j.wake <- struct{}{}:
	default:
	}
	return nil
}

// enter is a commit's part of its transaction. The lock on the cluster's row keeps the next
// leader out until that has ended. The server ends it if this process is frozen meanwhile.
func (m *Member) enter(ctx context.Context, tx *sql.Tx, id string, change events.Change, sealed []byte) error {
	places := []byte("{}")
	if change.Places != nil {
		places, _ = json.Marshal(change.Places) // texts always encode
	}
	var position int64
	err := tx.QueryRowContext(ctx, `
		WITH ours AS (
			UPDATE cluster SET position = position + $1, last_commit = $2, places = (places::jsonb || $3::jsonb)::text WHERE term = $4 RETURNING position
		), queued AS (
			INSERT INTO outbox (last, count, sealed) SELECT position, $1, $5 FROM ours WHERE $1 > 0
		)
		SELECT position FROM ours`,
		int64(len(change.Events)), id, string(places), m.journal.term, sealed).Scan(&position)
	if errors.Is(err, sql.ErrNoRows) {
		return ErrDeposed
	}
	return err
}

func (m *Member) transact(ctx context.Context, work func(context.Context, *sql.Tx) error) error {
	ctx, cancel := context.WithTimeout(ctx, commitTime)
	defer cancel()
	tx, err := m.DB.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := work(ctx, tx); err != nil {
		_ = tx.Rollback() // the first error says more
		return err
	}
	return tx.Commit()
}

// committed finds out whether a commit that failed has taken effect, as when only its answer was
// lost. It waits for the database, because to try again would double the events if so. If the
// term ends first, nothing more is written in it.
func (m *Member) committed(ctx context.Context, id string) bool {
	for j := &m.journal; ; {
		var last string
		query, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*queryTime)
		err := m.DB.QueryRowContext(query, `SELECT last_commit FROM cluster FOR UPDATE`).Scan(&last)
		if cancel(); err == nil {
			return last == id
		}
		select {
		case <-j.over:
			j.term = 0
			return false
		case <-time.After(beatEvery):
		}
	}
}

// Settle implements [events.Journal].
func (m *Member) Settle(ctx context.Context) error {
	wait, cancel := context.WithTimeout(ctx, leaseTime+settleTime)
	defer cancel()
	var position uint64
	err := m.DB.QueryRowContext(wait, `SELECT position FROM cluster`).Scan(&position)
	if err == nil {
		err = m.Events.Reach(wait, position)
	}
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("%w: this one lacks the newest events: %w", lead.ErrNoLeader, err)
	}
	return err
}
