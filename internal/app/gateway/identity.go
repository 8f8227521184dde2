package gateway

import (
	"saltgate/auth"
	"saltgate/auth/sso"
	"saltgate/internal/store/authstore"
)

// newSessions calls neither the master nor the identity provider, so either may be down.
func (p *parts) newSessions() (*auth.Service, error) {
	cfg, master := p.cfg, p.masters[0]
	options := auth.Options{
		Master: master, Store: authstore.New(p.db), Key: p.key, Grants: grants(cfg), LoginsPerMinute: cfg.Limits.LoginsPerMinute, Log: p.log,
		Keys: authstore.New(p.db), Minter: master, Identity: cfg.Identity, KeySettings: cfg.Keys, Cluster: p.shared,
	}
	if cfg.SaltAPI.Replace { // or /v1/login would be a way round api_acl, at the address that it guarded
		options.MayLogIn = master.Config().Rest.MayLogIn
	}
	if cfg.SSO.Issuer != "" {
		var err error
		if options.Provider, err = sso.New(cfg.SSO, p.key); err != nil {
			return nil, err
		}
	}
	return auth.New(options), nil
}
