package cluster

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"
)

const (
	beatEvery = 250 * time.Millisecond
	// leaseTime is how long a member must watch a leader stand still before it takes over. It goes
	// by its own clock, and only while it reaches both servers, so their restart replaces nobody.
	leaseTime = 5 * time.Second
)

// lease is who leads. The holder is empty if nobody does.
type lease struct {
	holder     string
	term, beat int64
}

// Term is one member's time as the leader.
type Term struct {
	// Places says, by master, how much of its bus the last leader had taken in.
	Places map[string]string
	// Serve takes the other members' work until its context ends, and returns when that is done.
	Serve func(context.Context) error
}

// Contend waits for its turn to lead, and calls lead with a context that ends with ctx or with the
// lead. It returns when that has, with [ErrDeposed] if the lead was lost.
func (m *Member) Contend(ctx context.Context, lead func(context.Context, Term) error) error {
	term, places, won := m.awaitTurn(ctx)
	if !won {
		return nil
	}
	ctx, depose := context.WithCancelCause(ctx)
	defer depose(nil)
	t := &tenure{term: term, depose: depose, over: ctx.Done()}
	m.tenure.Store(t)
	holding, letGo := context.WithCancel(context.WithoutCancel(ctx))
	var keeping sync.WaitGroup
	keeping.Go(func() { m.keepBeating(holding, t) })
	var err error
	if m.admitRestore(ctx, t); ctx.Err() == nil {
		keeping.Go(func() { m.relay(holding) })
		err = lead(ctx, Term{Places: places, Serve: func(ctx context.Context) error { return m.serve(ctx, term) }})
	}
	m.leading.Store(false)
	letGo()
	keeping.Wait()
	if errors.Is(context.Cause(ctx), ErrDeposed) {
		return ErrDeposed
	}
	m.resign(context.WithoutCancel(ctx), term)
	return err
}

func (m *Member) awaitTurn(ctx context.Context) (term int64, places map[string]string, won bool) {
	var still lease
	complained := false
	for since := time.Now(); ctx.Err() == nil; pause(ctx, beatEvery) {
		now, err := m.readLease(ctx)
		if err != nil || now != still || m.Conn.Problem() != nil {
			still, since = now, time.Now()
		}
		// Our own name is there if the answer to an earlier try was lost.
		if vacant := now.holder == "" || now.holder == m.name; err == nil && m.Conn.Problem() == nil && (vacant || time.Since(since) > leaseTime) {
			if places, err = m.takeLease(ctx, now); err == nil {
				m.Log.Info("this gateway now leads", "name", m.name, "term", now.term+1, "vacant", vacant)
				return now.term + 1, places, true
			}
			if !complained && ctx.Err() == nil && !errors.Is(err, sql.ErrNoRows) { // which means that another was first
				complained = true
				m.Log.Warn("cannot take the lead", "error", err)
			}
		}
	}
	return 0, nil, false
}

func (m *Member) readLease(ctx context.Context) (l lease, err error) {
	ctx, cancel := context.WithTimeout(ctx, queryTime)
	defer cancel()
	err = m.DB.QueryRowContext(ctx, `SELECT holder, term, beat FROM cluster`).Scan(&l.holder, &l.term, &l.beat)
	m.noteLease(l, err)
	return l, err
}

func (m *Member) noteLease(l lease, err error) {
	switch {
	case err == nil:
		m.seen.Store(&l)
	case !errors.Is(err, context.Canceled) && m.seen.Swap(nil) != nil:
		m.Log.Warn("PostgreSQL does not answer", "error", err)
	}
}

func (m *Member) takeLease(ctx context.Context, from lease) (places map[string]string, err error) {
	ctx, cancel := context.WithTimeout(ctx, queryTime)
	defer cancel()
	var text []byte
	if err := m.DB.QueryRowContext(ctx, `UPDATE cluster SET holder = $1, term = term + 1 WHERE term = $2 AND beat = $3 RETURNING places`,
		m.name, from.term, from.beat).Scan(&text); err != nil {
		return nil, err
	}
	m.noteLease(lease{m.name, from.term + 1, from.beat}, nil)
	if err := json.Unmarshal(text, &places); err != nil {
		return nil, fmt.Errorf("read the buses' places: %w", err)
	}
	return places, nil
}

// keepBeating stands still while NATS is out of reach, so that a member who reaches it takes over.
func (m *Member) keepBeating(ctx context.Context, t *tenure) {
	for ; ctx.Err() == nil; pause(ctx, 2*beatEvery) {
		step, sent := 1, time.Now()
		if m.Conn.Problem() != nil {
			step = 0
		}
		beat, cancel := context.WithTimeout(ctx, 3*queryTime) // it may wait for a large commit of our own
		l := lease{holder: m.name, term: t.term}
		err := m.DB.QueryRowContext(beat, `UPDATE cluster SET beat = beat + $1 WHERE term = $2 RETURNING beat`, step, t.term).Scan(&l.beat)
		if cancel(); errors.Is(err, sql.ErrNoRows) {
			t.depose(ErrDeposed)
			return
		}
		if m.noteLease(l, err); err == nil && step > 0 {
			t.renewed.Store(&sent)
		}
	}
}

// resign lets the next leader begin at once. If it fails, that one waits out the lease.
func (m *Member) resign(ctx context.Context, term int64) {
	ctx, cancel := context.WithTimeout(ctx, queryTime)
	defer cancel()
	if _, err := m.DB.ExecContext(ctx, `UPDATE cluster SET holder = '' WHERE term = $1`, term); err != nil {
		m.Log.Warn("cannot hand over the lead", "error", err)
	}
}

// Leader names the gateway that leads, as far as this one knows, or is empty.
func (m *Member) Leader() string {
	if l := m.seen.Load(); l != nil {
		return l.holder
	}
	return ""
}

// Name is this gateway's, for as long as it runs.
func (m *Member) Name() string { return m.name }

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
