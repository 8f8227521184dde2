// Package gateway puts Saltgate's parts together, and starts and stops them in order.
//
// alone.go and member.go each prepare a [platform]: for a gateway that stands alone, and for one of
// a cluster. services.go builds the services on it, api.go the routes, and lifecycle.go runs them.
package gateway

import (
	"context"
	"errors"
	"log/slog"
	"os"

	"saltgate/handlers"
	"saltgate/internal/config"
)

// Options are what a gateway needs beside its settings. All may be zero.
type Options struct {
	Log     *slog.Logger
	Version string
	// Ready is called once, with the base URL, when requests are being served.
	Ready func(url string)
	// Reload has the TLS files read again, each time that it delivers.
	Reload <-chan os.Signal
}

// Run serves until ctx ends, and then returns nil once requests in flight have been
// answered and every job's state is stored. A master that is down does not stop it.
func Run(ctx context.Context, cfg config.Config, opts Options) error {
	if opts.Log == nil {
		opts.Log = slog.New(slog.DiscardHandler)
	}
	opts.Log = handlers.WithRequestIDs(opts.Log)
	if err := cfg.Validate(); err != nil {
		return err
	}
	if cfg.Cluster.Connector != "" {
		return errors.New("this config is a connector's (cluster.connector): run `saltgate connect`")
	}
	if cfg.Cluster.On() {
		return runInCluster(ctx, cfg, opts)
	}
	return runAlone(ctx, cfg, opts)
}
