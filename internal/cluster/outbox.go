package cluster

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"saltgate/internal/cluster/wire"
)

const (
	eventsSubject = "saltgate.gateway.events"
	// trimEvery is how long the outbox keeps what JetStream has taken, at least.
	trimEvery = 10 * time.Second
	// lastRelay is how long a leader that stops tries to empty the outbox. The next one does the rest.
	lastRelay = 2 * time.Second
)

// A message's id is the epoch and the position of its last event.
func (m *Member) messageID(last uint64) string { return fmt.Sprint(m.epoch, "-", last) }

// positionOf is 0 for a message of another cluster's, as after the database was replaced.
func (m *Member) positionOf(id string) uint64 {
	digits, ours := strings.CutPrefix(id, m.epoch+"-")
	if last, err := strconv.ParseUint(digits, 10, 64); ours && err == nil {
		return last
	}
	return 0
}

// relay moves the outbox to JetStream until ctx ends.
func (m *Member) relay(ctx context.Context) {
	r := relaying{Member: m}
	ticker := time.NewTicker(trimEvery)
	defer ticker.Stop()
	for complaint := ""; ctx.Err() == nil; {
		changed := m.Conn.Changed()
		if err := r.drain(ctx); err != nil {
			if ctx.Err() == nil && m.Problem() == nil && err.Error() != complaint {
				complaint = err.Error()
				m.Log.Warn("events wait in the database until JetStream takes them", "error", err)
			}
			wire.Pause(ctx)
			continue
		}
		select {
		case <-ctx.Done():
		case <-m.journal.wake:
		case <-changed:
			r.sure = false
		case <-ticker.C:
			r.trim(ctx)
		}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastRelay)
	defer cancel()
	_ = r.drain(ctx) // see lastRelay
}

type relaying struct {
	*Member
	sent, sentBefore uint64 // now, and at the last trim
	sure             bool   // that the streams are there, and that sent is what JetStream holds
}

type entry struct {
	last   uint64
	sealed []byte
}

func (r *relaying) drain(ctx context.Context) (err error) {
	defer func() { r.sure = err == nil }()
	if !r.sure {
		if _, err := r.Conn.Ensure(ctx, r.bus); err != nil {
			return err
		}
		id, err := r.Conn.LastID(ctx, r.stream)
		if err != nil {
			return err
		}
		r.sent = r.positionOf(id)
	}
	const page = 16
	for entries := make([]entry, page); len(entries) == page; {
		if entries, err = r.waiting(ctx, page); err != nil {
			return err
		}
		for _, e := range entries {
			if _, err := r.Conn.Store(ctx, eventsSubject, r.messageID(e.last), e.sealed); err != nil {
				return err
			}
			r.sent = e.last
		}
	}
	return nil
}

func (r *relaying) waiting(ctx context.Context, limit int) (entries []entry, err error) {
	ctx, cancel := context.WithTimeout(ctx, commitTime)
	defer cancel()
	rows, err := r.DB.QueryContext(ctx, `SELECT last, sealed FROM outbox WHERE last > $1 ORDER BY last LIMIT $2`, r.sent, limit)
	if err != nil {
		return nil, err
	}
	for err == nil && rows.Next() {
		var e entry
		err = rows.Scan(&e.last, &e.sealed)
		entries = append(entries, e)
	}
	return entries, errors.Join(err, rows.Err(), rows.Close())
}

func (r *relaying) trim(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, commitTime)
	defer cancel()
	// A failure leaves more for the next time.
	_, _ = r.DB.ExecContext(ctx, `WITH gone AS (DELETE FROM outbox WHERE last <= $1) UPDATE cluster SET relayed = $1 WHERE relayed < $1`, min(r.sent, r.sentBefore))
	r.sentBefore = r.sent
}
