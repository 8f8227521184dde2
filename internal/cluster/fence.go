package cluster

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"saltgate/internal/base/leader"
	"saltgate/internal/cluster/wire"
	"saltgate/internal/store"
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
func (t *tenure) check(current int64) error {
	if current == t.term {
		return nil
	}
	t.depose(ErrDeposed)
	return ErrDeposed
}

// Fence is for [store.DB.WithFence], and guards the leader's writes that are no commits. It fails
// with [ErrDeposed] once another member has replaced this one. Writes take turns, so one that
// passes is over before the next leader's first.
func (m *Member) Fence(tx *store.Tx) error {
	t := m.tenure.Load()
	if t == nil { // one that has never been the leader writes only for its own clients
		return nil
	}
	var current int64
	if err := tx.NativeRow(`SELECT term FROM cluster`, nil, &current); err != nil {
		return err
	}
	return t.check(current)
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
	var current int64
	if err := m.DB.QueryRowContext(ctx, `SELECT term FROM cluster`).Scan(&current); err != nil {
		return fmt.Errorf("%w: PostgreSQL does not say whether it still leads: %w", leader.ErrCutOff, err)
	}
	return t.check(current)
}

// Stalled implements [leader.Link].
func (m *Member) Stalled() <-chan struct{} { return m.Answering().Done() }
