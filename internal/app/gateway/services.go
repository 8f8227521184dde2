package gateway

import (
	"context"
	"errors"
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"

	"saltgate/auth"
	"saltgate/events"
	"saltgate/handlers"
	"saltgate/internal/base/leader"
	"saltgate/internal/base/seal"
	"saltgate/internal/cluster"
	"saltgate/internal/config"
	"saltgate/internal/features/audit"
	"saltgate/internal/features/chat"
	"saltgate/internal/features/fleet"
	"saltgate/internal/features/reactor"
	"saltgate/internal/features/webhook"
	"saltgate/internal/masterhost"
	"saltgate/internal/store"
	"saltgate/internal/store/auditstore"
	"saltgate/internal/store/commit"
	"saltgate/internal/store/jobstore"
	"saltgate/internal/store/reactionstore"
	"saltgate/internal/store/webhookstore"
	"saltgate/jobs"
)

// parts are what a gateway is made of. None runs until [parts.own].
type parts struct {
	cfg     config.Config
	log     *slog.Logger
	db      *store.DB
	key     *seal.Key
	masters []masterhost.Master

	journal commit.Journal
	// leaderDB is db for the leader's own tables. In a cluster it refuses the writes of one that was replaced.
	leaderDB *store.DB

	// These are nil for a gateway that stands alone.
	member *cluster.Member
	leader leader.Link
	shared *auth.Cluster

	registry  *prometheus.Registry
	sessions  *auth.Service
	accounts  *auth.Accounts
	outbox    *webhook.Outbox
	hooks     *webhook.Hooks
	events    *events.Log
	reactions *reactor.Service
	jobs      *jobs.Service
	fleet     *fleet.Fleet
	trail     *audit.Trail

	api handlers.Options
	// workers run on the gateway that owns the open jobs, from before its first request until after its last.
	workers []func(context.Context)
}

// assembleCore makes what the features stand on.
func (p *parts) assembleCore(version string) (err error) {
	cfg := p.cfg
	if p.sessions, err = p.newSessions(); err != nil {
		return err
	}
	var outboxErr, hooksErr error
	p.outbox, outboxErr = webhook.NewOutbox(context.Background(), cfg.Webhooks, p.sessions.Users, p.key, p.log)
	p.hooks, hooksErr = webhook.NewHooks(context.Background(), cfg.Webhooks.Inbound, p.sessions.Users)
	if err := errors.Join(outboxErr, hooksErr); err != nil {
		return err
	}
	var users credentials = p.sessions.Credentials
	if cfg.Chat.On() {
		p.accounts = p.sessions.Accounts(chat.Owners(cfg.Chat))
		users = p.accounts
	}
	committer := commit.New(p.db, p.journal, webhookstore.Participant(p.outbox))
	p.registry = prometheus.NewRegistry()
	p.reactions = reactor.New(reactor.Options{
		Masters: as[reactor.Master](p.masters), Leader: p.leader,
		Store: reactionstore.New(p.leaderDB, committer), Events: p.events, Log: p.log, Retention: cfg.History.Retention, Keep: cfg.History.MaxJobs,
	})
	p.jobs = jobs.New(jobs.Options{
		Masters: as[jobs.Master](p.masters), Leader: p.leader,
		Store: jobstore.New(p.leaderDB, committer), Events: p.events, Observer: p.reactions, Key: p.key, Log: p.log, Settings: jobSettings(cfg),
		Resume: p.hooks.Resumer(resumer(users)),
	})
	p.reactions.Jobs, p.reactions.Hints = p.jobs, p.jobs
	p.registry.MustRegister(p.reactions.Metrics())
	p.fleet = fleet.New(p.jobs.Sighting, as[fleet.Master](p.masters)...)
	p.jobs.Match, p.jobs.Fire = p.fleet.Match, firer(p.reactions)
	p.trail = audit.New(auditstore.New(p.db), cfg.Audit.Retention, p.log)
	p.api = handlers.Options{
		Jobs: p.jobs, Reactor: p.reactions, Fleet: p.fleet, Auth: p.sessions, Audit: p.trail, Health: p.masters[0].Health,
		Limits: cfg.Limits, Origins: cfg.CORS.Origins, TrustedProxies: cfg.TrustedProxies, Registry: p.registry, Version: version, Log: p.log,
	}
	return nil
}

// as gives a package the masters as it knows them.
func as[T any](masters []masterhost.Master) []T {
	all := make([]T, len(masters))
	for i, master := range masters {
		all[i] = master.(T)
	}
	return all
}

func (p *parts) addFeatures() error {
	for _, add := range []func() error{p.addChat, p.addWebhooks, p.addSaltAPI} {
		if err := add(); err != nil {
			return err
		}
	}
	return nil
}
