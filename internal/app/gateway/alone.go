package gateway

import (
	"context"
	"errors"

	"saltgate/events"
	"saltgate/internal/app/storage"
	"saltgate/internal/config"
	"saltgate/internal/masterhost"
	"saltgate/internal/salt"
	"saltgate/internal/store/commit"
)

// runAlone serves beside one master, with SQLite and a log of its own.
func runAlone(ctx context.Context, cfg config.Config, opts Options) (err error) {
	saltConfig, err := salt.LoadConfig(cfg.SaltConfig)
	if err != nil {
		return err
	}
	data, err := storage.FolderOf(cfg).Open(context.WithoutCancel(ctx), opts.Log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, data.Close()) }()
	stopMaintaining := background(ctx, data.Maintain)
	defer stopMaintaining()
	server, err := listen(cfg, opts.Log)
	if err != nil {
		return err
	}
	defer server.listener.Close()

	master := masterhost.NewLocal(saltConfig, opts.Log)
	eventLog := events.NewLog(cfg.Events.Buffer)
	p := &platform{
		cfg: cfg, log: opts.Log, version: opts.Version, key: data.Key,
		db: data.DB, leaderDB: data.DB, journal: commit.Local(eventLog), events: eventLog,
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
