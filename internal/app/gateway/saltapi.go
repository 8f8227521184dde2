package gateway

import (
	"fmt"
	"sync"

	"saltgate/handlers/saltapi"
)

func (p *parts) addSaltAPI() error {
	master := p.masters[0]
	if !p.cfg.SaltAPI.Enabled {
		return nil
	}
	if master.Config().Known() {
		server, err := p.newSaltAPI()
		p.api.SaltAPI = func() *saltapi.Server { return server }
		return err
	}
	// The routes' rules are in the master's config, and a new cluster's gateways start before its connectors.
	late := sync.OnceValue(func() *saltapi.Server {
		server, err := p.newSaltAPI()
		if err != nil {
			p.log.Error("salt-api's routes are off", "error", err)
		}
		return server
	})
	p.api.SaltAPI = func() *saltapi.Server {
		if !master.Config().Known() {
			return nil
		}
		return late()
	}
	return nil
}

func (p *parts) newSaltAPI() (*saltapi.Server, error) {
	master := p.masters[0]
	rest := master.Config().Rest
	// To serve without a rule about addresses that cannot be read would let in whom it keeps out.
	if rest.Problem != nil {
		return nil, fmt.Errorf("read the Salt master's config (or set salt_api.enabled to false): %w", rest.Problem)
	}
	if rest.OpenWebhook {
		p.log.Warn("anyone who reaches this gateway can fire salt/netapi/hook events, as rest_cherrypy has webhook_disable_auth")
	}
	return saltapi.New(saltapi.Options{
		Jobs: p.jobs, Tokens: p.sessions.SaltAPITokens(master), Master: master, Rest: rest,
		OwnsPort: p.cfg.SaltAPI.Replace, Limits: p.cfg.Limits, Origins: p.cfg.CORS.Origins, Version: p.api.Version, Log: p.log,
	}), nil
}
