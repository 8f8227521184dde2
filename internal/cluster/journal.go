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

	"saltgate/internal/base/leader"
	"saltgate/internal/store"
	"saltgate/internal/store/commit"
)

const (
	// commitTime bounds a statement that may have to wait for a large commit.
	commitTime = 30 * time.Second
	settleTime = 5 * time.Second
)

// journal is the leader's state of writing.
type journal struct {
	wake chan struct{} // holds a token while the outbox has news

	mu sync.Mutex // guards closed, and is held for a whole commit
	// closed means that the outcome of a commit was never learned, so no other may follow it.
	closed bool
}

// Begin implements [commit.Journal]. The commit fails with [ErrDeposed] unless this member is the
// leader, and with [leader.ErrUnknown] if its term ended before it learned whether the commit was made.
func (m *Member) Begin(ctx context.Context, change commit.Change) (commit.Entry, error) {
	sealed, err := m.sealEvents(change.Events)
	if err != nil {
		return commit.Entry{}, err
	}
	j, t := &m.journal, m.tenure.Load()
	j.mu.Lock()
	if t == nil || j.closed {
		j.mu.Unlock()
		return commit.Entry{}, ErrDeposed
	}
	id, entered := rand.Text(), false
	write := func(tx *store.Tx) error {
		err := enter(tx, t.term, id, change, sealed)
		entered = err == nil
		return err
	}
	finish := func(err error) error {
		defer j.mu.Unlock()
		if errors.Is(err, ErrDeposed) {
			t.depose(ErrDeposed)
		} else if err != nil && entered {
			err = m.outcome(ctx, t, id, err)
		}
		j.closed = errors.Is(err, leader.ErrUnknown)
		if err != nil {
			return err
		}
		select {
		case j.wake <- struct{}{}:
		default:
		}
		return nil
	}
	return commit.Entry{Write: write, Finish: finish}, nil
}

// enter is a commit's part of its transaction. The lock on the cluster's row keeps the next
// leader out until that has ended. The server ends it if this process is frozen meanwhile.
func enter(tx *store.Tx, term int64, id string, change commit.Change, sealed []byte) error {
	places := []byte("{}")
	if change.Places != nil {
		places, _ = json.Marshal(change.Places) // texts always encode
	}
	var position int64
	err := tx.NativeRow(`
		WITH ours AS (
			UPDATE cluster SET position = position + $1, last_commit = $2, places = (places::jsonb || $3::jsonb)::text
			WHERE term = $4 RETURNING position
		), queued AS (
			INSERT INTO outbox (last, count, sealed) SELECT position, $1, $5 FROM ours WHERE $1 > 0
		)
		SELECT position FROM ours`,
		[]any{int64(len(change.Events)), id, string(places), term, sealed}, &position)
	if errors.Is(err, sql.ErrNoRows) {
		return ErrDeposed
	}
	return err
}

// outcome returns nil for a commit that failed and yet has taken effect, as when only its answer was
// lost. It waits for the database, because to try again would double the events if so.
func (m *Member) outcome(ctx context.Context, t *tenure, id string, failure error) error {
	for {
		var last string
		var term int64
		query, cancel := context.WithTimeout(context.WithoutCancel(ctx), queryTime)
		err := m.DB.QueryRowContext(query, `SELECT last_commit, term FROM cluster FOR UPDATE`).Scan(&last, &term)
		switch cancel(); {
		case err != nil:
		case last == id:
			return nil
		case term == t.term:
			return failure
		default: // the next leader's commits have covered the trace
			t.depose(ErrDeposed)
		}
		select {
		case <-t.over:
			return fmt.Errorf("%w: its term ended in a commit: %s", leader.ErrUnknown, failure.Error())
		case <-time.After(beatEvery):
		}
	}
}

// Settle implements [commit.Journal].
func (m *Member) Settle(ctx context.Context) error {
	wait, cancel := context.WithTimeout(ctx, leaseTime+settleTime)
	defer cancel()
	var position uint64
	err := m.DB.QueryRowContext(wait, `SELECT position FROM cluster`).Scan(&position)
	if err == nil {
		err = m.Events.Reach(wait, position)
	}
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("%w: this one lacks the newest events: %w", leader.ErrNoLeader, err)
	}
	return err
}
