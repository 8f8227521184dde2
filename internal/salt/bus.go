package salt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"saltgate/internal/base/retry"
	"saltgate/internal/salt/channel"
)

const (
	socketTimeout = 5 * time.Second
	firstRedial   = 50 * time.Millisecond
	slowestRedial = 500 * time.Millisecond // nothing is replayed, so a slow return loses events
)

// eventBus keeps a connection to the master's event bus, and passes what arrives to the gate.
type eventBus struct {
	log      *slog.Logger
	dial     channel.Dialer
	config   *liveConfig
	secrets  *secrets
	gate     *gate
	health   *healthMonitor
	instance string // tells our heartbeats from another Saltgate's

	session atomic.Pointer[session] // nil while the bus is not open
}

func (b *eventBus) keepListening(ctx context.Context) {
	var lastProblem string
	for wait := firstRedial; ; wait = min(2*wait, slowestRedial) {
		wasConnected, err := b.listenOnce(ctx)
		problem := explainBusError(err)
		b.health.update(func(h *healthState) { h.BusConnected, h.busProblem = false, problem })
		if ctx.Err() != nil {
			return
		}
		if wasConnected {
			wait = firstRedial
			b.gate.notify(func(l Listener) { l.Disconnected(problem) })
			b.health.pingSoon()
		}
		if !retry.Sleep(ctx, wait) {
			return
		}
		configErr := b.config.reload()
		if wasConnected || problem != lastProblem {
			b.log.WarnContext(ctx, "not connected to the Salt event bus", "reason", problem)
			if configErr != nil {
				b.log.WarnContext(ctx, "keeping the last good Salt config", "error", configErr)
			}
		}
		lastProblem = problem
	}
}

func explainBusError(err error) string {
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return "the master closed the event bus"
	case errors.Is(err, fs.ErrPermission):
		return fmt.Sprintf("%v; run Saltgate as the master's user", err)
	}
	return err.Error()
}

// listenOnce reads the bus until that fails, and tells whether Connected was called.
func (b *eventBus) listenOnce(ctx context.Context) (wasConnected bool, err error) {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	s := &session{
		bus: b, config: b.config.get(), ended: ctx.Done(),
		framingFound: make(chan struct{}), writer: make(chan net.Conn, 1),
	}
	s.writer <- nil
	network, address := s.config.BusAddress()
	if network == "unix" {
		s.socket, _ = os.Stat(address) // before the dial, so that a swap in between is noticed
	}
	s.conn, err = b.dialSocket(ctx, network, address)
	if err != nil {
		return false, fmt.Errorf("open the event bus: %w", err)
	}
	b.session.Store(s)
	channel.Interrupt(ctx, s.conn)

	var wg sync.WaitGroup
	wg.Go(func() { end(s.watch(ctx)) })
	end(s.readAll())
	wg.Wait()
	b.session.Store(nil)
	closeConn(s.conn)
	closeConn(<-s.writer)
	return s.wasConnected, context.Cause(ctx)
}

func (b *eventBus) dialSocket(ctx context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, socketTimeout)
	defer cancel()
	return b.dial(ctx, network, address)
}

func closeConn(c net.Conn) {
	if c != nil {
		_ = c.Close()
	}
}
