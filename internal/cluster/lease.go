package cluster

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"saltgate/events"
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

// takenLease is a lease with what the last leader has left.
type takenLease struct {
	lease
	places     map[string]string
	lastCommit string
}

// Candidate is what a member does if it becomes the leader.
type Candidate struct {
	// MarkRestored is called first if the database may have gone back in time. It keeps the open jobs
	// from being sent again, and commits the events with that.
	MarkRestored func(context.Context, ...events.Event) error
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
// ctx or with the term. It returns when Lead has, with [ErrReplaced] if the term was taken from it.
// A member has one term at most.
func (m *Member) Campaign(ctx context.Context, candidate Candidate) error {
	taken, won := m.awaitLease(ctx)
	if !won {
		return nil
	}
	var reporting sync.WaitGroup
	defer reporting.Wait()
	termCtx, own := m.beginTerm(ctx, taken)
	defer own.end(nil)
	reporting.Go(func() {
		<-own.ended
		if errors.Is(context.Cause(termCtx), ErrReplaced) { // a member that has taken over has a later term
			m.reportSetback(ctx, lease{term: own.term + 1, heartbeat: own.heartbeat.Load()})
		}
	})

	// The heartbeat and the relay outlast Lead, which commits until it returns.
	upkeepCtx, stopUpkeep := context.WithCancel(context.WithoutCancel(ctx))
	var upkeep sync.WaitGroup
	upkeep.Go(func() { m.sendHeartbeats(upkeepCtx, own) })
	m.keepTrying(termCtx, "this gateway cannot begin its work as the leader yet", func() error {
		return m.admitSetback(termCtx, own, candidate.MarkRestored)
	})
	var err error
	if termCtx.Err() == nil {
		upkeep.Go(func() { (&relay{member: m, own: own}).run(upkeepCtx) })
		serve := func(ctx context.Context) error { return m.serve(ctx, own.term) }
		err = candidate.Lead(termCtx, Term{Places: taken.places, Serve: serve})
	}
	m.serving.Store(false)
	stopUpkeep()
	upkeep.Wait()

	if errors.Is(context.Cause(termCtx), ErrReplaced) {
		return ErrReplaced
	}
	m.resign(context.WithoutCancel(ctx), own.term)
	return err
}

// beginTerm returns a context that ends with the term.
func (m *Member) beginTerm(ctx context.Context, taken takenLease) (context.Context, *leadership) {
	ctx, end := context.WithCancelCause(ctx)
	own := &leadership{term: taken.term, holder: taken.holder, end: end, ended: ctx.Done()}
	own.heartbeat.Store(taken.heartbeat)
	m.journal.continueFrom(taken.lastCommit)
	m.leadership.Store(own)
	return ctx, own
}

// awaitLease takes the lease once it is vacant or has expired. It gives up when ctx ends.
func (m *Member) awaitLease(ctx context.Context) (taken takenLease, won bool) {
	var last, lastRead lease // last is zero after a failed read
	var outage retry.Outage
	lastChange := time.Now()
	for ctx.Err() == nil {
		current, err := m.readLease(ctx)
		if err == nil {
			before := lastRead
			lastRead = current
			if current.term < before.term || current.heartbeat < before.heartbeat {
				m.reportSetback(ctx, before)
				continue
			}
		}
		connected := err == nil && m.Conn.Problem() == nil
		if !connected || current != last {
			last, lastChange = current, time.Now()
		}
		// Our own name is there if the answer to an earlier try was lost.
		vacant := current.holder == "" || current.holder == m.name
		if connected && (vacant || time.Since(lastChange) > leaseTime) {
			taken, err := m.takeLease(ctx, current)
			if err == nil {
				m.Log.Info("this gateway is now the leader", "name", m.name, "term", taken.term, "vacant", vacant)
				return taken, true
			}
			anotherWasFirst := errors.Is(err, sql.ErrNoRows)
			if !anotherWasFirst && ctx.Err() == nil && outage.Began(err) {
				m.Log.Warn("cannot become the leader", "error", err)
			}
		}
		retry.Sleep(ctx, pollInterval)
	}
	return takenLease{}, false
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

func (m *Member) takeLease(ctx context.Context, from lease) (takenLease, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	const take = `UPDATE cluster SET holder = $1, term = term + 1 WHERE term = $2 AND beat = $3 RETURNING places, last_commit`
	taken := takenLease{lease: lease{m.name, from.term + 1, from.heartbeat}}
	var places []byte
	if err := m.DB.QueryRowContext(ctx, take, m.name, from.term, from.heartbeat).Scan(&places, &taken.lastCommit); err != nil {
		return taken, err
	}
	m.rememberLease(taken.lease, nil)
	if err := json.Unmarshal(places, &taken.places); err != nil {
		return taken, fmt.Errorf("read the buses' places: %w", err)
	}
	return taken, nil
}

// sendHeartbeats renews the lease until ctx ends, or the cluster's row is not as this leader left it.
func (m *Member) sendHeartbeats(ctx context.Context, own *leadership) {
	for ctx.Err() == nil {
		// Without NATS the heartbeat stands still, so that a member who reaches it takes over.
		step := 1
		if m.Conn.Problem() != nil {
			step = 0
		}
		sent := time.Now()
		l, err := m.heartbeat(ctx, own, step)
		if errors.Is(err, sql.ErrNoRows) {
			own.end(ErrReplaced)
			return
		}
		m.rememberLease(l, err)
		if err == nil && step > 0 {
			own.heartbeat.Store(l.heartbeat)
			own.renewed.Store(&sent)
		}
		retry.Sleep(ctx, heartbeatInterval)
	}
}

func (m *Member) heartbeat(ctx context.Context, own *leadership, step int) (lease, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*queryTimeout) // it may wait for a large commit of our own
	defer cancel()
	const renew = `UPDATE cluster SET beat = beat + $1 WHERE term = $2 AND holder = $3 AND beat >= $4 AND position >= $5 RETURNING beat`
	l := lease{holder: own.holder, term: own.term}
	err := m.DB.QueryRowContext(ctx, renew, step, own.term, own.holder, own.heartbeat.Load(), own.position.Load()).Scan(&l.heartbeat)
	return l, err
}

// resign lets the next leader begin at once. If it fails, that one waits out the lease.
func (m *Member) resign(ctx context.Context, term int64) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	if _, err := m.DB.ExecContext(ctx, `UPDATE cluster SET holder = '' WHERE term = $1 AND holder = $2`, term, m.name); err != nil {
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
