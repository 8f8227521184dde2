package wire

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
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
	if _, err := c.client().streams.AccountInfo(ctx); err != nil {
		return fmt.Errorf("ask JetStream: %w", err)
	}
	return nil
}

// ErrOtherReplicas means that a stream works, but was made with another number of replicas.
var ErrOtherReplicas = errors.New("the setting applies only when a stream is made")

// CheckStreams fails if JetStream would not make those of the streams that it lacks. Clients are not
// told a server's free storage, so it makes empty streams of the same sizes, and deletes them.
func (c *Conn) CheckStreams(ctx context.Context, streams []Stream) (err error) {
	js := c.client().streams
	var differences error
	for _, s := range streams {
		existing, lookupErr := js.Stream(ctx, s.Name)
		if lookupErr == nil {
			if has := existing.CachedInfo().Config.Replicas; has != s.Replicas {
				differences = fmt.Errorf("cluster.replicas is %d, but %s has %d: %w", s.Replicas, s.Name, has, ErrOtherReplicas)
			}
			continue
		}
		if !errors.Is(lookupErr, jetstream.ErrStreamNotFound) {
			return fmt.Errorf("open the stream %s: %w", s.Name, lookupErr)
		}
		trial := s.config()
		trial.Name, trial.Subjects = s.Name+"_CHECK_"+rand.Text()[:8], nil
		if _, err := js.CreateStream(ctx, trial); err != nil {
			return fmt.Errorf("make the stream %s: %w", s.Name, s.explain(err))
		}
		defer func() { // not before the next is made, since they must fit together
			if deleteErr := js.DeleteStream(context.WithoutCancel(ctx), trial.Name); deleteErr != nil {
				err = errors.Join(err, fmt.Errorf("delete the trial stream %s: %w", trial.Name, deleteErr))
			}
		}()
	}
	return differences
}

// Answers reports whether the server replies to a ping before ctx ends, which must have a deadline.
func (c *Conn) Answers(ctx context.Context) bool {
	return c.Problem() == nil && c.client().FlushWithContext(ctx) == nil
}

// CheckSubject sends an empty message to itself, which takes the rights to subscribe and to publish.
func (c *Conn) CheckSubject(ctx context.Context, subject string) error {
	echo, err := c.client().SubscribeSync(subject)
	if err != nil {
		return err
	}
	defer func() { _ = echo.Unsubscribe() }()
	// The server has refused, or delivered, before it answers the flush.
	if err := errors.Join(c.client().Publish(subject, nil), c.client().FlushWithContext(ctx)); err != nil {
		return err
	}
	if waiting, _, _ := echo.Pending(); waiting == 0 {
		return fmt.Errorf("this user may not both publish and subscribe to %s", subject)
	}
	return nil
}
