package gateway

import (
	"context"

	"saltgate/internal/features/webhook"
	"saltgate/internal/store/webhookstore"
)

func (p *parts) addWebhooks() error {
	ctx := context.Background()
	service, err := webhook.New(ctx, webhook.Options{
		Settings: p.cfg.Webhooks, Store: webhookstore.New(p.db), Users: p.sessions, Jobs: p.jobs, Reactor: p.reactions, Key: p.key, Version: p.api.Version, Log: p.log,
		Leader: p.leader,
	})
	if err != nil {
		return err
	}
	if err := service.AdmitRestart(ctx); err != nil { // a full disk must not keep the gateway from serving
		p.log.Error("cannot tell the webhooks' receivers of the restart", "error", err)
	}
	if len(p.cfg.Webhooks.Outbound) > 0 {
		p.jobs.Store, p.reactions.Commit = service.JobStore(p.jobs.Store), service.CommitReactions
	}
	p.jobs.Resume = service.Resumer(p.jobs.Resume)
	p.api.Webhooks.Service = service
	p.registry.MustRegister(service.Metrics())
	p.workers = append(p.workers, service.Run)
	return nil
}
