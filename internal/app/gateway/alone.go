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
	lock, err := claim(cfg.Data)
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
	p := &parts{cfg: cfg, log: opts.Log, db: db, key: key, masters: []masterhost.Master{master}, events: events.NewLog(cfg.Events.Buffer)}
	p.journal, p.leaderDB = commit.Local(p.events), db
	if err := p.assembleCore(opts.Version); err != nil {
		return err
	}
	p.registry.MustRegister(master.Metrics())
	if err := p.addFeatures(); err != nil {
		return err
	}
	defer background(ctx, p.trail.Run)()
	hear := func(ctx context.Context) { master.Run(ctx, p.jobs.Listener(master.Name())) }
	return p.own(ctx, hear, func(ctx context.Context) error { return p.serve(ctx, server, opts.Ready) })
}
