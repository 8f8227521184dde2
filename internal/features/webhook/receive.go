package webhook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"saltgate/auth"
	"saltgate/internal/base/validation"
	"saltgate/internal/base/value"
	"saltgate/internal/config"
	"saltgate/internal/features/reactor"
	"saltgate/jobs"
)

// What came of an inbound request.
const (
	Fired   = "fired"
	Held    = "awaiting_approval"
	Ignored = "ignored"
	// Unknown means that Saltgate ended while it fired the event. It is not fired again.
	Unknown = "unknown"
)

const (
	// doubtTime is how long the history can tell whether a request that a crash cut short has
	// fired. It is within the life of an idempotency key.
	doubtTime = 23 * time.Hour
)

// Jobs is what hooks need of [jobs.Service].
type Jobs interface {
	EventNeedsApproval(tag string) bool
	Submit(ctx context.Context, v jobs.Viewer, r jobs.Request, idempotencyKey string) (jobs.Submitted, error)
}

// Reactor is what hooks need of [reactor.Service].
type Reactor interface {
	FireAs(ctx context.Context, id string, user reactor.User, master, tag string, data value.Map) (*reactor.Reaction, error)
	Get(ctx context.Context, v jobs.Viewer, id string) (*reactor.Reaction, error)
}

// HasHook reports whether an inbound hook has the name.
func (s *Service) HasHook(name string) bool { return s.Hooks.named(name) != nil }

// Verify checks a request to a hook before anything reads its body, and returns the user for whom
// the hook fires. It fails with [ErrNotFound] or [ErrSignature].
func (s *Service) Verify(name string, header http.Header, body []byte) (m *Message, user *auth.Principal, err error) {
	h := s.Hooks.named(name)
	if h == nil {
		return nil, nil, ErrNotFound
	}
	for _, verify := range h.verifiers {
		var identity string
		if identity, err = verify(header, body); err == nil {
			return &Message{hook: h, header: header, body: body, key: credentialPrefix + name + ":" + digest([]byte(identity))}, h.user, nil
		}
	}
	s.metrics.requests.With(requestUnsigned).Inc()
	return nil, nil, err
}

// Receive fires the event of a message, unless it has come before. payload is [Message.JSON],
// parsed. After an error nothing was fired, and the message may come again.
func (s *Service) Receive(ctx context.Context, m *Message, payload value.Map) (Receipt, error) {
	event, delivery := m.names(payload)
	handled, err := s.onLeader.receive(context.WithoutCancel(ctx), arrival{m.hook.Name, m.key, event, delivery, payload})
	receipt := handled.Receipt
	if handled.Invalid != nil {
		err = &validation.Error{Fields: handled.Invalid}
	}
	outcome := receipt.Outcome
	if err != nil {
		outcome = requestFailed
	} else if receipt.Replayed {
		outcome = requestReplayed
	}
	s.metrics.requests.With(outcome).Inc()
	return receipt, err
}

// arrival is a message that has been verified and read.
type arrival struct {
	Hook     string    `wire:"Hook"`
	Key      string    `wire:"Key"`
	Event    string    `wire:"Event"`
	Delivery string    `wire:"Delivery"`
	Payload  value.Map `wire:"Payload"`
}

// handled is the leader's answer to an [arrival].
type handled struct {
	Receipt Receipt                 `wire:"Receipt"`
	Invalid []validation.FieldError `wire:"Invalid"`
}

// receiveOnce lets one call at a time have a message's key, which takes one gateway for all.
func (s *Service) receiveOnce(ctx context.Context, a arrival) (handled, error) {
	h, first := s.Hooks.named(a.Hook), false
	if h == nil {
		return handled{}, ErrNotFound
	}
	shared, err, _ := s.receiving.Do(a.Key, func() (any, error) {
		first = true
		return s.receive(context.WithoutCancel(ctx), &Message{hook: h, key: a.Key}, a)
	})
	if invalid, ok := errors.AsType[*validation.Error](err); ok {
		return handled{Invalid: invalid.Fields}, nil
	}
	receipt := shared.(Receipt)
	receipt.Replayed = receipt.Replayed || !first
	return handled{Receipt: receipt}, err
}

func (s *Service) receive(ctx context.Context, m *Message, a arrival) (Receipt, error) {
	h, event := m.hook, a.Event
	data := value.MapOf("hook", h.Name, "event", event, "delivery", a.Delivery, "payload", a.Payload)
	r := Receipt{Hook: h.Name, Event: event, Outcome: Ignored, ReceivedAt: moment(time.Now())}
	isPing := h.Scheme == config.SchemeGitHub && event == "ping"
	if !isPing && (len(h.Events) == 0 || matchesAny(h.Events, event)) {
		if r.Outcome, r.Tag = "", h.BaseTag()+"/"+event; !s.Jobs.EventNeedsApproval(r.Tag) {
			r.Reaction = reactor.NewID()
		}
		if err := reactor.Check(h.user, r.Tag, data); err != nil {
			return r, err
		}
	}
	r, err := s.claim(ctx, m, r)
	if err != nil {
		return r, fmt.Errorf("%w: %w", jobs.ErrStorage, err)
	} else if r.Outcome != "" {
		return r, nil
	}

	if r.Reaction != "" {
		r.Outcome = Fired
		_, err = s.Reactor.FireAs(ctx, r.Reaction, h.user, "", r.Tag, data)
	} else {
		var held jobs.Submitted
		if held, err = s.Jobs.Submit(ctx, h.user, jobs.Request{Client: jobs.ClientEvent, Function: r.Tag, Kwargs: data}, m.key); err == nil {
			r.Outcome, r.Job, r.Replayed = Held, held.Job.ID, held.Replayed
		}
	}
	if storeErr := s.Store.WriteWebhooks(ctx, func(tx Tx) error {
		if err != nil {
			return tx.DeleteReceipt(m.key)
		}
		return tx.SaveReceipt(m.key, r)
	}); storeErr != nil { // The claim stays, and is enough to keep the event from firing twice.
		s.Log.Error("cannot record what came of an inbound hook", "hook", h.Name, "error", storeErr)
	}
	return r, err
}

// claim stores the receipt of a message that is new, or returns its earlier one. The event is to be
// fired if the result has no outcome. Only one call at a time has the message's key.
func (s *Service) claim(ctx context.Context, m *Message, r Receipt) (Receipt, error) {
	var earlier *Receipt
	if err := s.Store.ReadWebhooks(ctx, func(tx Tx) (err error) {
		earlier, err = tx.Receipt(m.key)
		return err
	}); err != nil {
		return r, err
	}
	if earlier != nil {
		// GitHub does not sign the event's name, so a body that comes under another is a replay.
		same := earlier.Event == r.Event && r.Outcome != Ignored
		cutShort := same && earlier.Outcome == "" && r.ReceivedAt.Sub(earlier.ReceivedAt) < doubtTime
		anew := same && earlier.Outcome == Ignored // it is wanted by now
		if cutShort && earlier.Reaction == "" {
			return *earlier, nil // the idempotency key makes one job at most
		} else if cutShort {
			_, err := s.Reactor.Get(ctx, m.hook.user, earlier.Reaction)
			if anew = errors.Is(err, reactor.ErrNotFound); err != nil && !anew {
				return r, err
			}
		}
		if !anew {
			earlier.Outcome, earlier.Replayed = cmp.Or(earlier.Outcome, Unknown), true
			return *earlier, nil
		}
	}
	return r, s.Store.WriteWebhooks(ctx, func(tx Tx) error { return tx.SaveReceipt(m.key, r) })
}
