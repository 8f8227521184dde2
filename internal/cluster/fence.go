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

// leaseCertainFor is how long after a heartbeat no other member can be the leader. What is sent at
// its end arrives within the lease, or else the receiver asks again.
const leaseCertainFor = leaseTime - wire.LateAfter

// ErrReplaced means that the database no longer has this gateway as the leader: another has taken
// over, or there was a setback. It is also a [leader.ErrNoLeader].
var ErrReplaced error = replacedError{}

type replacedError struct{}

func (replacedError) Error() string {
	return "another gateway has become the leader, or the database has gone back in time"
}
func (replacedError) Unwrap() error { return leader.ErrNoLeader }

// leadership is a member's one term. A leader that was frozen wakes to work that is no longer its
// own, so it checks this before all that it does outside its memory.
type leadership struct {
	term   int64
	holder string
	end    context.CancelCauseFunc
	ended  <-chan struct{}
	// position and heartbeat are the highest that the database is known to have had.
	position  atomic.Uint64
	heartbeat atomic.Int64
	// renewed is when the last heartbeat that counted was sent.
	renewed atomic.Pointer[time.Time]
}

// certain goes by both clocks, since the monotonic one stands still while a machine is suspended.
func (l *leadership) certain() bool {
	renewed := l.renewed.Load()
	return renewed != nil && time.Since(*renewed) < leaseCertainFor && time.Since(renewed.Round(0)) < leaseCertainFor
}

// reached raises the position. Commits and the relay call it.
func (l *leadership) reached(position uint64) {
	for known := l.position.Load(); known < position; known = l.position.Load() {
		l.position.CompareAndSwap(known, position)
	}
}

// check ends the term if the database has another. After a setback, another member may have the same number.
func (l *leadership) check(current lease) error {
	if current.term == l.term && (current.holder == l.holder || current.holder == "") {
		return nil
	}
	l.end(ErrReplaced)
	return ErrReplaced
}

// Fence is for [store.DB.WithFence], and guards the leader's writes that are not commits. It fails
// with [ErrReplaced] once another member has taken over. Writes take turns, so one that passes is
// over before the next leader's first.
func (m *Member) Fence(tx *store.Tx) error {
	own := m.leadership.Load()
	if own == nil { // one that has never been the leader writes only for its own clients
		return nil
	}
	var current lease
	if err := tx.NativeRow(`SELECT term, holder FROM cluster`, nil, &current.term, &current.holder); err != nil {
		return err
	}
	return own.check(current)
}

// CheckLease implements [leader.Link]. It asks the database only if the last heartbeat is too long ago.
func (m *Member) CheckLease(ctx context.Context) error {
	own := m.leadership.Load()
	if own == nil || own.certain() { // one that has never been the leader acts only for its own clients
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	defer context.AfterFunc(m.DBAvailable(), cancel)()
	var current lease
	if err := m.DB.QueryRowContext(ctx, `SELECT term, holder FROM cluster`).Scan(&current.term, &current.holder); err != nil {
		return fmt.Errorf("%w: PostgreSQL does not say whether it is still the leader: %w", leader.ErrCutOff, err)
	}
	return own.check(current)
}

// Stalled implements [leader.Link].
func (m *Member) Stalled() <-chan struct{} { return m.DBAvailable().Done() }
