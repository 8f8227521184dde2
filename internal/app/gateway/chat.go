package gateway

import (
	"context"

	"saltgate/handlers"
	"saltgate/internal/features/chat"
	"saltgate/internal/features/chat/mattermost"
	"saltgate/internal/features/chat/slack"
	"saltgate/internal/store/chatstore"
)

// addChat calls no platform, so either may be down.
func (p *parts) addChat() (err error) {
	settings, routes := p.cfg.Chat, &p.api.Chat
	if routes.URL = settings.URL; !settings.On() {
		return nil
	}
	platforms := map[string]chat.Platform{}
	if settings.Slack.On() {
		if routes.Slack, err = slack.New(settings.Slack); err != nil {
			return err
		}
		platforms[slack.Name] = routes.Slack
	}
	if settings.Mattermost.On() {
		if routes.Mattermost, err = mattermost.New(settings, p.key); err != nil {
			return err
		}
		platforms[mattermost.Name] = routes.Mattermost
	}
	routes.Service, err = chat.New(chat.Options{
		Settings: settings, Platforms: platforms, Accounts: p.accounts, Jobs: p.jobs, Store: chatstore.New(p.leaderDB), Key: p.key,
		Audit: p.trail.Record, Explain: handlers.Explain, Log: p.log, Leader: p.leader,
	})
	if err != nil {
		return err
	}
	// Workers stop in reverse, so the socket closes before the service that it feeds.
	p.workers = append(p.workers, routes.Service.Run)
	if app := routes.Slack; app != nil && app.TakesSocket() {
		p.workers = append(p.workers, func(ctx context.Context) { app.Listen(ctx, routes.Service.Handle, p.log) })
	}
	return nil
}
