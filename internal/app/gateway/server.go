package gateway

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strconv"
	"time"

	"saltgate/handlers"
	"saltgate/internal/config"
)

const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute
	headerBytes   = 64 << 10
	// drainTimeout outlasts a wheel call, the slowest request, and is within the 90 s that systemd allows.
	drainTimeout = 75 * time.Second
)

// server is a port that is bound, and not yet served.
type server struct {
	listener net.Listener
	tls      *tlsFiles // nil for plain HTTP
	url      string
	log      *slog.Logger
}

func listen(cfg config.Config, log *slog.Logger) (*server, error) {
	s := &server{log: log}
	scheme := "http"
	var err error
	if cfg.TLS.Cert != "" {
		scheme = "https"
		s.tls, err = loadTLSFiles(cfg.TLS, log)
		if err != nil {
			return nil, err
		}
	}
	s.listener, err = net.Listen("tcp", cfg.Listen)
	if err != nil {
		return nil, fmt.Errorf("cannot listen (choose another address with --listen): %w", err)
	}
	bound := s.listener.Addr().(*net.TCPAddr)
	// The config checks only the name, and "localhost" can be made to mean anything.
	if s.tls == nil && !cfg.AllowPlainHTTP && !bound.IP.IsLoopback() {
		s.listener.Close()
		return nil, fmt.Errorf("listen: %s is %s, which is not loopback; set tls.cert and tls.key, or allow_plain_http", cfg.Listen, bound.IP)
	}
	host, _, _ := net.SplitHostPort(cfg.Listen)
	if bound.IP.IsUnspecified() {
		host = "localhost"
	}
	s.url = scheme + "://" + net.JoinHostPort(host, strconv.Itoa(bound.Port))
	return s, nil
}

// serve calls opts.Ready once it serves. It returns when ctx has ended and the requests have.
// It sets no timeout for whole requests, which would end streams: the API has its own.
func (s *server) serve(ctx context.Context, api *handlers.API, opts Options) error {
	httpServer := &http.Server{
		Handler: api, ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: headerBytes,
		ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	stopped := make(chan struct{})
	var serveErr error
	go func() {
		defer close(stopped)
		if s.tls != nil {
			httpServer.TLSConfig = &tls.Config{GetConfigForClient: s.tls.forClient}
			serveErr = httpServer.ServeTLS(s.listener, "", "")
		} else {
			serveErr = httpServer.Serve(s.listener)
		}
	}()
	s.log.Info("listening", "url", s.url)
	stopReloading := background(ctx, func(ctx context.Context) { s.reloadOn(ctx, opts.Reload) })
	defer stopReloading()
	if opts.Ready != nil {
		opts.Ready(s.url)
	}
	var err error
	select {
	case <-ctx.Done():
	case <-stopped:
		err = fmt.Errorf("serve: %w", serveErr)
	}

	s.log.Info("shutting down")
	api.Drain()
	drainCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if httpServer.Shutdown(drainCtx) != nil {
		s.log.Warn("some requests did not end in time, and were cut")
		httpServer.Close()
	}
	api.Wait()
	<-stopped
	return err
}

func (s *server) reloadOn(ctx context.Context, signals <-chan os.Signal) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-signals:
			s.log.Info("asked to reload; a change of the settings takes a restart")
			if s.tls != nil {
				s.tls.reload()
			}
		}
	}
}
