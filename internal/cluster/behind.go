package cluster

import "context"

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
