package main

import (
	"errors"
	"fmt"

	"saltgate/internal/config"
	"saltgate/internal/salt"
)

// replaceSaltAPI gives the settings salt-api's address and, unless they have their own, its certificate.
func replaceSaltAPI(cfg *config.Config) error {
	master, err := salt.LoadConfig(cfg.SaltConfig)
	if err != nil {
		return err
	}
	switch rest := master.Rest; {
	case rest.Problem != nil:
		return rest.Problem
	case rest.Address == "":
		return fmt.Errorf("the master's config in %s sets no rest_cherrypy.port, so there is no address to take over; use --listen", master.Dir)
	case rest.ClientCerts:
		return errors.New("rest_cherrypy asks clients for certificates, which Saltgate does not check; let a proxy do that, and use --listen")
	case cfg.TLS.Cert != "":
	case rest.DisableSSL:
		cfg.AllowPlainHTTP = true
	case rest.Cert == "" || rest.Key == "":
		return errors.New("rest_cherrypy needs ssl_crt and ssl_key, or else disable_ssl")
	default:
		cfg.TLS = config.TLS{Cert: rest.Cert, Key: rest.Key, Chain: rest.Chain}
	}
	cfg.Listen = master.Rest.Address
	return nil
}
