package cluster

import (
	"context"
	"sync"

	"saltgate/internal/cluster/wire"
)

// mirror fills the log from JetStream until ctx ends.
func (m *Member) mirror(ctx context.Context) {
	mirrored := sync.OnceFunc(func() { close(m.mirrored) })
	for complaint := ""; ctx.Err() == nil; wire.Pause(ctx) {
		empty, err := m.skipWhatIsGone(ctx)
		if err == nil {
			if empty {
				mirrored()
			}
			break
		}
		if m.Conn.Problem() == nil && ctx.Err() == nil && err.Error() != complaint {
			complaint = err.Error()
			m.Log.Warn("cannot read the cluster's events yet", "error", err)
		}
	}
	m.Conn.Follow(ctx, m.stream, eventsSubject, wire.Place{}, func(message wire.Message) {
		if last := m.positionOf(message.ID); last > 0 {
			if batch, err := m.openEvents(message.Data); err != nil {
				m.Log.Error("cannot read events of the cluster's; streams get a gap", "error", err)
				m.Events.Put(last, nil)
			} else {
				m.Events.Put(last, batch)
			}
		}
		if message.Newest {
			mirrored()
		}
	})
}

// skipWhatIsGone starts the log after what the outbox has let go, if the stream holds nothing of it.
func (m *Member) skipWhatIsGone(ctx context.Context) (empty bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, commitTime)
	defer cancel()
	var relayed uint64
	if err := m.DB.QueryRowContext(ctx, `SELECT relayed FROM cluster`).Scan(&relayed); err != nil {
		return false, err
	}
	if _, err := m.Conn.Ensure(ctx, m.bus); err != nil {
		return false, err
	}
	id, err := m.Conn.LastID(ctx, m.stream)
	if empty = err == nil && m.positionOf(id) == 0; empty {
		m.Events.Put(relayed, nil)
	}
	return empty, err
}
