package handlers

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"saltgate/events"
	"saltgate/handlers/problem"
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

// socket is one WebSocket. Its handler reads, and there is one more goroutine for each
// subscription and each action in flight. Pings and the close have none until they are due,
// as stacks are most of what an idle socket costs.
type socket struct {
	api  *API
	call *call
	wire *wire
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

func (a *API) openSocket(c *call) error {
	if !a.originAllowed(c.r) {
		return problem.New(problem.OriginNotAllowed, "Pages of this origin may not open the WebSocket. List it in cors.origins.")
	}
	release, err := a.hold(c, kindWebSocket)
	if err != nil {
		return err
	}
	defer release()
	a.sockets.Add(1)
	defer a.sockets.Done()
	wire, err := upgrade(c)
	if err != nil {
		return err
	}
	c.status = http.StatusSwitchingProtocols

	ctx, stop := a.watch(c.ctx(), c.user)
	defer stop()
	s := &socket{api: a, call: c, wire: wire, actions: make(chan struct{}, maxActions), subscriptions: map[string]*subscription{}}
	s.ctx, s.fail = context.WithCancelCause(ctx)
	s.run()
	return nil
}

func (s *socket) run() {
	readerDone, closed := make(chan struct{}), make(chan struct{})
	context.AfterFunc(s.ctx, func() {
		defer close(closed)
		defer s.wire.conn.Close()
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
		s.api.log.Error("stream failed", "request", s.call.id, "error", panicError(panicked))
	}
}

func (s *socket) pingLater() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closing {
		s.nextPing = time.AfterFunc(s.api.options.Timing.Heartbeat, func() { s.spawn(s.ping) })
	}
}

func (s *socket) ping() {
	s.check(s.wire.control(websocket.PingMessage, nil))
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
	conn, limit := s.wire.conn, s.api.options.Limits.Body
	alive := func(string) error {
		return conn.SetReadDeadline(time.Now().Add(missedPings*s.api.options.Timing.Heartbeat + s.api.options.Timing.Write))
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
			aside(func() {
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
	if s.closing = true; s.nextPing != nil {
		s.nextPing.Stop()
	}
	s.mu.Unlock()
	s.workers.Wait()
	cause := context.Cause(s.ctx)
	end, ok := endingOf(cause)
	if !ok {
		return
	}
	s.api.noteEnding(s.call, end, cause)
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
		s.check(s.wire.events(ref, []*events.Event{event}))
	}
	s.check(s.wire.control(websocket.CloseMessage, websocket.FormatCloseMessage(end.closeCode, end.reason)))
}
