package gateway

import (
	"context"
	"log/slog"

	"saltgate/internal/cluster"
	"saltgate/internal/store"
)

// restoreCheck finds that a cluster's database was restored, each time that a gateway joins.
type restoreCheck struct {
	db  *store.DB
	log *slog.Logger
	// hasServed is false until the first check has passed. A database that falls behind while a gateway
	// runs has had a failover, which the leader admits, and which must not log everyone out.
	hasServed bool
}

func (c *restoreCheck) run(ctx context.Context, member *cluster.Member) error {
	fromDump, err := c.db.IsFromDump(ctx)
	if err != nil {
		return err
	}
	if fromDump || !c.hasServed && member.DatabaseIsBehind(ctx) {
		effects, err := c.db.MarkRestored(ctx)
		if err != nil {
			return err
		}
		c.log.Warn("the database comes from a backup or an older copy", "effects", effects)
	}
	c.hasServed = true
	return nil
}
