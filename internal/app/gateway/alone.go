package gateway

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"saltgate/events"
	"saltgate/internal/base/seal"
	"saltgate/internal/config"
	"saltgate/internal/masterhost"
	"saltgate/internal/salt"
	"saltgate/internal/store"
	"saltgate/internal/store/commit"
)

// runAlone serves beside one master, with SQLite and a log of its own.
func runAlone(ctx context.Context, cfg config.Config, opts Options) (err error) {
	saltConfig, err := salt.LoadConfig(cfg.SaltConfig)
	if err != nil {
		return err
	}
	lock, err := lockDataFolder(cfg.Data)
	if err != nil {
		return err
	}
	defer lock.Close()
	server, err := listen(cfg, opts.Log)
	if err != nil {
		return err
	}
	defer server.listener.Close()
	key, err := seal.Open(cfg.KeyPath())
	if err != nil {
		return fmt.Errorf("open the gateway's key: %w", err)
	}
	db, err := store.Open(context.WithoutCancel(ctx), filepath.Join(cfg.Data, store.FileName))
	if err != nil {
		return fmt.Errorf("open the database: %w", err)
	}
	defer func() { err = errors.Join(err, db.Close()) }()

	master := masterhost.NewLocal(saltConfig, opts.Log)
	eventLog := events.NewLog(cfg.Events.Buffer)
	p := &platform{
		cfg: cfg, log: opts.Log, version: opts.Version, key: key,
		db: db, leaderDB: db, journal: commit.Local(eventLog), events: eventLog,
		masters: []masterhost.Master{master}, health: master.Health, metrics: master.Metrics(),
	}
	s, err := newServices(context.WithoutCancel(ctx), p)
	if err != nil {
		return err
	}
	api, err := newAPI(p, s)
	if err != nil {
		return err
	}

	s.reportRestart(ctx, p.log)
	stopAudit := background(ctx, s.audit.Run)
	defer stopAudit()
	return s.runAsLeader(ctx, p.log, leaderRun{
		followBuses: func(ctx context.Context) { master.Run(ctx, s.jobs.Listener(master.Name())) },
		await:       p.awaitMasters,
		serve:       func(ctx context.Context) error { return server.serve(ctx, api, opts) },
	})
}
