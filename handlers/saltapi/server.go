// Package saltapi serves the protocol of salt-api's rest_cherrypy, so that its clients work
// unchanged. Jobs, sessions and events are those of /v1. docs/salt-api.md lists where the
// replies differ from salt-api's, and e2e/saltapi holds the rest to the real one.
package saltapi

import (
	"context"
	"log/slog"
	"net/http"
	"net/netip"
	"time"

	"saltgate/auth"
	"saltgate/events"
	"saltgate/handlers/problem"
	"saltgate/internal/base/value"
	"saltgate/internal/config"
	"saltgate/internal/features/audit"
	"saltgate/internal/salt"
	"saltgate/jobs/history"
	"saltgate/jobs/service"
)

// Master is what this package needs from Salt beside jobs. [salt.Master] documents the methods.
type Master interface {
	Name() string
	Config() *salt.Config
	Health() salt.Health
	Fire(ctx context.Context, tag string, data value.Map) error
	Lookup(ctx context.Context, function string, kwargs value.Map) (any, error)
	Connected(ctx context.Context) ([]string, error)
	Grains(id string) (value.Map, bool)
}

// Options configure [New]. All is required, but for Origins.
type Options struct {
	Jobs    *service.Service
	History *history.History
	Tokens  *auth.SaltAPITokens
	Master  Master
	Rest    salt.Rest
	// OwnsPort means that Saltgate listens where salt-api did, so authorized_ips binds every path.
	// Only then do the settings hold that open a route to anyone: they were chosen for that address.
	OwnsPort bool
	Limits   config.Limits
	Origins  []string // of the pages that may call, beside our own
	Version  string
	Log      *slog.Logger
}

// Exchange is one request and its response, within the gateway's limits, log, metrics and audit trail.
type Exchange interface {
	http.ResponseWriter
	// Name gives the route's pattern, for the log and the metrics.
	Name(route string)
	Address() netip.Addr
	// Body reads at most limit bytes, as UTF-8.
	Body(limit int64) ([]byte, error)
	Flush() error

	// Admit says who calls, and counts a request against them. For nil it counts one against the address.
	Admit(user *auth.Principal) error
	// Hold counts the request as one that waits for a job, until release is called.
	Hold() (release func(), err error)
	// Draining ends when the gateway begins to shut down.
	Draining() context.Context

	// Record writes to the audit trail. A Subject is taken for the request's job.
	Record(entry audit.Entry, err error)
	// Explain says what the caller may learn of an error, which the request then ends with.
	Explain(err error) *problem.Problem

	// Stream counts the request as a stream and calls serve. It fails only before that.
	Stream(serve func(Feed) error) error
	// Socket does the same for a WebSocket, which is closed when serve returns.
	Socket(serve func(Feed, Socket) error) error
}

// Feed hands events to send until that fails, the client leaves, the session ends or the gateway
// stops. Heartbeats are among them.
type Feed func(ctx context.Context, stream *history.Stream, send func([]*events.Event) error) error

// Socket is a WebSocket. One goroutine may read while others write.
type Socket interface {
	Read() ([]byte, error)
	Text(message []byte) error
	Ping() error
}

// Server holds the routes. It starts no goroutine that outlasts a request.
type Server struct {
	rest     salt.Rest
	ownsPort bool
	origins  []string
	prefix   []string
	routes   []route

	tokens   *auth.SaltAPITokens
	sessions *sessionHandler
	stats    *stats
}

// New returns a server for the settings as they are now. Like salt-api, it needs a restart to see others.
func New(o Options) *Server {
	bodies := &bodyReader{limits: o.Limits, costlyParse: make(chan struct{}, 1)}
	sessions := &sessionHandler{tokens: o.Tokens, master: o.Master, rest: o.Rest, origins: o.Origins, bodies: bodies, log: o.Log}
	stats := &stats{version: o.Version, start: time.Now()}
	return &Server{
		rest:     o.Rest,
		ownsPort: o.OwnsPort,
		origins:  o.Origins,
		prefix:   segments(o.Rest.RootPrefix),
		routes:   newRoutes(o, sessions, bodies, stats),
		tokens:   o.Tokens,
		sessions: sessions,
		stats:    stats,
	}
}

// call is a request to one of our routes.
type call struct {
	Exchange
	r *http.Request
	// rest is the path's segments after the route's own.
	rest   []string
	format string          // of the reply
	user   *auth.Principal // nil until it is known
	// started counts the jobs that may have been sent. After one, no reply may invite a retry.
	started int
	// recorded means that the audit trail has the error that the request ends with.
	recorded bool
	// commandSessions were opened for this request alone.
	commandSessions []*commandSession
}

func (c *call) ctx() context.Context { return c.r.Context() }

func (c *call) record(entry audit.Entry, err error) {
	c.recorded = err != nil
	c.Record(entry, err)
}

func (s *Server) serve(c *call, r route) {
	defer s.stats.begin()()
	defer s.sessions.endCommandSessions(c)
	c.Name(r.name)
	// The Jenkins plugin fails without this header, and expects other replies if it names Tornado.
	c.Header().Set("Server", "Saltgate (CherryPy compatible)")
	if err := s.dispatch(c, r); err != nil {
		s.refuse(c, r, err)
	}
}

func (s *Server) dispatch(c *call, r route) error {
	if !s.rest.Admits(c.Address()) {
		return errBadIP
	}
	if err := checkOrigin(c, s.origins); err != nil {
		return err
	}
	if c.r.Method == http.MethodOptions {
		answerPreflight(c)
		return nil
	}
	handle, err := r.handler(c)
	if err != nil {
		return err
	}
	if !r.ownFormat {
		// Before anything runs, which salt-api finds out only afterwards.
		c.format, err = negotiate(c.r.Header.Get("Accept"))
		if err != nil {
			return err
		}
	}
	return handle(c)
}

// requireMaster spares the caller a wait for a master that is known to be down.
func requireMaster(master Master) error {
	if health := master.Health(); !health.BusConnected || !health.MasterAnswers {
		return problem.New(problem.MasterUnreachable, "Salt Master is not available.")
	}
	return nil
}
