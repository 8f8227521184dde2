package config

import "errors"

// SaltAPI sets how salt-api's routes are served. The rest is under rest_cherrypy in the master's config.
type SaltAPI struct {
	Enabled bool `key:"enabled"`
	// Replace takes over salt-api's address and certificate.
	Replace bool `key:"replace"`
}

func defaultSaltAPI() SaltAPI { return SaltAPI{Enabled: true} }

func (s SaltAPI) check() problems {
	if s.Replace && !s.Enabled {
		return problems{errors.New("salt_api.replace: it needs salt_api.enabled, or salt-api's clients would find nothing at its address")}
	}
	return nil
}
