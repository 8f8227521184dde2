package salt

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strings"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/salt/channel"
)

const fireTimeout = 10 * time.Second

// Fire puts an event on the bus, with a _stamp of now. Events arrive in the order
// fired. Salt does not acknowledge them: nil means that the master's socket took it.
func (b *eventBus) Fire(ctx context.Context, tag string, data value.Map) error {
	if tag == "" || strings.Contains(tag, "\n") {
		return fmt.Errorf("%w: a tag must be one line of text", ErrInvalid)
	}
	s := b.session.Load()
	if s == nil {
		return fmt.Errorf("%w: %s", ErrUnreachable, b.health.get().Problem)
	}
	ctx, cancel := context.WithTimeout(ctx, fireTimeout)
	defer cancel()
	conn, err := s.takeWriter(ctx)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	defer func() { s.writer <- conn }()
	message, err := encodeEvent(s.framing, tag, data)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	conn, err = s.write(ctx, conn, message)
	if err != nil {
		return fmt.Errorf("%w: fire an event: %w", ErrUnreachable, err)
	}
	return nil
}

// takeWriter waits until the framing is known and no one else is writing.
func (s *session) takeWriter(ctx context.Context) (net.Conn, error) {
	found, writer := s.framingFound, chan net.Conn(nil)
	for {
		select {
		case <-found:
			found, writer = nil, s.writer
		case conn := <-writer:
			return conn, nil
		case <-s.ended:
			return nil, net.ErrClosed
		case <-ctx.Done():
			problem := cmp.Or(s.bus.health.snapshot().fireProblem, "the event bus takes no events")
			return nil, fmt.Errorf("%s: %w", problem, ctx.Err())
		}
	}
}

// write sends message on conn, or on a new connection if conn is nil or dead.
// It returns the connection to use next time, which may be nil.
func (s *session) write(ctx context.Context, conn net.Conn, message []byte) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, socketTimeout)
	defer cancel()
	if conn == nil || !channel.Usable(conn) {
		closeConn(conn)
		network, address := s.config.FireAddress()
		var err error
		conn, err = s.bus.dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
	}
	stop := channel.Interrupt(ctx, conn)
	_, err := conn.Write(message)
	if !stop() || err != nil {
		closeConn(conn)
		return nil, err
	}
	return conn, nil
}
