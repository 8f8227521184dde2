package gateway

import (
	"fmt"

	"saltgate/auth"
	"saltgate/handlers/saltapi"
)

func (p *parts) addSaltAPI() error {
	master := p.masters[0]
	rest := master.Config().Rest
	if !p.cfg.SaltAPI.Enabled {
		return nil
	}
	if !master.Config().Known() {
		p.log.Warn("salt-api's routes are off until this gateway is restarted, as the first master, whose config has their rules, has never been heard")
		return nil
	}
	// To serve without a rule about addresses that cannot be read would let in whom it keeps out.
	if rest.Problem != nil {
		return fmt.Errorf("read the Salt master's config (or set salt_api.enabled to false): %w", rest.Problem)
	}
	if rest.OpenWebhook {
		p.log.Warn("anyone who reaches this gateway can fire salt/netapi/hook events, as rest_cherrypy has webhook_disable_auth")
	}
	p.api.SaltAPI = saltapi.New(saltapi.Options{
		Jobs: p.jobs, Tokens: auth.NewHexTokens(p.sessions, master), Master: master, Rest: rest,
		OwnsPort: p.cfg.SaltAPI.Replace, Limits: p.cfg.Limits, Origins: p.cfg.CORS.Origins, Version: p.api.Version, Log: p.log,
	})
	return nil
}
