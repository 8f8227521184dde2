package handlers

import (
	"context"
	"encoding/json"
	"errors"

	"saltgate/events"
	"saltgate/handlers/problem"
	"saltgate/internal/base/validation"
	"saltgate/internal/base/value"
	"saltgate/internal/features/audit"
	"saltgate/jobs"
	"saltgate/jobs/history"
)

// subscription is a ref that is in use.
type subscription struct {
	ctx    context.Context
	cancel context.CancelFunc
	done   chan struct{}   // closed once nothing more is sent for it
	stream *history.Stream // nil until it is open; set under the socket's lock
}

func (s *socket) dispatch(text []byte) {
	m, err := parseMessage(text, s.call.options.limits.Nesting)
	if limited := s.limits.allowRequest(s.call.user.ID()); limited != nil {
		err = limited
	}
	if err == nil {
		switch m.op {
		case "subscribe":
			err = s.subscribe(m)
		case "unsubscribe":
			err = s.unsubscribe(m)
		case "submit":
			err = s.submit(m)
		case "cancel":
			err = s.cancel(m)
		}
	}
	if isRefusal(err) {
		s.call.record(audit.Entry{Action: audit.Request, Detail: "a message on a WebSocket"}, err)
	}
	if err != nil {
		s.refuse(m.ref, err)
	}
}

// record puts an action into the audit trail, and returns the error to show for it.
func (s *socket) record(entry audit.Entry, job *jobs.Job, err error) error {
	err = explainSaltRefusal(s.call, s.credentials, err)
	if err == nil {
		entry.Subject = job.ID
	}
	s.call.record(entry, err)
	return err
}

// answer is a reply or an error.
type answer struct {
	Type     string          `json:"type"`
	Ref      json.RawMessage `json:"ref"`
	Replayed bool            `json:"replayed,omitempty"`
	Data     any             `json:"data"`
}

func (s *socket) send(a answer) {
	frame, err := json.Marshal(a)
	if err == nil {
		err = s.frames.text(frame)
	}
	s.check(err)
}

func (s *socket) reply(ref string, data any) {
	s.send(answer{Type: "reply", Ref: json.RawMessage(ref), Data: data})
}

func (s *socket) refuse(ref string, err error) {
	if errors.Is(err, context.Canceled) {
		return // the socket is closing, and will say why
	}
	s.send(answer{Type: "error", Ref: json.RawMessage(ref), Data: s.call.explain(err)})
}

// reserve takes a ref for a subscription. The caller must then follow or free it.
func (s *socket) reserve(ref string) (*subscription, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.subscriptions[ref] != nil {
		return nil, problem.New(problem.RefInUse, "Choose another ref, or unsubscribe this one first.")
	}
	if len(s.subscriptions) >= maxSubscriptions {
		return nil, problem.Newf(problem.TooManyStreams,
			"A socket can have %d subscriptions, those of its submits included.", maxSubscriptions)
	}
	reserved := &subscription{done: make(chan struct{})}
	reserved.ctx, reserved.cancel = context.WithCancel(s.ctx)
	s.subscriptions[ref] = reserved
	return reserved, nil
}

func (s *socket) free(ref string, sub *subscription) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sub.cancel()
	if s.subscriptions[ref] == sub {
		delete(s.subscriptions, ref)
	}
}

func (s *socket) follow(ref string, sub *subscription, stream *history.Stream) {
	s.mu.Lock()
	sub.stream = stream
	s.mu.Unlock()
	err := s.streams.pump(sub.ctx, stream, func(batch []*events.Event, last bool) error {
		if last {
			s.free(ref, sub) // first, so that a client that has seen the end can use the ref again
		}
		return s.frames.events(ref, batch)
	})
	if !errors.Is(err, context.Canceled) {
		s.check(err)
	}
}

func (s *socket) subscribe(m message) error {
	sub, err := s.reserve(m.ref)
	if err != nil {
		return err
	}
	stream, err := s.history.Subscribe(s.ctx, s.call.user, m.subscription)
	if err != nil {
		s.free(m.ref, sub)
		if errors.Is(err, events.ErrBadCursor) {
			return problem.Of(problem.InvalidRequest, validation.InBody("/after", "after must be the id of an event."))
		}
		return err
	}
	if stream.Over() {
		s.free(m.ref, sub)
		s.reply(m.ref, value.MapOf("over", true))
		return nil
	}
	// The worker replies, so that a subscription which was confirmed is also told of the close.
	replied := make(chan struct{})
	started := s.spawn(func() {
		defer close(sub.done)
		s.reply(m.ref, value.MapOf("over", false))
		close(replied)
		s.follow(m.ref, sub, stream)
	})
	if started {
		<-replied
	}
	return nil
}

// unsubscribe replies once the last event has been sent.
func (s *socket) unsubscribe(m message) error {
	s.mu.Lock()
	sub := s.subscriptions[m.ref]
	s.mu.Unlock()
	if sub == nil {
		return problem.New(problem.SubscriptionNotFound, "No open subscription has this ref. That of a job ends with the job.")
	}
	s.free(m.ref, sub)
	select {
	case <-sub.done:
		s.reply(m.ref, value.Map{})
	case <-s.ctx.Done():
	}
	return nil
}

// act runs something that waits for the master, without holding up later messages.
// It runs to its end even if the socket closes, and calls done when the wait is over.
func (s *socket) act(action func(ctx context.Context, done func())) error {
	select {
	case s.actions <- struct{}{}:
	default:
		return problem.Newf(problem.RateLimited, "A socket can have %d submits and cancels waiting for their reply.", maxActions)
	}
	started := s.spawn(func() { action(context.WithoutCancel(s.ctx), func() { <-s.actions }) })
	if !started {
		return context.Canceled
	}
	return nil
}

func (s *socket) submit(m message) error {
	sub, err := s.reserve(m.ref)
	if err != nil {
		return err
	}
	err = s.act(func(ctx context.Context, done func()) {
		defer close(sub.done)
		submitted, err := s.jobs.Submit(ctx, s.call.user, m.request, m.key)
		done()
		entry := audit.Entry{Action: audit.JobSubmit, Detail: audit.DescribeJob(m.request)}
		if submitted.Replayed {
			entry.Detail = audit.Replayed(entry.Detail)
		}
		err = s.record(entry, submitted.Job, err)
		if err != nil {
			s.free(m.ref, sub)
			s.refuse(m.ref, underJob(err))
			return
		}
		s.call.options.log.Info("submitted on a socket", "request", s.call.id, "user", s.call.user.ID(), "job", submitted.Job.ID)
		s.send(answer{Type: "reply", Ref: json.RawMessage(m.ref), Replayed: submitted.Replayed, Data: submitted.Job})
		stream, err := s.history.Follow(ctx, s.call.user, submitted)
		if err != nil {
			s.fail(err) // an error for this ref would say that nothing ran
			return
		}
		s.follow(m.ref, sub, stream)
	})
	if err != nil {
		s.free(m.ref, sub)
	}
	return err
}

func (s *socket) cancel(m message) error {
	return s.act(func(ctx context.Context, done func()) {
		job, err := s.jobs.Cancel(ctx, s.call.user, m.subscription.Job)
		done()
		entry := audit.Entry{Action: audit.JobCancel}
		if isID(m.subscription.Job) {
			entry.Subject = m.subscription.Job
		}
		err = s.record(entry, job, err)
		if err != nil {
			s.refuse(m.ref, err)
			return
		}
		s.call.options.log.Info("canceled on a socket", "request", s.call.id, "user", s.call.user.ID(), "job", job.ID)
		s.reply(m.ref, job)
	})
}
