package cluster

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"saltgate/internal/base/leader"
	"saltgate/internal/cluster/wire"
)

// sureFor is how long after a beat the lead is certain. What is sent at its end arrives within the
// lease, or else the receiver asks again.
const sureFor = leaseTime - wire.LateAfter

// ErrDeposed means that another gateway has taken the lead from this one. It is also a [leader.ErrNoLeader].
var ErrDeposed error = deposedError{}

type deposedError struct{}

func (deposedError) Error() string { return "another gateway has taken the lead" }
func (deposedError) Unwrap() error { return leader.ErrNoLeader }

// tenure is a member's one term. A leader that was frozen wakes to work that is no longer its own,
// so all that it does outside its memory goes by this first.
type tenure struct {
	term   int64
	depose context.CancelCauseFunc
	over   <-chan struct{} // closed when the term is ending
	// renewed is when the last beat that counted was sent.
	renewed atomic.Pointer[time.Time]
}

// sure goes by both clocks, since the monotonic one stands still while a machine is suspended.
func (t *tenure) sure() bool {
	renewed := t.renewed.Load()
	return renewed != nil && time.Since(*renewed) < sureFor && time.Since(renewed.Round(0)) < sureFor
}

// check ends the term if the database has another.
func (t *tenure) check(row *sql.Row) error {
	var term int64
	if err := row.Scan(&term); err != nil || term == t.term {
		return err
	}
	t.depose(ErrDeposed)
	return ErrDeposed
}

// fence rides on the leader's writes that are no commits. They take turns with the next leader's,
// so one that passes is over before that one's first.
func (t *tenure) fence(ctx context.Context, tx *sql.Tx) error {
	return t.check(tx.QueryRowContext(ctx, `SELECT term FROM cluster`))
}

// CheckLease implements [leader.Link]. It asks the database only if the last beat is too long ago.
func (m *Member) CheckLease(ctx context.Context) error {
	t := m.tenure.Load()
	if t == nil || t.sure() { // one that has never led acts only for its own clients
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, queryTime)
	defer cancel()
	defer context.AfterFunc(m.Answering(), cancel)()
	err := t.check(m.DB.QueryRowContext(ctx, `SELECT term FROM cluster`))
	if err != nil && !errors.Is(err, ErrDeposed) {
		return fmt.Errorf("%w: PostgreSQL does not say whether it still leads: %w", leader.ErrCutOff, err)
	}
	return err
}

// Stalled implements [leader.Link].
func (m *Member) Stalled() <-chan struct{} { return m.Answering().Done() }
