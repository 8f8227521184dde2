package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"saltgate/internal/config"
)

// settingFlags have no defaults of their own, so that what is not given leaves the file's value.
type settingFlags struct {
	Config         string   `env:"SALTGATE_CONFIG" placeholder:"FILE" help:"Saltgate's own YAML file; none is needed."`
	SaltConfig     string   `env:"SALTGATE_SALT_CONFIG" placeholder:"DIR" help:"The master's config folder. Default: /etc/salt."`
	Listen         string   `env:"SALTGATE_LISTEN" placeholder:"ADDR" help:"Host and port. Default: 127.0.0.1:8080."`
	ReplaceSaltAPI *bool    `name:"replace-salt-api" env:"SALTGATE_REPLACE_SALT_API" help:"Take over salt-api's address and certificate, from rest_cherrypy in the master's config."`
	Data           string   `env:"SALTGATE_DATA" placeholder:"DIR" help:"The database's folder. Default: /var/lib/saltgate for root, or else ~/.local/state/saltgate."`
	Postgres       string   `env:"SALTGATE_POSTGRES" placeholder:"URL" help:"The database of a cluster."`
	TLSCert        string   `env:"SALTGATE_TLS_CERT" placeholder:"FILE" help:"The certificate chain, in PEM."`
	TLSKey         string   `env:"SALTGATE_TLS_KEY" placeholder:"FILE" help:"The certificate's key, in PEM."`
	AllowPlainHTTP *bool    `env:"SALTGATE_ALLOW_PLAIN_HTTP" help:"Allow HTTP off loopback, behind a proxy that ends TLS."`
	CORSOrigin     []string `env:"SALTGATE_CORS_ORIGIN" placeholder:"URL" help:"An origin whose pages may call the API; may be repeated."`
	LogLevel       string   `env:"SALTGATE_LOG_LEVEL" placeholder:"LEVEL" help:"debug, info, warn or error. Default: info."`
}

// load lays the flags over the file, and the file over the defaults.
func (f settingFlags) load() (config.Config, error) {
	cfg := config.Default()
	var err error
	if f.Config != "" {
		if cfg, err = config.Load(f.Config); err != nil {
			return cfg, err
		}
	}
	cfg.SaltConfig = cmp.Or(f.SaltConfig, cfg.SaltConfig)
	cfg.Listen = cmp.Or(f.Listen, cfg.Listen)
	cfg.Data = cmp.Or(f.Data, cfg.Data)
	cfg.Cluster.Postgres = cmp.Or(f.Postgres, cfg.Cluster.Postgres)
	cfg.TLS.Cert = cmp.Or(f.TLSCert, cfg.TLS.Cert)
	cfg.TLS.Key = cmp.Or(f.TLSKey, cfg.TLS.Key)
	if f.AllowPlainHTTP != nil {
		cfg.AllowPlainHTTP = *f.AllowPlainHTTP
	}
	if len(f.CORSOrigin) > 0 {
		cfg.CORS.Origins = nil
		for _, origin := range f.CORSOrigin {
			cfg.CORS.Origins = append(cfg.CORS.Origins, strings.TrimSpace(origin))
		}
	}
	if f.LogLevel != "" {
		if cfg.Log.Level, err = config.ParseLevel(f.LogLevel); err != nil {
			return cfg, fmt.Errorf("--log-level: got %q, %w", f.LogLevel, err)
		}
	}
	if f.ReplaceSaltAPI != nil {
		cfg.SaltAPI.Replace = *f.ReplaceSaltAPI
	}
	if cfg.SaltAPI.Replace {
		if cfg.Cluster.On() {
			return cfg, errors.New("--replace-salt-api needs the master on this machine; in a cluster, set listen and tls")
		}
		if f.Listen != "" {
			return cfg, errors.New("--replace-salt-api takes the address from the master's config; leave --listen (SALTGATE_LISTEN) out")
		}
		if err := replaceSaltAPI(&cfg); err != nil {
			return cfg, fmt.Errorf("--replace-salt-api: %w", err)
		}
	}
	return cfg, cfg.Validate()
}

func newLogger(settings config.Log, w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: settings.Level}
	if settings.Format == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}
