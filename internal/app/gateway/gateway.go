// Package gateway puts Saltgate's parts together, and starts and stops them in order.
package gateway

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"saltgate/events"
	"saltgate/handlers"
	"saltgate/internal/base/seal"
	"saltgate/internal/config"
	"saltgate/internal/masterhost"
	"saltgate/internal/salt"
	"saltgate/internal/store"
	"saltgate/internal/store/commit"
)

// masterPatience is how long the start waits for the master, so that a client who
// comes right after the first log line is not refused.
const masterPatience = 3 * time.Second

// Options are what a gateway needs beside its settings. All may be zero.
type Options struct {
	Log     *slog.Logger
	Version string
	// Ready is called once, with the base URL, when requests are being served.
	Ready func(url string)
}

// Run serves until ctx ends, and then returns nil once requests in flight have been
// answered and every job's state is stored. A master that is down does not stop it.
func Run(ctx context.Context, cfg config.Config, opts Options) error {
	if opts.Log == nil {
		opts.Log = slog.New(slog.DiscardHandler)
	}
	opts.Log = handlers.WithRequestIDs(opts.Log)
	if err := cfg.Validate(); err != nil {
		return err
	}
	if cfg.Cluster.Connector != "" {
		return errors.New("this config is a connector's (cluster.connector): run `saltgate connect`")
	}
	if cfg.Cluster.On() {
		return runInCluster(ctx, cfg, opts)
	}
	return runAlone(ctx, cfg, opts)
}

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

// own tracks jobs and reactions for as long as within runs. It stops the parts from the outside
// in: a request in flight still needs the jobs service, and that needs the bus.
func (p *parts) own(ctx context.Context, hear func(context.Context), within func(context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	jobsCtx, stopJobs := context.WithCancel(context.WithoutCancel(ctx))
	busCtx, stopBus := context.WithCancel(context.WithoutCancel(ctx))
	group.Go(func() error {
		hear(busCtx)
		return nil
	})
	// Reactions stop with the bus, after the jobs service has told them its last.
	group.Go(func() error { return p.reactions.Run(busCtx) })
	group.Go(func() error {
		defer stopBus()
		if err := p.jobs.Run(jobsCtx); err != nil && !errors.Is(err, context.Canceled) {
			return fmt.Errorf("track jobs: %w", err)
		}
		return nil
	})
	group.Go(func() error {
		defer stopJobs()
		if p.member == nil { // which has waited already
			p.awaitMasters(ctx)
		}
		if ctx.Err() != nil {
			return nil
		}
		for _, work := range p.workers {
			defer background(ctx, work)()
		}
		return within(ctx)
	})
	return group.Wait()
}

func (p *parts) serve(ctx context.Context, server *server, ready func(url string)) error {
	return server.serve(ctx, handlers.New(p.api), func() {
		p.log.Info("listening", "url", server.url)
		if ready != nil {
			ready(server.url)
		}
	})
}

// background runs work until stop is called, even after ctx has ended. stop waits for it.
func background(ctx context.Context, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	return func() { cancel(); running.Wait() }
}

func (p *parts) awaitMasters(ctx context.Context) {
	wait, cancel := context.WithTimeout(ctx, masterPatience)
	defer cancel()
	for _, master := range p.masters {
		for health := master.Health(); !health.BusConnected || !health.MasterAnswers; health = master.Health() {
			if wait.Err() == nil {
				time.Sleep(10 * time.Millisecond)
				continue
			}
			if ctx.Err() == nil {
				p.log.Warn(strings.TrimSpace("the master "+master.Name())+" is out of reach; serving anyway", "problem", health.Problem)
			}
			break
		}
	}
}

// claim makes the data folder ours alone. The kernel lifts the lock when the process dies.
func claim(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the data folder (choose another with --data): %w", err)
	}
	lock := flock.New(filepath.Join(dir, store.LockName))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock the data folder (choose another with --data): %w", err)
	}
	if !locked {
		return nil, fmt.Errorf("another Saltgate is using the data folder %s: stop it, or choose another with --data", dir)
	}
	if err := makePrivate(dir); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

// makePrivate closes a folder that was made for us with a wide mode. One that also holds
// other files, such as /tmp or a home, is not ours to close; our files are private anyway.
func makePrivate(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return fmt.Errorf("read the data folder: %w", err)
	}
	for _, entry := range entries {
		if ours, _ := filepath.Match("saltgate.*", entry.Name()); !ours {
			return nil
		}
	}
	// A mounted volume may belong to another user, and only let us write.
	if err := os.Chmod(dir, 0o700); err != nil && !errors.Is(err, os.ErrPermission) {
		return fmt.Errorf("make the data folder private: %w", err)
	}
	return nil
}
