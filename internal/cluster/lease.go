package cluster

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"saltgate/internal/base/retry"
)

const (
	pollInterval      = 250 * time.Millisecond
	heartbeatInterval = 500 * time.Millisecond
	// leaseTime is how long a member must see no heartbeat before it takes over. It goes by its
	// own clock, and only while it reaches both servers, so their restart replaces nobody.
	leaseTime = 5 * time.Second
)

// lease says who is the leader. The holder is empty if nobody is.
type lease struct {
	holder          string
	term, heartbeat int64
}

// Candidate is what a member does if it becomes the leader.
type Candidate struct {
	// MarkRestored is called first if the database has gone back in time. It keeps the open jobs from being sent again.
	MarkRestored func(context.Context) error
	// Lead does the leader's work until its context ends.
	Lead func(context.Context, Term) error
}

// Term is one member's time as the leader.
type Term struct {
	// Places says, by master, how far into its bus the last leader had committed.
	Places map[string]string
	// Serve takes the other members' work until its context ends, and returns when that is done.
	Serve func(context.Context) error
}

// Campaign waits until this member is the leader, and then calls Lead with a context that ends with
// ctx or with the term. It returns when Lead has, with [ErrReplaced] if another member has taken over.
// A member has one term at most.
func (m *Member) Campaign(ctx context.Context, candidate Candidate) error {
	term, places, won := m.awaitLease(ctx)
	if !won {
		return nil
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	own := &leadership{term: term, end: end, ended: ctx.Done()}
	m.leadership.Store(own)

	// The heartbeat and the relay outlast Lead, which commits until it returns.
	upkeepCtx, stopUpkeep := context.WithCancel(context.WithoutCancel(ctx))
	var upkeep sync.WaitGroup
	upkeep.Go(func() { m.sendHeartbeats(upkeepCtx, own) })
	m.keepTrying(ctx, "this gateway cannot begin its work as the leader yet", func() error {
		return m.handleRestore(ctx, term, candidate.MarkRestored)
	})
	var err error
	if ctx.Err() == nil {
		upkeep.Go(func() { (&relay{member: m}).run(upkeepCtx) })
		serve := func(ctx context.Context) error { return m.serve(ctx, term) }
		err = candidate.Lead(ctx, Term{Places: places, Serve: serve})
	}
	m.serving.Store(false)
	stopUpkeep()
	upkeep.Wait()

	if errors.Is(context.Cause(ctx), ErrReplaced) {
		return ErrReplaced
	}
	m.resign(context.WithoutCancel(ctx), term)
	return err
}

// awaitLease takes the lease once it is vacant or has expired. It gives up when ctx ends.
func (m *Member) awaitLease(ctx context.Context) (term int64, places map[string]string, won bool) {
	var last lease
	var outage retry.Outage
	lastChange := time.Now()
	for ctx.Err() == nil {
		current, err := m.readLease(ctx)
		connected := err == nil && m.Conn.Problem() == nil
		if !connected || current != last {
			last, lastChange = current, time.Now()
		}
		// Our own name is there if the answer to an earlier try was lost.
		vacant := current.holder == "" || current.holder == m.name
		if connected && (vacant || time.Since(lastChange) > leaseTime) {
			places, err := m.takeLease(ctx, current)
			if err == nil {
				m.Log.Info("this gateway is now the leader", "name", m.name, "term", current.term+1, "vacant", vacant)
				return current.term + 1, places, true
			}
			anotherWasFirst := errors.Is(err, sql.ErrNoRows)
			if !anotherWasFirst && ctx.Err() == nil && outage.Began(err) {
				m.Log.Warn("cannot become the leader", "error", err)
			}
		}
		retry.Sleep(ctx, pollInterval)
	}
	return 0, nil, false
}

func (m *Member) readLease(ctx context.Context) (l lease, err error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	err = m.DB.QueryRowContext(ctx, `SELECT holder, term, beat FROM cluster`).Scan(&l.holder, &l.term, &l.heartbeat)
	m.rememberLease(l, err)
	return l, err
}

// rememberLease takes the result of a query for the lease.
func (m *Member) rememberLease(l lease, err error) {
	if err == nil {
		m.lastLease.Store(&l)
		return
	}
	if errors.Is(err, context.Canceled) {
		return
	}
	if before := m.lastLease.Swap(nil); before != nil {
		m.Log.Warn("PostgreSQL does not answer", "error", err)
	}
}

func (m *Member) takeLease(ctx context.Context, from lease) (places map[string]string, err error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	const take = `UPDATE cluster SET holder = $1, term = term + 1 WHERE term = $2 AND beat = $3 RETURNING places`
	var text []byte
	if err := m.DB.QueryRowContext(ctx, take, m.name, from.term, from.heartbeat).Scan(&text); err != nil {
		return nil, err
	}
	m.rememberLease(lease{m.name, from.term + 1, from.heartbeat}, nil)
	if err := json.Unmarshal(text, &places); err != nil {
		return nil, fmt.Errorf("read the buses' places: %w", err)
	}
	return places, nil
}

// sendHeartbeats renews the lease until ctx ends, or another member has taken it.
func (m *Member) sendHeartbeats(ctx context.Context, own *leadership) {
	for ctx.Err() == nil {
		// Without NATS the heartbeat stands still, so that a member who reaches it takes over.
		step := 1
		if m.Conn.Problem() != nil {
			step = 0
		}
		sent := time.Now()
		l, err := m.heartbeat(ctx, own.term, step)
		if errors.Is(err, sql.ErrNoRows) {
			own.end(ErrReplaced)
			return
		}
		m.rememberLease(l, err)
		if err == nil && step > 0 {
			own.renewed.Store(&sent)
		}
		retry.Sleep(ctx, heartbeatInterval)
	}
}

func (m *Member) heartbeat(ctx context.Context, term int64, step int) (lease, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*queryTimeout) // it may wait for a large commit of our own
	defer cancel()
	l := lease{holder: m.name, term: term}
	err := m.DB.QueryRowContext(ctx, `UPDATE cluster SET beat = beat + $1 WHERE term = $2 RETURNING beat`, step, term).Scan(&l.heartbeat)
	return l, err
}

// resign lets the next leader begin at once. If it fails, that one waits out the lease.
func (m *Member) resign(ctx context.Context, term int64) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	if _, err := m.DB.ExecContext(ctx, `UPDATE cluster SET holder = '' WHERE term = $1`, term); err != nil {
		m.Log.Warn("cannot hand over to the next leader", "error", err)
	}
}

// Leader names the gateway that is the leader, as far as this one knows, or is empty.
func (m *Member) Leader() string {
	if l := m.lastLease.Load(); l != nil {
		return l.holder
	}
	return ""
}
