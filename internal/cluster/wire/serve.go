package wire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"saltgate/internal/base/retry"
)

// maxCalls bounds the calls that a server works on at once.
const maxCalls = 4096

// Handler serves one op.
type Handler func(ctx context.Context, arguments []byte) (result any, err error)

// Handle makes a [Handler] of a function.
func Handle[Arguments, Result any](serve func(context.Context, Arguments) (Result, error)) Handler {
	return func(ctx context.Context, packed []byte) (any, error) {
		var arguments Arguments
		if err := Unpack(packed, &arguments); err != nil {
			return nil, fmt.Errorf("read the arguments: %w", err)
		}
		return serve(ctx, arguments)
	}
}

type server struct {
	conn     *Conn
	endpoint Endpoint
	handlers map[string]Handler
	slots    chan struct{}
	// seen holds the ids of requests, by period, for as long as they could be played again.
	seen, seenBefore map[string]bool
	seenSince        time.Time
}

// Serve answers calls until ctx ends, and returns when those in flight have been answered.
// Several may serve one subject only if each has an Instance.
func (c *Conn) Serve(ctx context.Context, e Endpoint, handlers map[string]Handler) error {
	var working sync.WaitGroup
	defer working.Wait()
	received := make(chan *nats.Msg)
	receive := func(part *nats.Msg) {
		select {
		case received <- part:
		case <-ctx.Done():
		}
	}
	// This is in no queue group. One would go on sharing out calls to an earlier
	// connection of ours, for the minutes that NATS can take to find it dead.
	stop, err := c.subscribe(e.address(), "", receive)
	if err != nil {
		return err
	}
	defer stop()
	if e.Instance != "" {
		stop, err := c.subscribe(e.Subject, "saltgate", receive)
		if err != nil {
			return err
		}
		defer stop()
	}

	s := &server{conn: c, endpoint: e, handlers: handlers, slots: make(chan struct{}, maxCalls)}
	parts := newJoiner()
	for {
		select {
		case <-ctx.Done():
			return nil
		case part := <-received:
			message, done := parts.add(part.Header, part.Data, 0)
			if !done || part.Reply != e.replySubject(message.id) { // or the sender would publish with our rights
				continue
			}
			if work := s.admit(message, part.Reply); work != nil {
				working.Go(func() { work(context.WithoutCancel(ctx)) })
			}
		}
	}
}

// admit returns the work that a request asks for, or answers it at once and returns nil.
func (s *server) admit(message joined, replyTo string) func(context.Context) {
	var asked request
	packed, err := s.endpoint.Key.Unseal(message.data, "request "+message.id)
	if err != nil || Unpack(packed, &asked) != nil {
		_ = s.conn.client().PublishMsg(&nats.Msg{Subject: replyTo, Header: nats.Header{refusedHeader: {"key"}}})
		if s.endpoint.Unreadable != nil {
			s.endpoint.Unreadable()
		}
		return nil
	}
	if s.repeated(message.id) {
		return nil
	}
	handler := s.handlers[asked.Op]
	err = CheckClocks(time.Since(asked.Sent))
	switch {
	case err != nil:
	case handler == nil:
		err = fmt.Errorf("the other side is of a version that lacks %s", asked.Op)
	case len(s.slots) == cap(s.slots):
		err = fmt.Errorf("the other side is at work on %d calls", maxCalls)
	}
	if err != nil {
		s.send(message.id, replyTo, reply{Error: err.Error(), Refused: true})
		return nil
	}
	s.slots <- struct{}{}
	return func(ctx context.Context) {
		defer func() { <-s.slots }()
		ctx, cancel := context.WithTimeout(ctx, cmp.Or(asked.Timeout, maxAge))
		defer cancel()
		if err := s.confirm(ctx, asked, replyTo); err != nil {
			s.send(message.id, replyTo, reply{Error: err.Error(), Refused: true})
			return
		}
		go s.sendHeartbeats(ctx, replyTo)
		result, err := handler(ctx, asked.Body)
		s.send(message.id, replyTo, s.replyOf(result, err))
	}
}

func (s *server) repeated(id string) bool {
	if time.Since(s.seenSince) > 2*maxAge {
		s.seen, s.seenBefore, s.seenSince = map[string]bool{}, s.seen, time.Now()
	}
	repeated := s.seen[id] || s.seenBefore[id]
	s.seen[id] = true
	return repeated
}

func (s *server) sendHeartbeats(ctx context.Context, replyTo string) {
	for retry.Sleep(ctx, heartbeatEvery) {
		_ = s.conn.client().Publish(replyTo, nil) // the caller finds out by the silence
	}
}

func (s *server) replyOf(result any, failure error) (answer reply) {
	var err error
	if answer.Body, err = Pack(result); err != nil {
		failure = errors.Join(failure, err)
	}
	if failure != nil {
		answer.Error = failure.Error()
		for _, known := range s.endpoint.Errors {
			if errors.Is(failure, known) {
				answer.Is = append(answer.Is, known.Error())
			}
		}
	}
	return answer
}

func (s *server) send(id, replyTo string, answer reply) {
	packed, _ := Pack(answer) // texts and bytes always encode
	for _, part := range s.conn.split(replyTo, id, s.endpoint.Key.Seal(packed, "reply "+id)) {
		if s.conn.client().PublishMsg(part) != nil {
			return // the caller finds out by the silence
		}
	}
}
