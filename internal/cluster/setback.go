package cluster

import (
	"context"
	"fmt"

	"saltgate/events"
)

// A setback is a database that has gone back in time: a replica that was promoted without the last
// commits, or a backup. Jobs may have been sent that it does not know, and new events would get
// positions that streams have passed. The database cannot tell, so there are two witnesses: each
// running member, which remembers the cluster's row, and JetStream, which holds the events.

const (
	// setbackMark stands for the last commit from when a setback is found until the commit that admits it.
	setbackMark = "setback"
	// setbackLeap puts the heartbeat past what any other member has seen, so that they do not all report one setback.
	setbackLeap = 1_000_000
)

// reportSetback ends the current term and leaves the mark for the next, if the database's term or
// heartbeat is below that of least. It waits for the database until ctx ends.
func (m *Member) reportSetback(ctx context.Context, least lease) {
	const report = `UPDATE cluster SET holder = '', term = greatest(term, $1) + 1, beat = greatest(beat, $2) + $3, last_commit = $4
		WHERE term < $1 OR beat < $2`
	m.keepTrying(ctx, "cannot check whether the database has gone back in time", func() error {
		ctx, cancel := context.WithTimeout(ctx, queryTimeout)
		defer cancel()
		result, err := m.DB.ExecContext(ctx, report, least.term, least.heartbeat, setbackLeap, setbackMark)
		if err != nil {
			return err
		}
		rows, err := result.RowsAffected()
		if rows > 0 {
			m.Log.Warn("PostgreSQL lacks writes that it had confirmed, as after a failover to a replica that lagged; the leader's term ends")
		}
		return err
	})
}

// admitSetback comes first in a term. If there was a setback, it skips the positions that streams
// have passed, and has markRestored commit a gap.
func (m *Member) admitSetback(ctx context.Context, own *leadership, markRestored func(context.Context, ...events.Event) error) error {
	ctx, cancel := context.WithTimeout(ctx, slowQueryTimeout)
	defer cancel()
	streamed, err := m.streamedPosition(ctx)
	if err != nil {
		return err
	}
	var position, relayed uint64
	var lastCommit string
	row := m.DB.QueryRowContext(ctx, `SELECT position, relayed, last_commit FROM cluster`)
	if err := row.Scan(&position, &relayed, &lastCommit); err != nil {
		return err
	}
	var message string
	switch {
	case position < streamed, lastCommit == setbackMark:
		message = "The database has gone back to an earlier state, as after a failover or a restore."
	case streamed < relayed:
		message = "JetStream has lost events, so nothing shows whether the database is up to date."
	default:
		return nil
	}

	m.Log.Warn("open rollouts and approvals do not go on", "reason", message)
	const skip = `UPDATE cluster SET position = greatest(position, $1), last_commit = $2 WHERE term = $3 AND holder = $4`
	if _, err := m.DB.ExecContext(ctx, skip, streamed, setbackMark, own.term, m.name); err != nil {
		return err
	}
	m.journal.continueFrom(setbackMark)
	if err := markRestored(ctx, events.Gap(events.GapRestarted, message+" Read again what you hold of it.")); err != nil {
		return fmt.Errorf("stop the open rollouts: %w", err)
	}
	return nil
}

// DatabaseIsBehind reports whether JetStream holds events that the database does not know. It waits
// for both until ctx ends. Only a member that has yet to campaign can rely on it, since a leader mends that.
func (m *Member) DatabaseIsBehind(ctx context.Context) (behind bool) {
	m.keepTrying(ctx, "cannot check whether the database was restored", func() error {
		ctx, cancel := context.WithTimeout(ctx, slowQueryTimeout)
		defer cancel()
		streamed, err := m.streamedPosition(ctx)
		if err != nil {
			return err
		}
		return m.DB.QueryRowContext(ctx, `SELECT position < $1 FROM cluster`, streamed).Scan(&behind)
	})
	return behind
}
