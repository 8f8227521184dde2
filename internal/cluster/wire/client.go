package wire

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"saltgate/internal/base/retry"
)

// client is one life of nats.go's connection. That reconnects by itself, but closes for good
// after an error from the server that it does not know. A [Conn] then makes another.
type client struct {
	*nats.Conn
	streams jetstream.JetStream
}

// subscription passes from one client to the next.
type subscription struct {
	subject, queue string // queue may be empty
	handle         nats.MsgHandler
	active         *nats.Subscription // nil while the client is closed
}

func (s *subscription) start(conn *nats.Conn) (err error) {
	s.active, err = conn.QueueSubscribe(s.subject, s.queue, s.handle)
	if errors.Is(err, nats.ErrConnectionClosed) {
		return nil
	}
	return err
}

func (c *Conn) client() *client { return c.current.Load() }

// dial makes a client, which connects when it can.
func (c *Conn) dial() error {
	conn, err := nats.Connect(c.urls, c.options...)
	if err != nil {
		return fmt.Errorf("connect to NATS: %w", err)
	}
	streams, _ := jetstream.New(conn) // fails only for an option
	c.clientMu.Lock()
	defer c.clientMu.Unlock()
	if c.life.Err() != nil {
		conn.Close()
		return nil
	}
	c.current.Store(&client{conn, streams})
	for s := range c.subscriptions {
		err = errors.Join(err, s.start(conn))
	}
	if err != nil {
		c.log.Error("cannot subscribe again", "error", err)
	}
	return nil
}

// redial replaces a client that has closed, unless [Conn.Close] did that.
func (c *Conn) redial(closed *nats.Conn) {
	if c.life.Err() != nil {
		return
	}
	problem := fmt.Errorf("the connection was closed, and is dialed again: %w", cmp.Or(closed.LastError(), nats.ErrConnectionClosed))
	for problem != nil {
		c.setProblem(problem)
		if !retry.Sleep(c.life, redialWait) {
			return
		}
		problem = c.dial()
	}
}

// subscribe calls handle for each message, until stop is called.
func (c *Conn) subscribe(subject, queue string, handle nats.MsgHandler) (stop func(), err error) {
	s := &subscription{subject: subject, queue: queue, handle: handle}
	c.clientMu.Lock()
	defer c.clientMu.Unlock()
	if err := s.start(c.client().Conn); err != nil {
		return nil, fmt.Errorf("subscribe to %s: %w", subject, err)
	}
	c.subscriptions[s] = struct{}{}
	return func() {
		c.clientMu.Lock()
		defer c.clientMu.Unlock()
		delete(c.subscriptions, s)
		_ = s.active.Unsubscribe() // fails only if it has ended with its client
	}, nil
}

// Close sends what waits, and ends the connection.
func (c *Conn) Close() {
	c.clientMu.Lock()
	c.end()
	c.clientMu.Unlock()
	_ = c.client().FlushTimeout(time.Second) // without a connection there is nothing to send
	c.client().Close()
}
