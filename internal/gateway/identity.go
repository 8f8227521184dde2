package gateway

import (
	"log/slog"

	"saltgate/auth"
	"saltgate/auth/sso"
	"saltgate/internal/config"
	"saltgate/internal/salt"
	"saltgate/internal/seal"
	"saltgate/internal/store"
)

// newSessions calls neither the master nor the identity provider, so either may be down.
func newSessions(cfg config.Config, master *salt.Master, db *store.DB, key *seal.Key, log *slog.Logger) (*auth.Sessions, error) {
	options := auth.Options{
		Master: master, Store: db, Key: key, Grants: grants(cfg), LoginsPerMinute: cfg.Limits.LoginsPerMinute, Log: log,
		Keys: db, Minter: master, Identity: cfg.Identity, KeySettings: cfg.Keys,
	}
	if cfg.SaltAPI.Replace { // or /v1/login would be a way round api_acl, at the address that it guarded
		options.MayLogIn = master.Config().Rest.MayLogIn
	}
	if cfg.SSO.Issuer != "" {
		var err error
		if options.Provider, err = sso.New(cfg.SSO, key); err != nil {
			return nil, err
		}
	}
	return auth.New(options), nil
}
