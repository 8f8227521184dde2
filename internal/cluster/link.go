package cluster

import (
	"context"
	"errors"
	"fmt"

	"saltgate/internal/base/leader"
	"saltgate/internal/base/seal"
	"saltgate/internal/cluster/wire"
)

// Inbox starts the subjects on which JetStream answers gateways.
const Inbox = "saltgate.gateway.inbox"

// leaderEndpoint has the term in its subject, so that a leader who has yet to learn of its end gets no work.
func leaderEndpoint(key *seal.Key, epoch string, term int64) wire.Endpoint {
	subject := fmt.Sprint("saltgate.gateway.leader.", epoch, ".", term)
	return wire.Endpoint{Subject: subject, Replies: "saltgate.gateway.reply", Inbox: Inbox, Key: key}
}

func (m *Member) endpoint(term int64) wire.Endpoint {
	e := leaderEndpoint(m.Key, m.epoch, term)
	e.Errors = append([]error{leader.ErrNoLeader, leader.ErrUnknown}, m.Errors...) // as from one that is replaced at its work
	return e
}

// Here implements [leader.Link].
func (m *Member) Here() bool { return m.serving.Load() }

// Ask implements [leader.Link].
func (m *Member) Ask(ctx context.Context, op string, arguments, result any) error {
	l := m.lastLease.Load()
	if err := m.problem(l); err != nil {
		return fmt.Errorf("%w: %w", leader.ErrCutOff, err)
	}
	if err := m.ensureGreeted(ctx, l.term); err != nil {
		return err
	}
	packed, err := wire.Pack(arguments)
	if err != nil {
		return err
	}
	packed, err = wire.Call[[]byte](ctx, m.Conn, m.endpoint(l.term), op, packed)
	switch {
	case errors.Is(err, wire.ErrNotSent):
		return fmt.Errorf("%w: %w", leader.ErrNoLeader, err)
	case errors.Is(err, wire.ErrNoAnswer):
		return fmt.Errorf("%w: %w", leader.ErrUnknown, err)
	case len(packed) > 0:
		return errors.Join(err, wire.Unpack(packed, result))
	}
	return err
}

// Answer implements [leader.Link]. It must come before [Member.Campaign].
func (m *Member) Answer(op string, serve func(context.Context, func(any) error) (any, error)) {
	m.handlers[op] = wire.Handle(func(ctx context.Context, packed []byte) ([]byte, error) {
		result, failure := serve(ctx, func(arguments any) error { return wire.Unpack(packed, arguments) })
		packed, err := wire.Pack(result)
		return packed, errors.Join(failure, err)
	})
}

func (m *Member) serve(ctx context.Context, term int64) error {
	m.serving.Store(true)
	return m.Conn.Serve(ctx, m.endpoint(term), m.handlers)
}
