package handlers

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"saltgate/auth"
	"saltgate/events"
	"saltgate/handlers/problem"
	"saltgate/handlers/request"
	"saltgate/jobs/history"
	"saltgate/jobs/service"
)

const (
	maxSubscriptions = 256
	maxActions       = 32 // submits and cancels in flight
	// missedPings is how many heartbeats may pass with no sign from the client.
	missedPings = 3
	// closeGrace is the time that a client has to answer our close frame. Hanging up
	// on unread input would reset the connection, and could lose the reason.
	closeGrace = time.Second
)

var (
	errNoPong        = errors.New("no pong")
	errBinaryFrame   = errors.New("binary frame")
	errFrameTooLarge = errors.New("frame too large")
)

// socketHandler serves the WebSocket of /v1.
type socketHandler struct {
	jobs        *service.Service
	history     *history.History
	credentials *auth.Credentials
	limits      *limits
	streams     *streams
	origins     []string // of the other pages that may open it
}

// socket is one WebSocket. Its handler reads, and there is one more goroutine for each
// subscription and each action in flight. Pings and the close have none until they are due,
// as stacks are most of what an idle socket costs.
type socket struct {
	socketHandler
	call   *call
	frames *frameWriter
	// ctx ends when the socket is to close, and its cause says why.
	ctx  context.Context
	fail context.CancelCauseFunc

	workers sync.WaitGroup
	actions chan struct{} // holds a value for each action in flight

	mu            sync.Mutex // guards the rest, and the start of a worker
	subscriptions map[string]*subscription
	nextPing      *time.Timer
	closing       bool
}

func (h socketHandler) open(c *call) error {
	if !request.HasOwnOrigin(c.r) && !slices.Contains(h.origins, c.r.Header.Get("Origin")) {
		return problem.New(problem.OriginNotAllowed, "Pages of this origin may not open the WebSocket. List it in cors.origins.")
	}
	return h.streams.withSocket(c, func(frames *frameWriter) {
		ctx, stop := h.streams.watch(c.ctx(), c)
		defer stop()
		ctx, fail := context.WithCancelCause(ctx)
		s := &socket{
			socketHandler: h,
			call:          c,
			frames:        frames,
			ctx:           ctx,
			fail:          fail,
			actions:       make(chan struct{}, maxActions),
			subscriptions: map[string]*subscription{},
		}
		s.run()
	})
}

func (s *socket) run() {
	readerDone, closed := make(chan struct{}), make(chan struct{})
	context.AfterFunc(s.ctx, func() {
		defer close(closed)
		defer s.frames.conn.Close()
		defer s.failOnPanic()
		s.close()
		select {
		case <-readerDone:
		case <-time.After(closeGrace):
		}
	})
	s.pingLater()
	s.read()
	close(readerDone)
	<-closed
}

// failOnPanic is deferred in each goroutine of the socket, where the server's own recovery does not reach.
func (s *socket) failOnPanic() {
	panicked := recover()
	switch {
	case panicked == nil:
	case s.ctx.Err() == nil:
		s.fail(panicError(panicked))
	default: // it is closing for another reason
		s.call.options.log.Error("stream failed", "request", s.call.id, "error", panicError(panicked))
	}
}

func (s *socket) pingLater() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closing {
		s.nextPing = time.AfterFunc(s.call.options.timing.Heartbeat, func() { s.spawn(s.ping) })
	}
}

func (s *socket) ping() {
	s.check(s.frames.control(websocket.PingMessage, nil))
	s.pingLater()
}

// check closes the socket if a write has failed.
func (s *socket) check(err error) {
	if err != nil {
		s.fail(err)
	}
}

// read handles messages until the connection ends. Once the socket is closing it only drains them.
func (s *socket) read() {
	defer s.failOnPanic()
	conn, limit := s.frames.conn, s.call.options.limits.Body
	alive := func(string) error {
		return conn.SetReadDeadline(time.Now().Add(missedPings*s.call.options.timing.Heartbeat + s.call.options.timing.Write))
	}
	conn.SetPongHandler(alive)
	for alive("") == nil {
		kind, reader, err := conn.NextReader()
		var text []byte
		if err == nil {
			text, err = io.ReadAll(io.LimitReader(reader, limit+1))
		}
		switch {
		case isTimeout(err):
			s.fail(errNoPong)
			return
		case err != nil:
			s.fail(context.Canceled)
			return
		case kind != websocket.TextMessage:
			s.fail(errBinaryFrame)
		case int64(len(text)) > limit:
			s.fail(errFrameTooLarge)
		case s.ctx.Err() == nil:
			onOwnStack(func() {
				defer s.failOnPanic()
				s.dispatch(text)
			})
		}
	}
	s.fail(context.Canceled)
}

// isTimeout also knows gorilla's copy of a network error, which wraps nothing.
func isTimeout(err error) bool { return errors.Is(err, os.ErrDeadlineExceeded) || os.IsTimeout(err) }

// spawn runs work in a goroutine that close waits for, unless the socket is closing.
func (s *socket) spawn(work func()) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closing {
		s.workers.Go(func() {
			defer s.failOnPanic()
			work()
		})
	}
	return !s.closing
}

// close lets actions in flight answer, and then gives the reason: to each
// subscription with its cursor, or else to the socket, and in the close frame.
func (s *socket) close() {
	s.mu.Lock()
	s.closing = true
	if s.nextPing != nil {
		s.nextPing.Stop()
	}
	s.mu.Unlock()
	s.workers.Wait()
	cause := context.Cause(s.ctx)
	end, ok := closeReasonOf(cause)
	if !ok {
		return
	}
	s.streams.noteClose(s.call, end, cause)
	s.mu.Lock()
	last := map[string]*events.Event{}
	for ref, open := range s.subscriptions {
		if open.stream != nil {
			last[ref] = end.event(open.stream.Cursor())
		}
	}
	s.mu.Unlock()
	if len(last) == 0 {
		last[noRef] = end.event("")
	}
	for ref, event := range last {
		s.check(s.frames.events(ref, []*events.Event{event}))
	}
	s.check(s.frames.control(websocket.CloseMessage, websocket.FormatCloseMessage(end.closeCode, end.reason)))
}
