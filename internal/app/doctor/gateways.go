package doctor

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"saltgate/internal/base/seal"
	"saltgate/internal/cluster"
	"saltgate/internal/cluster/wire"
	"saltgate/internal/config"
	"saltgate/internal/store"
)

// checkGateways compares the config with those that the running gateways started with. It takes
// a nil conn or key, or a zero database, for one whose own check has failed.
func checkGateways(ctx context.Context, cfg config.Config, conn *wire.Conn, key *seal.Key, database store.PostgresState) Result {
	switch {
	case conn == nil:
		return skipped(Gateways, NATS)
	case key == nil:
		return skipped(Gateways, OwnKey)
	case database.Latest == 0:
		return skipped(Gateways, Postgres)
	case database.Leader == "":
		return ok(Gateways, "none is the leader, so there are no settings to compare")
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	running, err := cluster.RunningGateways(ctx, conn, key, database.Epoch, database.Term)
	if errors.Is(err, wire.ErrNobody) {
		return ok(Gateways, "the last leader no longer runs, so there are no settings to compare")
	} else if err != nil {
		return warning(Gateways, fmt.Sprintf("the leader %s does not say what settings they have: %v", database.Leader, err),
			"Check that it runs the same version, and that the machines' clocks agree.")
	}
	var differences []string
	own := cfg.SharedDigests()
	for _, g := range running {
		if keys := g.Differences(own); keys != nil {
			differences = append(differences, g.Address+" in "+strings.Join(keys, ", "))
		}
	}
	if differences != nil {
		return warning(Gateways, "this config differs from that of "+strings.Join(differences, "; and of "),
			"Give all gateways the same settings, and restart each. Until then, the stricter approvals and sensitive functions hold.")
	}
	return ok(Gateways, "%d running, with the same settings as this config", len(running))
}
