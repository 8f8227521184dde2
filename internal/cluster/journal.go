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

// settleTimeout is how long the log may take to catch up, beyond a change of leader.
const settleTimeout = 5 * time.Second

// journal is the leader's state of writing.
type journal struct {
	wake chan struct{} // tells the relay that the outbox has new rows

	mu sync.Mutex // guards the rest, and is held for a whole commit
	// last is the id of the commit that the next one follows.
	last string
	// closed means that the outcome of a commit was never learned, so no other may follow it.
	closed bool
}

func (j *journal) continueFrom(commit string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.last = commit
}

// Begin implements [commit.Journal]. The commit fails with [ErrReplaced] unless this member is the leader
// and the database has all its commits. It fails with [leader.ErrUnknown] if the term ended before the
// member learned whether the commit was made.
func (m *Member) Begin(ctx context.Context, change commit.Change) (commit.Entry, error) {
	sealed, err := sealEvents(m.Key, change.Events)
	if err != nil {
		return commit.Entry{}, err
	}
	j, own := &m.journal, m.leadership.Load()
	j.mu.Lock()
	if own == nil || j.closed {
		j.mu.Unlock()
		return commit.Entry{}, ErrReplaced
	}
	id, recorded := rand.Text(), false
	var position uint64
	write := func(tx *store.Tx) (err error) {
		position, err = recordCommit(tx, own, j.last, id, change, sealed)
		recorded = err == nil
		return err
	}
	finish := func(err error) error {
		defer j.mu.Unlock()
		if errors.Is(err, ErrReplaced) {
			own.end(ErrReplaced)
		} else if err != nil && recorded {
			err = m.findOutcome(ctx, own, id, err)
		}
		j.closed = errors.Is(err, leader.ErrUnknown)
		if err != nil {
			return err
		}
		j.last = id
		own.reached(position)
		select {
		case j.wake <- struct{}{}:
		default:
		}
		return nil
	}
	return commit.Entry{Write: write, Finish: finish}, nil
}

// recordCommit checks that the cluster's row is as the leader left it, and puts the events into the outbox. The lock on
// the row keeps the next leader out until the transaction has ended. The server ends it if this process is frozen meanwhile.
func recordCommit(tx *store.Tx, own *leadership, previous, id string, change commit.Change, sealed []byte) (position uint64, err error) {
	places := []byte("{}")
	if change.Places != nil {
		places, _ = json.Marshal(change.Places) // texts always encode
	}
	err = tx.NativeRow(`
		WITH ours AS (
			UPDATE cluster SET position = position + $1, last_commit = $2, places = (places::jsonb || $3::jsonb)::text
			WHERE term = $4 AND holder = $6 AND last_commit = $7 AND position >= $8 AND beat >= $9 RETURNING position
		), queued AS (
			INSERT INTO outbox (last, count, sealed) SELECT position, $1, $5 FROM ours WHERE $1 > 0
		)
		SELECT position FROM ours`,
		[]any{int64(len(change.Events)), id, string(places), own.term, sealed, own.holder, previous, own.position.Load(), own.heartbeat.Load()},
		&position)
	if errors.Is(err, sql.ErrNoRows) {
		return 0, ErrReplaced
	}
	return position, err
}

// findOutcome returns nil for a commit that failed and yet has taken effect, as when only its answer
// was lost. It waits for the database, because to try again would double the events if so.
func (m *Member) findOutcome(ctx context.Context, own *leadership, id string, failure error) error {
	ctx = context.WithoutCancel(ctx)
	for {
		last, term, err := m.lastCommit(ctx)
		switch {
		case err != nil:
		case last == id:
			return nil
		case term == own.term:
			return failure
		default: // the next leader's commits may have overwritten our id
			own.end(ErrReplaced)
		}
		select {
		case <-own.ended:
			return fmt.Errorf("%w: its term ended in a commit: %s", leader.ErrUnknown, failure.Error())
		case <-time.After(pollInterval):
		}
	}
}

// lastCommit waits for a commit that is still in progress.
func (m *Member) lastCommit(ctx context.Context) (id string, term int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	err = m.DB.QueryRowContext(ctx, `SELECT last_commit, term FROM cluster FOR UPDATE`).Scan(&id, &term)
	return id, term, err
}

// Settle implements [commit.Journal].
func (m *Member) Settle(ctx context.Context) error {
	wait, cancel := context.WithTimeout(ctx, leaseTime+settleTimeout)
	defer cancel()
	var position uint64
	err := m.DB.QueryRowContext(wait, `SELECT position FROM cluster`).Scan(&position)
	if own := m.leadership.Load(); own != nil { // the database may have lost a commit
		position = max(position, own.position.Load())
	}
	if err == nil {
		err = m.Events.Reach(wait, position)
	}
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("%w: this one lacks the newest events: %w", leader.ErrNoLeader, err)
	}
	return err
}
