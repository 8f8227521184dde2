package salt

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"saltgate/internal/base/retry"
	"saltgate/internal/base/value"
	"saltgate/internal/salt/channel"
	"saltgate/internal/salt/frame"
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

// session is one connection to the bus.
type session struct {
	bus    *eventBus
	config *Config
	conn   net.Conn
	socket fs.FileInfo     // the socket's file when we dialed; nil on tcp
	ended  <-chan struct{} // closed with the connection

	reads        atomic.Uint64 // counts reads that brought bytes
	announce     sync.Once
	wasConnected bool // set under announce

	framingFound chan struct{} // closed once framing is set
	framing      frame.Framing // for writing
	writer       chan net.Conn // holds the connection for Fire, or nil; taking it is the lock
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
	if s.conn, err = b.dialSocket(ctx, network, address); err != nil {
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

// Read counts progress, so that a huge frame on its way is not taken for silence.
func (s *session) Read(p []byte) (int, error) {
	n, err := s.conn.Read(p)
	if n > 0 {
		s.reads.Add(1)
	}
	return n, err
}

func (s *session) readAll() error {
	b, frames := s.bus, frame.NewReader(s)
	for {
		next, err := frames.Next()
		if err == nil {
			err = s.receive(next)
		}
		switch {
		case err == nil:
		case errors.Is(err, frame.ErrCorrupt):
			s.markConnected()
			b.health.update(func(h *healthState) { h.CorruptFrames++ })
			b.gate.notify(func(l Listener) { l.FrameSkipped(err.Error()) })
		case errors.Is(err, frame.ErrOutOfStep):
			b.health.update(func(h *healthState) { h.CorruptFrames++ })
			return fmt.Errorf("read the event bus: %w", err)
		default:
			return fmt.Errorf("read the event bus: %w", err)
		}
	}
}

func (s *session) receive(f frame.Frame) error {
	event, err := decodeEvent(f)
	if err != nil {
		return err
	}
	b := s.bus
	isHeartbeat := strings.HasPrefix(event.Tag, heartbeatPrefix)
	b.health.update(func(h *healthState) {
		h.LastEvent, h.ReadFraming = event.Received, string(f.Framing)
		if !isHeartbeat {
			h.Events++
		}
	})
	if isHeartbeat {
		s.noteHeartbeat(event.Tag)
	}
	s.markConnected()
	if !isHeartbeat {
		b.gate.pass(b.secrets.maskEvent(event))
	}
	return nil
}

// markConnected tells the listener, once. A dial that succeeds is too early: the
// publisher may not have accepted us yet, or may be a leftover that gets no events.
func (s *session) markConnected() {
	s.announce.Do(func() {
		b := s.bus
		s.wasConnected = true
		b.health.update(func(h *healthState) {
			if h.connections > 0 {
				h.Reconnects++
			}
			h.connections++
			h.BusConnected = true
		})
		b.gate.notify(Listener.Connected)
		b.health.pingSoon()
	})
}

const tagEnd = "\n\n"

func decodeEvent(f frame.Frame) (Event, error) {
	body, ok := f.Body.([]byte)
	if text, isText := f.Body.(string); !ok && isText {
		body = []byte(text)
	}
	tag, packed, ok := bytes.Cut(body, []byte(tagEnd))
	if !ok {
		return Event{}, fmt.Errorf("%w: it has no tag", frame.ErrCorrupt)
	}
	// No map starts with a line end, so further ones belong to the tag.
	for len(packed) > 0 && packed[0] == '\n' {
		tag, packed = body[:len(tag)+1], packed[1:]
	}
	decoded, err := value.DecodeMsgpack(packed)
	if err != nil {
		return Event{}, fmt.Errorf("%w: %w", frame.ErrCorrupt, err)
	}
	data, ok := decoded.(value.Map)
	if !ok {
		return Event{}, fmt.Errorf("%w: its data is not a map", frame.ErrCorrupt)
	}
	return Event{Tag: strings.ToValidUTF8(string(tag), "\ufffd"), Data: data, Size: f.Size, Received: time.Now()}, nil
}
