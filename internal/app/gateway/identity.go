package gateway

import (
	"saltgate/auth"
	"saltgate/auth/sso"
	"saltgate/internal/store/authstore"
)

// newAuth calls neither the master nor the identity provider, so either may be down.
func newAuth(p *platform) (*auth.Service, error) {
	cfg, master := p.cfg, p.masters[0]
	tables := authstore.New(p.db)
	options := auth.Options{
		Master: master, Minter: master, Store: tables, Keys: tables, Key: p.key, Log: p.log, Cluster: p.authCluster,
		Offboardings: tables,
		Grants:       grants(cfg), LoginsPerMinute: cfg.Limits.LoginsPerMinute, Identity: cfg.Identity, KeySettings: cfg.Keys,
	}
	if cfg.SSO.Issuer != "" {
		provider, err := sso.New(cfg.SSO, p.key)
		if err != nil {
			return nil, err
		}
		options.Provider = provider
	}
	return auth.New(options), nil
}
