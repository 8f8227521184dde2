package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"saltgate/internal/app/storage"
	"saltgate/internal/base/seal"
	"saltgate/internal/cluster"
	"saltgate/internal/cluster/connector"
	"saltgate/internal/cluster/wire"
	"saltgate/internal/config"
	"saltgate/internal/store"
)

// The checks of a cluster. Those of one master are named by [Check.At].
const (
	Postgres  Check = "PostgreSQL"
	NATS      Check = "NATS"
	JetStream Check = "JetStream"
	Gateways  Check = "gateways"
	Subjects  Check = "NATS subjects"
	Connector Check = "connector"
)

// At names a check of one master of a cluster.
func (c Check) At(master string) Check { return Check(master + ": " + string(c)) }

// runForGateway checks a cluster's gateway. It makes no table, and leaves no stream.
func runForGateway(ctx context.Context, cfg config.Config) Report {
	state, database := checkPostgres(ctx, cfg.Cluster.Postgres)
	key, err := storage.CheckClusterKey(cfg.KeyPath(), state.Key)
	keyResult := describeKey(cfg.KeyPath(), err)
	conn, natsResult := dialNATS(ctx, cfg.Cluster.NATS, cluster.Inbox)
	streams := skipped(JetStream, NATS)
	if conn != nil {
		defer conn.Close()
		streams = checkJetStream(ctx, conn, cluster.Streams(cfg.Cluster, cfg.Events.Buffer))
	}
	masters := make([]Report, len(cfg.Cluster.Masters))
	var wg sync.WaitGroup
	for i, name := range cfg.Cluster.Masters {
		wg.Go(func() { masters[i] = checkRemoteMaster(ctx, conn, key, name) })
	}
	gateways := checkGateways(ctx, cfg, conn, key, state)
	provider := checkProvider(ctx, cfg.SSO)
	wg.Wait()
	own := Report{
		ok(Settings, "valid, for a cluster's gateway"),
		keyResult, checkTLS(cfg.TLS), checkListen(cfg.Listen), database, natsResult, streams, gateways,
	}
	return slices.Concat(own, slices.Concat(masters...), Report{provider})
}

// readKey is [checkOwnKey] for a key that comes from elsewhere. It is nil if it cannot be used.
func readKey(path, howToGet string) (*seal.Key, Result) {
	key, err := seal.Read(path)
	switch {
	case errors.Is(err, seal.ErrDamagedKey):
		return nil, failed(OwnKey, path+" does not hold a key", howToGet)
	case errors.Is(err, fs.ErrNotExist):
		return nil, failed(OwnKey, "there is no key at "+path, howToGet)
	}
	return key, checkOwnKey(path)
}

// checkPostgres returns the zero state if the check fails.
func checkPostgres(ctx context.Context, url string) (none store.PostgresState, _ Result) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	state, err := store.InspectPostgres(ctx, url)
	switch {
	case errors.Is(err, store.ErrBadURL):
		return none, failed(Postgres, err, "Correct cluster.postgres, or the variable SALTGATE_POSTGRES.")
	case errors.Is(err, store.ErrNewer):
		return none, failed(Postgres, err, "Upgrade this gateway to the version of the others.")
	case errors.Is(err, store.ErrUnavailable):
		return none, failed(Postgres, err, "Start PostgreSQL, and check the host, port and sslmode of cluster.postgres. It must be the primary.")
	case err != nil:
		return none, failed(Postgres, err,
			"cluster.postgres must name a database that is Saltgate's alone, and the role that owns it. Check the password, and pg_hba.conf.")
	case state.Format == 0:
		return state, ok(Postgres, "%s is empty, and its tables will be made", state.Where)
	case state.Format < state.Latest:
		return state, warning(Postgres, fmt.Sprintf("%s will be migrated from format %d to %d", state.Where, state.Format, state.Latest),
			"Back it up, and upgrade all gateways together: older ones then refuse to write.")
	}
	return state, ok(Postgres, "%s", state.Where)
}

// checkRemoteMaster takes a nil conn or key for one whose own check has failed.
func checkRemoteMaster(ctx context.Context, conn *wire.Conn, key *seal.Key, name string) (report Report) {
	switch {
	case conn == nil:
		report = Report{skipped(Connector, NATS)}
	case key == nil:
		report = Report{skipped(Connector, OwnKey)}
	default:
		state, result := checkConnector(ctx, conn, name, key.Sub(connector.KeyPurpose(name)))
		report = Report{result}
		if state.Config != nil {
			report = append(report, checkEauth(state.Config), checkClients(state.Config), checkJobCache(state.Config))
		}
	}
	for i := range report {
		report[i].Check = report[i].Check.At(name)
	}
	return report
}
