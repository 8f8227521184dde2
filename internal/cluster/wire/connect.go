// Package wire is how connectors and gateways talk through NATS: sealed messages of any size,
// calls that say whether they may have arrived, and JetStream's streams.
package wire

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"saltgate/internal/config"
)

const (
	redialWait   = 250 * time.Millisecond
	pingInterval = 2 * time.Second
	// writeTimeout bounds a write to a server that has stopped reading. The client holds its lock
	// meanwhile, so its pings and even [Conn.Problem] wait.
	writeTimeout = 5 * time.Second
)

// Conn is a connection to NATS that comes back by itself. While it is down, nothing is
// kept for later: whoever sends learns at once that it did not go.
type Conn struct {
	urls    string
	options []nats.Option
	life    context.Context // ends with [Conn.Close]
	end     context.CancelFunc
	log     *slog.Logger
	first   <-chan struct{} // the first of changed

	current       atomic.Pointer[client]
	clientMu      sync.Mutex // guards subscriptions, and is held while current changes
	subscriptions map[*subscription]struct{}

	mu      sync.Mutex    // guards the rest
	changed chan struct{} // closed and replaced when the connection is made or lost
	problem error
	logged  map[string]bool // the problems that have been logged since the connection was lost
}

// Dial returns at once, and connects when it can. Answers come to subjects under inbox.
func Dial(settings config.NATS, name, inbox string, log *slog.Logger) (*Conn, error) {
	c := &Conn{log: log, changed: make(chan struct{}), logged: map[string]bool{}, subscriptions: map[*subscription]struct{}{}}
	c.first = c.changed
	options, err := credentials(settings)
	if err != nil {
		return nil, err
	}
	up := func(*nats.Conn) { c.setProblem(nil) }
	down := func(conn *nats.Conn, err error) {
		if err != nil && !conn.IsClosed() {
			c.setProblem(err)
		}
	}
	options = append(options, nats.Name(name), nats.CustomInboxPrefix(inbox),
		nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(), nats.ReconnectBufSize(-1),
		nats.ReconnectWait(redialWait), nats.ReconnectJitter(redialWait, redialWait),
		nats.PingInterval(pingInterval), nats.MaxPingsOutstanding(3),
		nats.FlusherTimeout(writeTimeout), nats.ReconnectOnFlusherError(),
		nats.ConnectHandler(up), nats.ReconnectHandler(up), nats.DisconnectErrHandler(down), nats.ReconnectErrHandler(down),
		nats.ErrorHandler(func(conn *nats.Conn, _ *nats.Subscription, err error) {
			if errors.Is(err, nats.ErrAuthorization) {
				down(conn, err)
			} else {
				log.Warn("NATS reports an error", "error", err)
			}
		}))
	options = append(options, nats.ClosedHandler(c.redial))
	c.urls, c.options = strings.Join(settings.URLs, ","), options
	c.life, c.end = context.WithCancel(context.Background())
	if err := c.dial(); err != nil {
		c.end()
		return nil, err
	}
	return c, nil
}

// ownPort differs with each dial.
var ownPort = regexp.MustCompile(`:\d+->`)

// setProblem logs a problem once, however often the dial fails with it.
func (c *Conn) setProblem(problem error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// Under TLS 1.3, a server that refuses the client hangs up after the handshake.
	if errors.Is(problem, nats.ErrTLS) && strings.Contains(problem.Error(), "after TLS handshake") {
		problem = fmt.Errorf("%w; it may want a client certificate that it trusts, in cluster.nats.cert", problem)
	}
	if problem == nil {
		clear(c.logged)
		c.log.Info("connected to NATS")
	} else if text := ownPort.ReplaceAllString(problem.Error(), "->"); !c.logged[text] {
		c.logged[text] = true
		c.log.Warn("NATS is out of reach", "error", problem)
	}
	if problem == nil || c.problem == nil {
		close(c.changed)
		c.changed = make(chan struct{})
	}
	c.problem = problem
}

// Changed returns a channel that is closed when the connection is next made or lost.
func (c *Conn) Changed() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.changed
}

// Problem says why there is no connection, or is nil.
func (c *Conn) Problem() error {
	if c.client().IsConnected() {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.problem == nil {
		return errors.New("NATS is out of reach")
	}
	return fmt.Errorf("NATS is out of reach: %w", c.problem)
}
