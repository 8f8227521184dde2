package gateway

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"golang.org/x/sync/errgroup"

	"saltgate/auth"
	"saltgate/events"
	"saltgate/handlers"
	"saltgate/internal/base/seal"
	"saltgate/internal/cluster"
	"saltgate/internal/cluster/wire"
	"saltgate/internal/config"
	"saltgate/internal/features/reactor"
	"saltgate/internal/store"
	"saltgate/internal/store/chatstore"
	"saltgate/jobs"
)

// errLeadOver means that a gateway's lead has ended before its time. What it held in memory is then of no use.
var errLeadOver = errors.New("this gateway no longer leads")

// runInCluster serves as one of several gateways. It needs no master on its machine, and no data folder.
func runInCluster(ctx context.Context, cfg config.Config, opts Options) error {
	key, err := ClusterKey(cfg)
	if err != nil {
		return err
	}
	db, err := awaitPostgres(ctx, cfg, opts)
	if db == nil {
		return err
	}
	defer db.Close()
	defer background(ctx, db.Watch)()
	conn, err := wire.Dial(cfg.Cluster.NATS, "saltgate gateway", cluster.Inbox, opts.Log)
	if err != nil {
		return err
	}
	defer conn.Close()
	for ctx.Err() == nil {
		p := &parts{cfg: cfg, log: opts.Log, db: db, key: key}
		switch err := p.runAsMember(ctx, conn, opts); {
		case errors.Is(err, errLeadOver), errors.Is(err, store.ErrUnavailable) && !errors.Is(err, store.ErrNewer):
			opts.Log.Warn("joining the cluster again", "reason", err)
			wire.Pause(ctx)
		default:
			return err
		}
	}
	return nil
}

// ClusterKey never makes one, since a gateway with a key of its own could read nothing of the others'.
func ClusterKey(cfg config.Config) (*seal.Key, error) {
	key, err := seal.Read(cfg.KeyPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no key at %s: copy it from another gateway, or for a new cluster make it with `saltgate cluster init`", cfg.KeyPath())
	}
	return key, err
}

// awaitPostgres returns neither a database nor an error if ctx ends first.
func awaitPostgres(ctx context.Context, cfg config.Config, opts Options) (*store.DB, error) {
	for told := false; ctx.Err() == nil; wire.Pause(ctx) {
		db, err := store.OpenPostgres(ctx, cfg.Cluster.Postgres)
		if ctx.Err() == nil && (!errors.Is(err, store.ErrUnavailable) || errors.Is(err, store.ErrNewer)) || err == nil {
			return db, err
		}
		if !told && ctx.Err() == nil {
			told = true
			opts.Log.Warn("waiting for PostgreSQL", "error", err)
		}
	}
	return nil, nil
}

func (p *parts) runAsMember(ctx context.Context, conn *wire.Conn, opts Options) (err error) {
	if err := p.join(ctx, conn); err != nil {
		return err
	}
	if err := p.assembleCore(opts.Version); err != nil {
		return err
	}
	p.member.Unpackers = map[string]events.Unpacker{jobs.SubjectKind: jobs.UnpackSubjects, reactor.SubjectKind: p.reactions.UnpackSubjects}
	p.member.Restored = p.jobs.MarkRestored
	p.describeCluster()
	defer background(ctx, p.member.Run)()
	defer background(ctx, p.sessions.Credentials.FollowCluster)()
	defer background(ctx, p.trail.Run)()
	select {
	case <-p.member.Mirrored():
	case <-ctx.Done():
		return nil
	}
	p.awaitMasters(ctx)
	if err := p.addFeatures(); err != nil {
		return err
	}
	server, err := listen(p.cfg, p.log)
	if err != nil {
		return err
	}
	defer server.listener.Close()

	// The lead ends after the last request, which may need it.
	group, ctx := errgroup.WithContext(ctx)
	leadCtx, resign := context.WithCancel(context.WithoutCancel(ctx))
	group.Go(func() error { return p.contend(leadCtx) })
	group.Go(func() error {
		defer resign()
		return p.serve(ctx, server, opts.Ready)
	})
	return group.Wait()
}

func (p *parts) join(ctx context.Context, conn *wire.Conn) (err error) {
	p.member, err = cluster.Join(context.WithoutCancel(ctx), cluster.Options{
		Settings: p.cfg.Cluster, Buffer: p.cfg.Events.Buffer, DB: p.db.SQL(), Conn: conn, Key: p.key, Errors: handlers.KnownErrors(), Log: p.log,
		Answering: p.db.Answering,
	})
	if err != nil {
		return store.Classify(err)
	}
	p.events, p.journal, p.leader = p.member.Events, p.member, p.member
	p.leaderDB = p.db.WithFence(p.member.Fence)
	p.shared = &auth.Cluster{Claim: chatstore.New(p.db).Claim}
	for _, remote := range p.member.Masters {
		p.masters, p.shared.Masters = append(p.masters, remote), append(p.shared.Masters, remote)
	}
	return nil
}

// contend follows until this gateway's turn comes, and then owns the open jobs.
func (p *parts) contend(ctx context.Context) error {
	stopShadow := background(ctx, p.jobs.Shadow)
	defer stopShadow()
	err := p.member.Contend(ctx, func(ctx context.Context, term cluster.Term) error {
		stopShadow()
		hear := func(ctx context.Context) {
			var buses sync.WaitGroup
			for _, remote := range p.member.Masters {
				buses.Go(func() { remote.Follow(ctx, p.jobs.Listener(remote.Name()), term.Places[remote.Name()]) })
			}
			buses.Wait()
		}
		return p.own(ctx, hear, term.Serve)
	})
	if err != nil {
		return fmt.Errorf("%w: %w", errLeadOver, err)
	}
	return nil
}

func (p *parts) describeCluster() {
	about := &handlers.Cluster{Gateways: func() (string, string) { return p.member.Name(), p.member.Leader() }}
	for _, master := range p.masters {
		about.Masters = append(about.Masters, master)
	}
	p.api.Cluster, p.api.Health = about, p.clusterHealth
	p.registry.MustRegister(clusterMetrics(p.member.Here, about.Masters))
}
