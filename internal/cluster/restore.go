package cluster

import (
	"context"
	"fmt"

	"saltgate/events"
	"saltgate/internal/cluster/wire"
)

// admitRestore begins a term. If JetStream holds events that the database has not heard of, that comes
// from a backup, or is a replica that lacked the last commits. New events would then get positions
// that streams have passed, and reach nobody. It returns when that is settled or ctx ends.
func (m *Member) admitRestore(ctx context.Context, t *tenure) {
	for complaint := ""; ctx.Err() == nil; wire.Pause(ctx) {
		err := m.catchUpWithStream(ctx, t)
		if err == nil {
			return
		}
		if m.Problem() == nil && ctx.Err() == nil && err.Error() != complaint {
			complaint = err.Error()
			m.Log.Warn("this gateway cannot begin to lead yet", "error", err)
		}
	}
}

func (m *Member) catchUpWithStream(ctx context.Context, t *tenure) error {
	ctx, cancel := context.WithTimeout(ctx, commitTime)
	defer cancel()
	id, err := m.Conn.LastID(ctx, m.stream)
	if err != nil {
		return err
	}
	var position uint64
	streamed := m.positionOf(id)
	if err := m.DB.QueryRowContext(ctx, `SELECT position FROM cluster`).Scan(&position); err != nil || position >= streamed {
		return err
	}
	m.Log.Warn("the database is older than the cluster's events, as after a restore; open rollouts and approvals do not go on", "events", streamed-position)
	if err := m.Restored(ctx); err != nil {
		return fmt.Errorf("mark the open jobs as restored: %w", err)
	}
	sealed, err := m.sealEvents([]events.Event{
		events.Gap(events.GapRestarted, "The database has gone back to an earlier state, as after a restore. Read again what you hold of it."),
	})
	if err == nil {
		_, err = m.DB.ExecContext(ctx, `WITH ours AS (UPDATE cluster SET position = $1 WHERE term = $2 RETURNING position)
			INSERT INTO outbox (last, count, sealed) SELECT position, 1, $3 FROM ours`, streamed+1, t.term, sealed)
	}
	return err
}
