package wire

import (
	"context"
	"errors"
	"fmt"
)

// Settle waits until the connection has first been made or has failed, and returns [Conn.Problem].
func (c *Conn) Settle(ctx context.Context) error {
	select {
	case <-c.first:
	case <-ctx.Done():
	}
	return c.Problem()
}

// CheckJetStream asks about the account, and makes no stream.
func (c *Conn) CheckJetStream(ctx context.Context) error {
	if _, err := c.stream.AccountInfo(ctx); err != nil {
		return fmt.Errorf("ask JetStream: %w", err)
	}
	return nil
}

// CheckSubject sends an empty message to itself, which takes the rights to subscribe and to publish.
func (c *Conn) CheckSubject(ctx context.Context, subject string) error {
	echo, err := c.nats.SubscribeSync(subject)
	if err != nil {
		return err
	}
	defer func() { _ = echo.Unsubscribe() }()
	// The server has refused, or delivered, before it answers the flush.
	if err := errors.Join(c.nats.Publish(subject, nil), c.nats.FlushWithContext(ctx)); err != nil {
		return err
	}
	if waiting, _, _ := echo.Pending(); waiting == 0 {
		return fmt.Errorf("this user may not both publish and subscribe to %s", subject)
	}
	return nil
}
