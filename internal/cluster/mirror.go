package cluster

import (
	"context"
	"sync"

	"saltgate/events"
	"saltgate/internal/cluster/wire"
)

// mirror fills the log from JetStream until ctx ends.
func (m *Member) mirror(ctx context.Context, unpackers map[string]events.Unpacker) {
	caughtUp := sync.OnceFunc(func() { close(m.caughtUp) })
	m.keepTrying(ctx, "cannot read the cluster's events yet", func() error {
		empty, err := m.skipTrimmedEvents(ctx)
		if empty {
			caughtUp()
		}
		return err
	})
	m.Conn.Follow(ctx, m.eventStream, eventsSubject, wire.Place{}, func(message wire.Message) {
		if last := positionOf(m.epoch, message.ID); last > 0 {
			batch, err := openEvents(m.Key, unpackers, message.Data)
			if err != nil {
				m.Log.Error("cannot read some of the cluster's events; streams get a gap", "error", err)
			}
			m.Events.Put(last, batch)
		}
		if message.Newest {
			caughtUp()
		}
	})
}

// skipTrimmedEvents starts the log after what the outbox has deleted, if the stream is empty.
func (m *Member) skipTrimmedEvents(ctx context.Context) (empty bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, slowQueryTimeout)
	defer cancel()
	var relayed uint64
	if err := m.DB.QueryRowContext(ctx, `SELECT relayed FROM cluster`).Scan(&relayed); err != nil {
		return false, err
	}
	if _, err := m.Conn.Ensure(ctx, m.busStream); err != nil {
		return false, err
	}
	streamed, err := m.streamedPosition(ctx)
	if err != nil || streamed > 0 {
		return false, err
	}
	m.Events.Put(relayed, nil)
	return true, nil
}

// streamedPosition returns the position of the last event in JetStream, or 0 if it has none of this cluster's.
func (m *Member) streamedPosition(ctx context.Context) (uint64, error) {
	id, err := m.Conn.LastID(ctx, m.eventStream)
	return positionOf(m.epoch, id), err
}

// CaughtUp is closed once the log holds what JetStream did when this member started.
func (m *Member) CaughtUp() <-chan struct{} { return m.caughtUp }
