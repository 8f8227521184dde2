// Package handlers serves Saltgate's API over HTTP, SSE and WebSocket.
//
// To add a resource, write a file with its handlers, list them in routes.go, and
// describe them in package openapi. A handler returns its errors: errors.go turns
// them into problems.
package handlers

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/prometheus/client_golang/prometheus"

	"saltgate/auth"
	"saltgate/handlers/saltapi"
	"saltgate/internal/config"
	"saltgate/internal/features/audit"
	"saltgate/internal/features/fleet"
	"saltgate/internal/features/reactor"
	"saltgate/internal/salt"
	"saltgate/jobs"
)

// Options configure [New]. All is required, except where a default is given.
type Options struct {
	Jobs     *jobs.Service
	Auth     *auth.Service
	Fleet    *fleet.Fleet
	Reactor  *reactor.Service
	Audit    *audit.Trail
	Chat     ChatOptions
	Webhooks WebhookOptions
	SaltAPI  func() *saltapi.Server // nil, or a nil result, leaves its routes out
	Cluster  *Cluster               // nil for a gateway that stands alone
	// Health reports on the master. It is called for each probe and scrape, so it must be cheap.
	Health func() salt.Health

	Limits         config.Limits
	Origins        []string // of the pages that may call the API; none by default
	TrustedProxies []netip.Prefix
	Timing         Timing

	// Registry is what /metrics serves. The default is a new one.
	Registry *prometheus.Registry
	Version  string
	Log      *slog.Logger
}

// Timing sets how patient the API is. Zero fields take the defaults.
type Timing struct {
	// Heartbeat is the longest silence on a stream: 15 s.
	Heartbeat time.Duration
	// Body is the time in which a request's body must arrive: 30 s.
	Body time.Duration
	// Write is the time for which a client may take nothing of what waits for it: 10 s.
	Write time.Duration
}

// API is the handler of all routes.
type API struct {
	options Options
	jobs    *jobs.Service
	auth    *auth.Service
	log     *slog.Logger

	router  *chi.Mux
	handler http.Handler // the router, behind CORS
	limits  *limits
	metrics *metrics

	draining context.Context
	drain    context.CancelFunc
	sockets  sync.WaitGroup
}

// New returns the API. It starts no goroutine.
func New(options Options) *API {
	options.Timing = Timing{
		Heartbeat: cmp.Or(options.Timing.Heartbeat, 15*time.Second),
		Body:      cmp.Or(options.Timing.Body, 30*time.Second),
		Write:     cmp.Or(options.Timing.Write, 10*time.Second),
	}
	if options.Registry == nil {
		options.Registry = prometheus.NewRegistry()
	}
	a := &API{
		options: options, jobs: options.Jobs, auth: options.Auth, log: options.Log,
		limits: newLimits(options.Limits), metrics: newMetrics(options),
	}
	a.draining, a.drain = context.WithCancel(context.Background())
	a.router = a.newRouter()
	a.handler = a.withSaltAPI(a.withCORS(a.router))
	return a
}

// Drain ends every stream and wait with the reason, and refuses new ones. Other
// requests run to their end.
func (a *API) Drain() { a.drain() }

// Wait returns when all WebSockets are closed, which [http.Server.Shutdown] does
// not wait for. Call it after that and [API.Drain].
func (a *API) Wait() { a.sockets.Wait() }

// watch returns a context that also ends with the user's session and with
// [API.Drain]. [context.Cause] tells which.
func (a *API) watch(ctx context.Context, user *auth.Principal) (context.Context, context.CancelFunc) {
	recordBeforeWait(ctx)
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(a.draining, func() { cancel(jobs.ErrStopped) })
	ctx, unwatch := a.auth.Credentials.Watch(ctx, user)
	return ctx, func() { stop(); unwatch(); cancel(nil) }
}
