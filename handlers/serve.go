package handlers

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/rs/cors"

	"saltgate/handlers/request"
)

// statusClientLeft is nginx's number for a request that got no reply because its client left.
const statusClientLeft = 499

var requestID = regexp.MustCompile(`^[\w.-]{1,64}$`)

// ServeHTTP gives each request an id, deadlines and a line in the log, and outlives its panics.
func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	start := time.Now()
	c := &call{
		ResponseWriter: w, r: r, control: http.NewResponseController(w),
		writeTimeout: a.options.Timing.Write, id: r.Header.Get("X-Request-Id"),
	}
	if c.id == "" || !requestID.MatchString(c.id) {
		c.id = "r_" + rand.Text()[:16]
	}
	header := w.Header()
	header.Set("X-Request-Id", c.id)
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	if r.ContentLength != 0 {
		_ = c.control.SetReadDeadline(start.Add(a.options.Timing.Body)) // see armWrite
	}
	// Load balancers probe with HEAD. The server knows the true method, and drops the body.
	if r.Method == http.MethodHead && !strings.HasPrefix(r.URL.Path, "/v1/") {
		r = r.Clone(r.Context())
		r.Method = http.MethodGet
	}
	defer func() { a.finish(c, start, recover()) }()
	a.handler.ServeHTTP(c, r)
}

func (a *API) finish(c *call, start time.Time, panicked any) {
	a.leave(c)
	begun := c.status != 0
	if panicked != nil {
		a.refuse(c, panicError(panicked))
	}
	if c.status != http.StatusSwitchingProtocols && c.code != reasonSlow {
		c.armWrite() // for what the server sends once the handler has returned
	}
	c.status = cmp.Or(c.status, statusClientLeft)
	took := time.Since(start)
	a.metrics.observe(c, took)
	a.logCall(c, took)
	if panicked != nil && begun {
		panic(http.ErrAbortHandler) // so that half a reply does not pass for a whole one
	}
}

func panicError(panicked any) error { return fmt.Errorf("panic: %v\n%s", panicked, debug.Stack()) }

// logCall logs the route's pattern, and never the path or query, where a client may have put a secret.
func (a *API) logCall(c *call, took time.Duration) {
	level := slog.LevelInfo
	if c.route != "" && !strings.HasPrefix(c.route, "/v1/") && !strings.HasPrefix(c.route, "salt-api /") {
		level = slog.LevelDebug
	}
	if !a.log.Enabled(c.ctx(), level) {
		return
	}
	attributes := append(make([]slog.Attr, 0, 9),
		slog.String("request", c.id), slog.String("method", knownMethod(c.r.Method)), slog.String("route", cmp.Or(c.route, "none")),
		slog.Int("status", c.status), slog.Duration("took", took.Round(time.Microsecond)), slog.String("client", a.clientAddress(c)))
	if c.user != nil {
		attributes = append(attributes, slog.String("user", c.user.ID()))
	}
	if c.job != "" {
		attributes = append(attributes, slog.String("job", c.job))
	}
	if c.code != "" {
		attributes = append(attributes, slog.String("code", c.code))
	}
	a.log.LogAttrs(c.ctx(), level, "request", attributes...)
}

func (a *API) clientAddress(c *call) string {
	return request.ClientAddress(c.r, a.options.TrustedProxies).String()
}

// knownMethod keeps a client from making up labels.
func knownMethod(method string) string {
	switch method {
	case http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodOptions:
		return method
	}
	return "other"
}

func (a *API) withCORS(next http.Handler) http.Handler {
	if len(a.options.Origins) == 0 {
		return next // to the library, no origins means all
	}
	return cors.New(cors.Options{
		AllowedOrigins: a.options.Origins,
		AllowedMethods: []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete},
		AllowedHeaders: []string{"*"},
		ExposedHeaders: []string{"Location", "Retry-After", "Idempotent-Replayed", "Wait-Interrupted", "X-Request-Id"},
		MaxAge:         600,
	}).Handler(next)
}

// originAllowed admits programs, which send no Origin, our own pages, and the listed ones.
func (a *API) originAllowed(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	return origin == "" || slices.Contains(a.options.Origins, origin) || sameHost(origin, r)
}
