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
	"saltgate/jobs"
)

// withSaltAPI puts salt-api's routes in front of the router, since the master's config names
// their paths, and their CORS rules are others.
func (a *API) withSaltAPI(own http.Handler) http.Handler {
	if a.options.SaltAPI == nil {
		return own
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c, path, server := w.(*call), r.URL.EscapedPath(), a.options.SaltAPI()
		// Probes come from wherever the load balancer is, and tell nothing.
		if server == nil || path == "/healthz" || path == "/readyz" {
			own.ServeHTTP(w, r)
			return
		}
		taken := strings.HasPrefix(path, "/v1/") || path != "/" &&
			(a.router.Match(chi.NewRouteContext(), http.MethodGet, path) || a.router.Match(chi.NewRouteContext(), http.MethodPost, path))
		if c.r = r; !server.Serve(exchange{c, a}, r, taken) {
			own.ServeHTTP(w, r)
		}
	})
}

// exchange is a call as package saltapi sees it. [saltapi.Exchange] documents the methods.
type exchange struct {
	*call
	api *API
}

func (x exchange) Name(route string)                { x.route = "salt-api " + route }
func (x exchange) Body(limit int64) ([]byte, error) { return x.text(limit) }
func (x exchange) Hold() (func(), error)            { return x.api.hold(x.call, kindWait) }
func (x exchange) Draining() context.Context        { return x.api.draining }

func (x exchange) Flush() error {
	if err := x.flush(); err != nil {
		return fmt.Errorf("%w: %w", errWrite, err)
	}
	return nil
}

func (x exchange) Address() netip.Addr {
	return request.ClientAddress(x.r, x.api.options.TrustedProxies)
}

func (x exchange) Admit(user *auth.Principal) error {
	if x.user = user; user == nil {
		return x.api.limits.allowRequest(x.Address().String())
	}
	return x.api.enter(x.call)
}

func (x exchange) Record(entry audit.Entry, err error) {
	if entry.Subject != "" {
		x.job = entry.Subject
	}
	x.api.record(x.call, entry, err)
}

func (x exchange) Explain(err error) *problem.Problem {
	p := x.api.explain(x.call, err)
	x.code = string(p.Code)
	return p
}

// feed takes a failure of send for one to reach the client, unless it says that the token is over.
func (x exchange) feed(ctx context.Context, stream *jobs.Stream, send func([]*events.Event) error) error {
	ctx, stop := x.api.watch(ctx, x.user)
	defer stop()
	return x.api.pump(ctx, stream, func(batch []*events.Event, _ bool) error {
		err := send(batch)
		if err != nil && !errors.Is(err, auth.ErrTokenExpired) {
			return fmt.Errorf("%w: %w", errWrite, err)
		}
		return err
	})
}

func (x exchange) Stream(serve func(saltapi.Feed) error) error {
	release, err := x.api.hold(x.call, kindOf(request.SSE))
	if err != nil {
		return err
	}
	defer release()
	err = serve(x.feed)
	if end, ok := endingOf(err); ok {
		x.api.noteEnding(x.call, end, err)
	}
	return nil
}

func (x exchange) Socket(serve func(saltapi.Feed, saltapi.Socket) error) error {
	release, err := x.api.hold(x.call, kindWebSocket)
	if err != nil {
		return err
	}
	defer release()
	x.api.sockets.Add(1)
	defer x.api.sockets.Done()
	wire, err := upgrade(x.call)
	if errors.Is(err, context.Canceled) {
		return nil // the connection is gone, and can be told nothing
	} else if err != nil {
		return err
	}
	defer wire.conn.Close()
	x.status = http.StatusSwitchingProtocols
	wire.conn.SetReadLimit(x.api.options.Limits.Body)
	socket := plainSocket{wire, make(chan struct{})}
	err = serve(x.feed, socket)
	if end, ok := endingOf(err); ok {
		x.api.noteEnding(x.call, end, err)
		if wire.control(websocket.CloseMessage, websocket.FormatCloseMessage(end.closeCode, end.reason)) == nil {
			select {
			case <-socket.over:
			case <-time.After(closeGrace):
			}
		}
	}
	return nil
}

// plainSocket is a wire without /v1's protocol. It asks for no pongs, which some clients do not send.
type plainSocket struct {
	wire *wire
	over chan struct{} // closed by the read that fails, which must be the last
}

func (s plainSocket) Text(message []byte) error { return s.wire.text(message) }
func (s plainSocket) Ping() error               { return s.wire.control(websocket.PingMessage, nil) }

func (s plainSocket) Read() ([]byte, error) {
	_, message, err := s.wire.conn.ReadMessage()
	if err != nil {
		close(s.over)
	}
	return message, err
}
