package cluster

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

const (
	eventsSubject = "saltgate.gateway.events"
	// trimInterval is how long the outbox keeps what JetStream has taken, at least.
	trimInterval = 10 * time.Second
	// finalDrainTimeout is how long a leader that stops tries to empty the outbox. The next one does the rest.
	finalDrainTimeout = 2 * time.Second
	// outboxPage is the number of rows that one query reads of the outbox.
	outboxPage = 16
)

// messageID names a message in JetStream by the position of its last event.
func messageID(epoch string, last uint64) string { return fmt.Sprint(epoch, "-", last) }

// positionOf reverses [messageID]. It is 0 for a message of another epoch, as after the database was replaced.
func positionOf(epoch, id string) uint64 {
	digits, ours := strings.CutPrefix(id, epoch+"-")
	if last, err := strconv.ParseUint(digits, 10, 64); ours && err == nil {
		return last
	}
	return 0
}

// relay moves the outbox to JetStream. Only the leader runs one.
type relay struct {
	member *Member
	own    *leadership
	// sent is the position of the last event that JetStream has taken.
	sent, sentAtLastTrim uint64
	// inSync means that the streams exist, and that sent is what JetStream holds.
	inSync bool
}

type outboxRow struct {
	last   uint64
	sealed []byte
}

func (r *relay) run(ctx context.Context) {
	m := r.member
	ticker := time.NewTicker(trimInterval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		var reconnected <-chan struct{}
		m.keepTrying(ctx, "events wait in the database until JetStream takes them", func() error {
			reconnected = m.Conn.Changed()
			return r.drain(ctx)
		})
		select {
		case <-ctx.Done():
		case <-m.journal.wake:
		case <-reconnected:
			r.inSync = false
		case <-ticker.C:
			r.trim(ctx)
		}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), finalDrainTimeout)
	defer cancel()
	_ = r.drain(ctx) // see finalDrainTimeout
}

// drain sends all that JetStream lacks.
func (r *relay) drain(ctx context.Context) (err error) {
	m := r.member
	defer func() { r.inSync = err == nil }()
	if !r.inSync {
		if _, err := m.Conn.Ensure(ctx, m.busStream); err != nil {
			return err
		}
		streamed, err := m.streamedPosition(ctx)
		if err != nil {
			return err
		}
		r.sent = streamed
	}
	for {
		rows, err := r.unsent(ctx)
		if err != nil {
			return err
		}
		for _, row := range rows {
			r.own.reached(row.last) // even if the answer to its commit is lost
			if _, err := m.Conn.Store(ctx, eventsSubject, messageID(m.epoch, row.last), row.sealed); err != nil {
				return err
			}
			r.sent = row.last
		}
		if len(rows) < outboxPage {
			return nil
		}
	}
}

func (r *relay) unsent(ctx context.Context) (page []outboxRow, err error) {
	ctx, cancel := context.WithTimeout(ctx, slowQueryTimeout)
	defer cancel()
	const query = `SELECT last, sealed FROM outbox WHERE last > $1 ORDER BY last LIMIT $2`
	rows, err := r.member.DB.QueryContext(ctx, query, r.sent, outboxPage)
	if err != nil {
		return nil, err
	}
	for err == nil && rows.Next() {
		var row outboxRow
		err = rows.Scan(&row.last, &row.sealed)
		page = append(page, row)
	}
	return page, errors.Join(err, rows.Err(), rows.Close())
}

// trim deletes what had been sent at the last trim. A failure leaves more for the next time.
func (r *relay) trim(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, slowQueryTimeout)
	defer cancel()
	const trim = `WITH gone AS (DELETE FROM outbox WHERE last <= $1) UPDATE cluster SET relayed = $1 WHERE relayed < $1`
	_, _ = r.member.DB.ExecContext(ctx, trim, min(r.sent, r.sentAtLastTrim))
	r.sentAtLastTrim = r.sent
}
