package cluster

import (
	"context"
	"fmt"

	"saltgate/events"
)

// handleRestore comes first in a term. If JetStream holds events that the database does not know,
// the database comes from a backup, or is a replica that lacked the last commits. New events would
// then get positions that streams have passed, and reach nobody. So it skips those, with a gap.
func (m *Member) handleRestore(ctx context.Context, term int64, markRestored func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, slowQueryTimeout)
	defer cancel()
	streamed, err := m.streamedPosition(ctx)
	if err != nil {
		return err
	}
	var position uint64
	if err := m.DB.QueryRowContext(ctx, `SELECT position FROM cluster`).Scan(&position); err != nil {
		return err
	}
	if position >= streamed {
		return nil
	}

	m.Log.Warn("the database is older than the cluster's events, as after a restore; open rollouts and approvals do not go on",
		"events", streamed-position)
	if err := markRestored(ctx); err != nil {
		return fmt.Errorf("mark the open jobs as restored: %w", err)
	}
	gap := events.Gap(events.GapRestarted,
		"The database has gone back to an earlier state, as after a restore. Read again what you hold of it.")
	sealed, err := sealEvents(m.Key, []events.Event{gap})
	if err != nil {
		return err
	}
	_, err = m.DB.ExecContext(ctx, `WITH ours AS (UPDATE cluster SET position = $1 WHERE term = $2 RETURNING position)
		INSERT INTO outbox (last, count, sealed) SELECT position, 1, $3 FROM ours`, streamed+1, term, sealed)
	return err
}
