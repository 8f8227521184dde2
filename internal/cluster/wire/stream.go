package wire

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"saltgate/internal/base/retry"
)

const (
	storeTimeout = 5 * time.Second
	retryPause   = 250 * time.Millisecond
)

// Stream is one of JetStream's. An operator may make it beforehand, with other limits.
type Stream struct {
	Name, Subjects string
	Bytes          int64
	Age            time.Duration
	Replicas       int
	// BytesKey is the config key that Bytes comes from.
	BytesKey string
}

// ErrStreamRefused means that JetStream cannot have a stream as it is configured, however long one waits.
var ErrStreamRefused = errors.New("JetStream refuses it")

// The server's codes for why it makes no stream.
const (
	codeNoPeers          = 10005
	codeNoResources      = 10023
	codeNoStorage        = 10047
	codeNotClustered     = 10074
	codeAboveStreamLimit = 10122
)

func (s Stream) config() jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name: s.Name, Subjects: []string{s.Subjects}, Storage: jetstream.FileStorage, MaxBytes: s.Bytes, MaxAge: s.Age, Replicas: s.Replicas,
	}
}

// explain names the settings behind a failure to make the stream.
func (s Stream) explain(err error) error {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	if !ok {
		return err
	}
	room := fmt.Sprintf("the %d MiB that %s asks for", s.Bytes>>20, s.BytesKey)
	switch refusal.ErrorCode {
	case codeNotClustered:
		return fmt.Errorf("%w: cluster.replicas is %d, but NATS is a single server", ErrStreamRefused, s.Replicas)
	case codeNoStorage, codeAboveStreamLimit:
		return fmt.Errorf("%w: it has no room for %s; lower that, or raise JetStream's max_file_store or the account's limit",
			ErrStreamRefused, room)
	case codeNoPeers, codeNoResources: // the servers may yet start
		return fmt.Errorf("cluster.replicas is %d, and fewer NATS servers run and have room for %s: %w", s.Replicas, room, err)
	}
	return err
}

// Place is where a message is in a stream. The zero place is before all.
type Place struct {
	// Stream is when the stream was made, since one that is made again counts from the start.
	Stream   int64
	Sequence uint64
}

// Message is one that a stream holds.
type Message struct {
	ID    string
	Data  []byte
	Place Place
	// Through is the number of its last part, and Newest says that the stream had nothing after that.
	Through uint64
	Newest  bool
}

// Ensure makes the stream if it is not there, and returns the place of its newest message.
func (c *Conn) Ensure(ctx context.Context, s Stream) (Place, error) {
	stream, err := c.open(ctx, s)
	if err != nil {
		return Place{}, err
	}
	info := stream.CachedInfo()
	return Place{info.Created.UnixMicro(), info.State.LastSeq}, nil
}

func (c *Conn) open(ctx context.Context, s Stream) (jetstream.Stream, error) {
	if err := c.Problem(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	stream, err := c.client().streams.Stream(ctx, s.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = c.client().streams.CreateStream(ctx, s.config())
		err = s.explain(err)
	}
	if err != nil {
		return nil, fmt.Errorf("open JetStream's stream %s: %w", s.Name, err)
	}
	return stream, nil
}

// LastID returns the id of the newest message that the stream holds joined, or "" if it cannot tell.
func (c *Conn) LastID(ctx context.Context, s Stream) (string, error) {
	stream, err := c.open(ctx, s)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	for state := stream.CachedInfo().State; state.LastSeq >= max(state.FirstSeq, 1); state.LastSeq-- {
		part, err := stream.GetMsg(ctx, state.LastSeq)
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			break
		} else if err != nil {
			return "", fmt.Errorf("read JetStream's stream %s: %w", s.Name, err)
		}
		if number, total := partOf(part.Header); number == total {
			return part.Header.Get(idHeader), nil
		}
	}
	return "", nil
}

// Store puts a message into the stream that takes the subject, and returns the number of its
// last part. After an error it may be there or not: store it again, under the same id.
func (c *Conn) Store(ctx context.Context, subject, id string, data []byte) (through uint64, err error) {
	for _, part := range c.split(subject, id, data) {
		if through, err = c.storePart(ctx, part); err != nil {
			return 0, fmt.Errorf("store a message in JetStream: %w", err)
		}
	}
	return through, nil
}

func (c *Conn) storePart(ctx context.Context, part *nats.Msg) (uint64, error) {
	ctx, cancel := c.whileConnected(ctx)
	defer cancel()
	if err := c.Problem(); err != nil {
		return 0, err
	}
	ctx, stop := context.WithTimeout(ctx, storeTimeout)
	defer stop()
	id := part.Subject + " " + part.Header.Get(idHeader) + " " + part.Header.Get(partHeader)
	ack, err := c.client().streams.PublishMsg(ctx, part, jetstream.WithMsgID(id))
	if err != nil {
		return 0, err
	}
	return ack.Sequence, nil
}

// whileConnected returns a context that also ends when the connection is made or lost.
func (c *Conn) whileConnected(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	changed := c.Changed()
	go func() {
		select {
		case <-changed:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

// Follow hands over a subject's messages in order, from the place on, until ctx ends. After an
// outage it goes on with the last one that it handed over, so a message can come twice.
func (c *Conn) Follow(ctx context.Context, s Stream, subject string, from Place, take func(Message)) {
	var logged string
	for ctx.Err() == nil {
		err := c.followOnce(ctx, s, subject, from, func(m Message) {
			from = m.Place
			take(m)
		})
		if err != nil && ctx.Err() == nil && c.Problem() == nil && err.Error() != logged {
			logged = err.Error()
			c.log.Warn("cannot follow a stream", "stream", s.Name, "error", err)
		}
		retry.Sleep(ctx, retryPause)
	}
}

func (c *Conn) followOnce(ctx context.Context, s Stream, subject string, from Place, take func(Message)) error {
	ctx, cancel := c.whileConnected(ctx)
	defer cancel()
	stream, err := c.open(ctx, s)
	if err != nil {
		return err
	}
	made := stream.CachedInfo().Created.UnixMicro()
	if from.Stream != made || from.Sequence > stream.CachedInfo().State.LastSeq+1 {
		from.Sequence = 0
	}
	// NATS 2.9 may give the consumer to a server that is down, and then never answers.
	making, stop := context.WithTimeout(ctx, storeTimeout)
	defer stop()
	consumer, err := stream.OrderedConsumer(making, jetstream.OrderedConsumerConfig{
		FilterSubjects: []string{subject}, DeliverPolicy: jetstream.DeliverByStartSequencePolicy,
		OptStartSeq: max(from.Sequence, 1), InactiveThreshold: time.Minute, MaxResetAttempts: 1,
	})
	if err != nil {
		return err
	}
	messages, err := consumer.Messages(
		jetstream.PullMaxMessages(64), jetstream.PullExpiry(10*time.Second), jetstream.PullHeartbeat(2*time.Second),
	)
	if err != nil {
		return err
	}
	defer messages.Stop()
	parts := newJoiner()
	for {
		part, err := messages.Next(jetstream.NextContext(ctx))
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		about, err := part.Metadata()
		if err != nil {
			return err
		}
		if m, done := parts.add(part.Headers(), part.Data(), about.Sequence.Stream); done {
			take(Message{
				ID: m.id, Data: m.data, Place: Place{made, m.first},
				Through: about.Sequence.Stream, Newest: about.NumPending == 0,
			})
		}
	}
}

// Pause spaces the tries of something that failed. It ends early with ctx.
func Pause(ctx context.Context) { retry.Sleep(ctx, retryPause) }
