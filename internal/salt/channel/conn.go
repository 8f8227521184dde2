package channel

import (
	"context"
	"errors"
	"fmt"
	"net"
	"syscall"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/salt/frame"
	"saltgate/internal/salt/zmtp"
)

// Endpoint is where the master takes requests.
type Endpoint struct {
	Transport string // "zeromq" or "tcp"
	Address   string // host:port
}

// conn carries one request at a time. With more, replies come out of order on
// zeromq, and a slow request holds up the rest on tcp.
type conn struct {
	net.Conn
	endpoint Endpoint
	frames   *frame.Reader // nil on zeromq
	lastID   int64
}

func (p *Pool) open(ctx context.Context, endpoint Endpoint) (*conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	socket, err := p.dial(ctx, "tcp", endpoint.Address)
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: socket, endpoint: endpoint}
	if endpoint.Transport == "tcp" {
		c.frames = frame.NewReader(socket)
		return c, nil
	}
	stop := Interrupt(ctx, socket)
	err = zmtp.Handshake(socket)
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		_ = socket.Close()
		return nil, fmt.Errorf("ZeroMQ handshake with %s: %w", endpoint.Address, err)
	}
	return c, nil
}

func (c *conn) encode(load value.Map) ([]byte, error) {
	// Without the version, all but early 3006 masters answer "bad load".
	envelope := value.MapOf("enc", "clear", "version", 3, "load", load)
	if c.frames != nil {
		c.lastID++
		return frame.Encode(frame.Bare, value.MapOf("mid", c.lastID), envelope)
	}
	payload, err := value.EncodeMsgpack(envelope)
	return zmtp.Request(payload), err
}

func (c *conn) readReply() (any, error) {
	if c.frames == nil {
		payload, err := zmtp.ReadReply(c)
		if err != nil {
			return nil, err
		}
		return value.DecodeMsgpack(payload)
	}
	reply, err := c.frames.Next()
	if err != nil {
		return nil, err
	}
	if id, ok := reply.Head.Int("mid"); ok && id != c.lastID {
		return nil, errors.New("the reply belongs to another request")
	}
	return reply.Body, nil
}

// Interrupt fails all reads and writes on c once ctx ends. If stop returns
// false that has happened, and c is of no more use.
func Interrupt(ctx context.Context, c net.Conn) (stop func() bool) {
	return context.AfterFunc(ctx, func() { _ = c.SetDeadline(time.Unix(1, 0)) })
}

// Usable reports whether an idle connection is still open, with nothing unread.
// A write cannot tell: the first one to a peer that has gone succeeds.
func Usable(c net.Conn) bool {
	socket, ok := c.(syscall.Conn)
	if !ok {
		return true
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return false
	}
	var peekErr error
	err = raw.Read(func(fd uintptr) bool {
		_, _, peekErr = syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK)
		return true
	})
	return err == nil && errors.Is(peekErr, syscall.EAGAIN)
}
