package handlers

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/gorilla/websocket"

	"saltgate/auth"
	"saltgate/events"
	"saltgate/handlers/problem"
	"saltgate/handlers/request"
	"saltgate/handlers/saltapi"
	"saltgate/internal/features/audit"
	"saltgate/jobs/history"
)

// withSaltAPI puts salt-api's routes in front of the router, since the master's config names
// their paths, and their CORS rules are others.
func (a *API) withSaltAPI(saltAPI func() *saltapi.Server, own http.Handler) http.Handler {
	if saltAPI == nil {
		return own
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c, path, server := w.(*call), r.URL.EscapedPath(), saltAPI()
		// Probes come from wherever the load balancer is, and tell nothing.
		if server == nil || path == "/healthz" || path == "/readyz" {
			own.ServeHTTP(w, r)
			return
		}
		taken := strings.HasPrefix(path, "/v1/") || path != "/" &&
			(a.router.Match(chi.NewRouteContext(), http.MethodGet, path) || a.router.Match(chi.NewRouteContext(), http.MethodPost, path))
		c.r = r
		served := server.Serve(exchange{call: c, limits: a.limits, streams: a.streams}, r, taken)
		if !served {
			own.ServeHTTP(w, r)
		}
	})
}

// exchange is a call as package saltapi sees it. [saltapi.Exchange] documents the methods.
type exchange struct {
	*call
	limits  *limits
	streams *streams
}

func (x exchange) Name(route string)                { x.route = "salt-api " + route }
func (x exchange) Body(limit int64) ([]byte, error) { return x.text(limit) }
func (x exchange) Hold() (func(), error)            { return x.streams.hold(x.call, kindWait) }
func (x exchange) Draining() context.Context        { return x.streams.draining }

func (x exchange) Flush() error {
	if err := x.flush(); err != nil {
		return fmt.Errorf("%w: %w", errWrite, err)
	}
	return nil
}

func (x exchange) Address() netip.Addr { return x.clientIP() }

func (x exchange) Admit(user *auth.Principal) error {
	x.user = user
	if user == nil {
		return x.limits.allowRequest(x.Address().String())
	}
	return x.limits.enter(x.call)
}

func (x exchange) Record(entry audit.Entry, err error) {
	if entry.Subject != "" {
		x.job = entry.Subject
	}
	x.record(entry, err)
}

func (x exchange) Explain(err error) *problem.Problem {
	p := x.explain(err)
	x.code = string(p.Code)
	return p
}

// feed takes a failure of send for one to reach the client, unless it says that the token is over.
func (x exchange) feed(ctx context.Context, stream *history.Stream, send func([]*events.Event) error) error {
	ctx, stop := x.streams.watch(ctx, x.call)
	defer stop()
	return x.streams.pump(ctx, stream, func(batch []*events.Event, _ bool) error {
		err := send(batch)
		if err != nil && !errors.Is(err, auth.ErrTokenExpired) {
			return fmt.Errorf("%w: %w", errWrite, err)
		}
		return err
	})
}

func (x exchange) Stream(serve func(saltapi.Feed) error) error {
	release, err := x.streams.hold(x.call, kindOf(request.SSE))
	if err != nil {
		return err
	}
	defer release()
	err = serve(x.feed)
	if end, ok := closeReasonOf(err); ok {
		x.streams.noteClose(x.call, end, err)
	}
	return nil
}

func (x exchange) Socket(serve func(saltapi.Feed, saltapi.Socket) error) error {
	err := x.streams.withSocket(x.call, func(frames *frameWriter) {
		defer frames.conn.Close()
		frames.conn.SetReadLimit(x.options.limits.Body)
		socket := plainSocket{frames, make(chan struct{})}
		err := serve(x.feed, socket)
		if end, ok := closeReasonOf(err); ok {
			x.streams.noteClose(x.call, end, err)
			socket.sendClose(end)
		}
	})
	if errors.Is(err, context.Canceled) {
		return nil // the connection is gone, and can be told nothing
	}
	return err
}

// plainSocket is a WebSocket without /v1's protocol. It asks for no pongs, which some clients do not send.
type plainSocket struct {
	frames *frameWriter
	over   chan struct{} // closed by the read that fails, which must be the last
}

func (s plainSocket) Text(message []byte) error { return s.frames.text(message) }
func (s plainSocket) Ping() error               { return s.frames.control(websocket.PingMessage, nil) }

func (s plainSocket) Read() ([]byte, error) {
	_, message, err := s.frames.conn.ReadMessage()
	if err != nil {
		close(s.over)
	}
	return message, err
}

// sendClose gives the reason, and waits briefly for the client's answer.
func (s plainSocket) sendClose(end closeReason) {
	err := s.frames.control(websocket.CloseMessage, websocket.FormatCloseMessage(end.closeCode, end.reason))
	if err != nil {
		return
	}
	select {
	case <-s.over:
	case <-time.After(closeGrace):
	}
}
