package gateway

import (
	"context"

	"saltgate/internal/features/webhook"
	"saltgate/internal/store/webhookstore"
)

func (p *parts) addWebhooks() error {
	ctx := context.Background()
	service := webhook.New(webhook.Options{
		Outbox: p.outbox, Hooks: p.hooks, Store: webhookstore.New(p.leaderDB), Jobs: p.jobs, Reactor: p.reactions,
		Version: p.api.Version, Log: p.log, Leader: p.leader,
	})
	if err := service.AdmitRestart(ctx); err != nil { // a full disk must not keep the gateway from serving
		p.log.Error("cannot tell the webhooks' receivers of the restart", "error", err)
	}
	p.api.Webhooks.Service = service
	p.registry.MustRegister(service.Metrics())
	p.workers = append(p.workers, service.Run)
	return nil
}
