package wire

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"saltgate/internal/base/seal"
)

const (
	// A server that is at work says so every heartbeatEvery. One that is silent for silenceLimit is gone.
	heartbeatEvery = time.Second
	silenceLimit   = 6 * time.Second
	// maxAge is how long a request is good for, and so how far two machines' clocks may differ.
	maxAge = 2 * time.Minute

	refusedHeader = "Saltgate-Refused"
)

// The ways in which a call can fail without an answer from its handler.
var (
	ErrNotSent  = errors.New("the call was not taken")
	ErrNoAnswer = errors.New("the call was sent, and no answer came")
	// ErrOtherKey comes with ErrNotSent.
	ErrOtherKey = errors.New("the other side has another key")
	// ErrNobody comes with ErrNotSent. If any client listens to the subject, there is only silence.
	ErrNobody = errors.New("nobody is there to take it")
)

// Endpoint is what the two sides of a call agree on.
type Endpoint struct {
	Subject string
	// Instance, which may be empty, names one of the subject's servers. A call without one goes to any of them.
	Instance string
	// Replies starts the subjects of answers. A server sends to no others.
	Replies string
	// Inbox is what the server gave to [Dial]. A caller answers its questions only there.
	Inbox string
	Key   *seal.Key
	// Errors are those that [errors.Is] still finds on the caller's side. They are recognized by their
	// texts, so rewording one changes the protocol.
	Errors []error
	// Unreadable, which may be nil, tells the server of a request that was sealed with another key.
	Unreadable func()
	// Wanted, which may be nil, is asked before a call is sent, and again if that arrives late.
	// Its error withdraws the call.
	Wanted func(context.Context) error
}

func (e Endpoint) address() string {
	if e.Instance == "" {
		return e.Subject
	}
	return e.Subject + "." + e.Instance
}

func (e Endpoint) replySubject(id string) string { return e.Replies + "." + id }

// CheckClocks fails if two machines' clocks are further apart than a cluster allows.
func CheckClocks(difference time.Duration) error {
	if difference.Abs() <= maxAge {
		return nil
	}
	return fmt.Errorf("the two machines' clocks differ by %v, and must agree within %v", difference.Abs().Round(time.Second), maxAge)
}

type request struct {
	Op      string        `wire:"Op"`
	Sent    time.Time     `wire:"Sent"`
	Timeout time.Duration `wire:"Timeout"`
	Body    []byte        `wire:"Body"`
	// Confirms means that the caller answers when asked whether it still waits.
	Confirms bool `wire:"Confirms"`
}

type reply struct {
	Body  []byte `wire:"Body"`
	Error string `wire:"Error"`
	// Refused means that the handler was not run.
	Refused bool     `wire:"Refused"`
	Is      []string `wire:"Is"` // the texts of the endpoint's errors that it wraps
}

type remoteError struct {
	text  string
	wraps []error
}

func (e *remoteError) Error() string   { return e.text }
func (e *remoteError) Unwrap() []error { return e.wraps }

// Call runs op on the endpoint's server, at most once. Beside the handler's own error, it fails
// with [ErrNotSent] or [ErrNoAnswer]. The result is also filled in if the handler fails.
func Call[Result any](ctx context.Context, c *Conn, e Endpoint, op string, arguments any) (result Result, err error) {
	asked := request{Op: op, Sent: time.Now(), Confirms: true}
	if deadline, ok := ctx.Deadline(); ok {
		asked.Timeout = time.Until(deadline)
	}
	if asked.Body, err = Pack(arguments); err != nil {
		return result, fmt.Errorf("%w: %w", ErrNotSent, err)
	}
	answer, err := c.exchange(ctx, e, asked)
	if err != nil {
		return result, err
	}
	if answer.Body != nil {
		if err := Unpack(answer.Body, &result); err != nil {
			return result, fmt.Errorf("%w: %w", ErrNoAnswer, err)
		}
	}
	if answer.Error == "" {
		return result, nil
	}
	if answer.Refused {
		return result, fmt.Errorf("%w: %s", ErrNotSent, answer.Error)
	}
	failure := &remoteError{text: answer.Error}
	for _, known := range e.Errors {
		if slices.Contains(answer.Is, known.Error()) {
			failure.wraps = append(failure.wraps, known)
		}
	}
	return result, failure
}

func (c *Conn) exchange(ctx context.Context, e Endpoint, asked request) (reply, error) {
	if err := errors.Join(c.Problem(), ctx.Err()); err != nil {
		return reply{}, fmt.Errorf("%w: %w", ErrNotSent, err)
	}
	if err := e.wanted(ctx); err != nil {
		return reply{}, err
	}
	id := rand.Text()
	answers, err := c.client().SubscribeSync(e.replySubject(id))
	if err != nil {
		return reply{}, fmt.Errorf("%w: %w", ErrNotSent, err)
	}
	defer func() { _ = answers.Unsubscribe() }()
	_ = answers.SetPendingLimits(-1, -1) // fails only for a closed subscription
	packed, _ := Pack(asked)             // texts, numbers and bytes always encode
	for _, part := range c.split(e.address(), id, e.Key.Seal(packed, "request "+id)) {
		part.Reply = answers.Subject
		err := c.client().PublishMsg(part)
		switch {
		case errors.Is(err, nats.ErrReconnectBufExceeded), errors.Is(err, nats.ErrConnectionClosed):
			return reply{}, fmt.Errorf("%w: %w", ErrNotSent, err)
		case err != nil:
			return reply{}, fmt.Errorf("%w: %w", ErrNoAnswer, err)
		}
	}
	return awaitReply(ctx, answers, e, id)
}

func awaitReply(ctx context.Context, answers *nats.Subscription, e Endpoint, id string) (answer reply, err error) {
	parts := newJoiner()
	for {
		wait, cancel := context.WithTimeout(ctx, silenceLimit)
		part, err := answers.NextMsgWithContext(wait)
		cancel()
		switch {
		case errors.Is(err, nats.ErrNoResponders):
			return answer, fmt.Errorf("%w: %w", ErrNotSent, ErrNobody)
		case err != nil && ctx.Err() == nil && wait.Err() != nil:
			return answer, fmt.Errorf("%w: the other side fell silent", ErrNoAnswer)
		case err != nil:
			return answer, fmt.Errorf("%w: %w", ErrNoAnswer, err)
		case part.Header.Get(refusedHeader) != "":
			return answer, fmt.Errorf("%w: %w", ErrNotSent, ErrOtherKey)
		case part.Header.Get(lateHeader) != "":
			if err := e.confirmWanted(ctx, part); err != nil {
				return answer, err
			}
		}
		if message, done := parts.add(part.Header, part.Data, 0); done {
			packed, err := e.Key.Unseal(message.data, "reply "+id)
			if err == nil {
				err = Unpack(packed, &answer)
			}
			if err != nil {
				return answer, fmt.Errorf("%w: %w", ErrNoAnswer, err)
			}
			return answer, nil
		}
	}
}
