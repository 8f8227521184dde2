package gateway

import (
	"context"
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"

	"saltgate/auth"
	"saltgate/events"
	"saltgate/handlers"
	"saltgate/internal/audit"
	"saltgate/internal/config"
	"saltgate/internal/fleet"
	"saltgate/internal/reactor"
	"saltgate/internal/salt"
	"saltgate/internal/seal"
	"saltgate/internal/store"
	"saltgate/jobs"
)

// parts are what a gateway is made of. None runs until [parts.run].
type parts struct {
	cfg    config.Config
	log    *slog.Logger
	db     *store.DB
	key    *seal.Key
	master *salt.Master

	registry  *prometheus.Registry
	sessions  *auth.Sessions
	events    *events.Log
	reactions *reactor.Service
	jobs      *jobs.Service
	fleet     *fleet.Fleet
	trail     *audit.Trail

	api handlers.Options
	// workers start before the first request and stop after the last, while jobs are still tracked.
	workers []func(context.Context)
}

// assemble makes the core, and then the features that stand on it.
func (p *parts) assemble(version string) (err error) {
	cfg := p.cfg
	if p.sessions, err = newSessions(cfg, p.master, p.db, p.key, p.log); err != nil {
		return err
	}
	p.registry = prometheus.NewRegistry()
	p.events = events.NewLog(cfg.Events.Buffer)
	p.reactions = reactor.New(reactor.Options{
		Master: p.master, Store: p.db, Events: p.events, Log: p.log, Retention: cfg.History.Retention, Keep: cfg.History.MaxJobs,
	})
	p.jobs = jobs.New(jobs.Options{
		Master: p.master, Store: p.db, Events: p.events, Observer: p.reactions, Key: p.key, Log: p.log, Settings: jobSettings(cfg),
	})
	p.reactions.Jobs = p.jobs
	p.registry.MustRegister(p.master.Metrics(), p.reactions.Metrics())
	p.fleet = fleet.New(p.master, p.jobs.Sighting)
	p.jobs.Match, p.jobs.Resume, p.jobs.Fire = p.fleet.Match, resumer(p.sessions), firer(p.reactions)
	p.trail = audit.New(p.db, cfg.Audit.Retention, p.log)
	p.api = handlers.Options{
		Jobs: p.jobs, Reactor: p.reactions, Fleet: p.fleet, Sessions: p.sessions, Audit: p.trail, Health: p.master.Health,
		Limits: cfg.Limits, Origins: cfg.CORS.Origins, TrustedProxies: cfg.TrustedProxies, Registry: p.registry, Version: version, Log: p.log,
	}
	for _, add := range []func() error{p.addChat, p.addWebhooks, p.addSaltAPI} {
		if err := add(); err != nil {
			return err
		}
	}
	return nil
}

func jobSettings(cfg config.Config) jobs.Settings {
	return jobs.Settings{
		Timeout: cfg.Jobs.Timeout, StallAfter: cfg.Jobs.StallAfter, ConnectTimeout: cfg.Jobs.ConnectTimeout,
		ProgressLimit: cfg.Jobs.ProgressLimit, SensitiveFunctions: cfg.Jobs.SensitiveFunctions,
		Retention: cfg.History.Retention, MaxJobs: cfg.History.MaxJobs, IgnoreFunctions: cfg.History.IgnoreFunctions,
		MaxOpenJobs: cfg.Limits.OpenJobs, ProbesPerSecond: float64(cfg.Probes.PerSecond),
		LivenessProbes: cfg.Probes.Liveness, LogProbes: cfg.Probes.Log, ProcessProbes: cfg.Probes.Process,
		Approvals: approvalPolicy(cfg.Approvals),
	}
}

func grants(cfg config.Config) []auth.Grant {
	all := make([]auth.Grant, len(cfg.Events.Grants))
	for i, grant := range cfg.Events.Grants {
		all[i] = auth.Grant{User: grant.User, Read: grant.Read, Fire: grant.Fire}
	}
	return all
}
