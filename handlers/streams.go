package handlers

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"saltgate/auth"
	"saltgate/events"
	"saltgate/handlers/plaintext"
	"saltgate/handlers/request"
	"saltgate/internal/base/value"
	"saltgate/jobs"
)

// The kinds of request that stay open, as /metrics names them.
const (
	kindWait      = "wait"
	kindWebSocket = "websocket"
)

func kindOf(format string) string {
	switch format {
	case request.SSE:
		return "sse"
	case request.NDJSON:
		return "ndjson"
	case request.Plain:
		return "text"
	}
	return kindWait
}

func contentType(format string) string {
	if format == request.Plain {
		return format + "; charset=utf-8"
	}
	return format
}

// errWrite is wrapped by a failure to reach the client, after which it can be told nothing.
var errWrite = errors.New("write to the client")

const reasonSlow = "slow_client"

// ending is why a stream stops before its natural end.
type ending struct {
	reason    string
	closeCode int // on a WebSocket
	message   string
}

// endingOf returns false if the stream is simply over, or its client has left.
func endingOf(err error) (ending, bool) {
	switch {
	case errors.Is(err, auth.ErrTokenExpired):
		return ending{"token_expired", 4001, "The session has expired."}, true
	case errors.Is(err, auth.ErrTokenRevoked):
		return ending{"token_revoked", 4002, "The session was logged out, or the key was revoked."}, true
	case errors.Is(err, jobs.ErrStopped):
		return ending{"shutdown", websocket.CloseGoingAway, "Saltgate is shutting down."}, true
	case errors.Is(err, errWaitOver):
		return ending{"wait_elapsed", websocket.CloseNormalClosure, "The time given in wait is up."}, true
	case errors.Is(err, errWrite) && errors.Is(err, os.ErrDeadlineExceeded):
		return ending{reasonSlow, 4003, "The client stopped reading."}, true
	case errors.Is(err, errNoPong):
		return ending{"ping_timeout", 4004, "The client did not answer pings."}, true
	case errors.Is(err, errBinaryFrame):
		return ending{"binary_frame", websocket.CloseUnsupportedData, "Send JSON in text frames."}, true
	case errors.Is(err, errFrameTooLarge):
		return ending{"frame_too_large", websocket.CloseMessageTooBig, "A message is larger than limits.body."}, true
	case err == nil, errors.Is(err, errWrite), errors.Is(err, context.Canceled):
		return ending{}, false
	}
	return ending{"internal_error", websocket.CloseInternalServerErr, "Saltgate failed. Its log has the error."}, true
}

func (e ending) event(cursor string) *events.Event {
	data := value.JSON(value.MapOf("reason", e.reason, "message", e.message))
	return events.Event{ID: cursor, Type: events.TypeStreamClosed, Data: data}.Encoded()
}

// noteEnding logs and counts the end of a stream.
func (a *API) noteEnding(c *call, end ending, err error) {
	c.code = end.reason
	a.metrics.endings.WithLabelValues(end.reason).Inc()
	if end.closeCode == websocket.CloseInternalServerErr {
		a.log.Error("stream failed", "request", c.id, "error", err)
	}
}

// pump sends a stream, in batches of all that is waiting, until it is over (nil), send
// fails, or ctx ends (its cause). last marks the final batch, which may be empty. A
// stream that has nothing to say at first opens with a heartbeat, so that a client
// has a cursor to resume from however early it drops.
func (a *API) pump(ctx context.Context, stream *jobs.Stream, send func(batch []*events.Event, last bool) error) error {
	const keptSlots = 64
	quiet := time.NewTimer(0)
	defer quiet.Stop()
	var batch []*events.Event
	// The first batch is sent whatever ctx says: it is the snapshot, which a resume would skip.
	for first := true; first || ctx.Err() == nil; first = false {
		var wake <-chan struct{}
		var err error
		batch, wake, err = stream.Read(ctx, batch[:0])
		if errors.Is(err, io.EOF) {
			return send(batch, true)
		} else if err != nil && ctx.Err() == nil {
			return fmt.Errorf("read events: %w", err)
		}
		if len(batch) == 0 {
			select {
			case <-quiet.C:
				batch = append(batch, events.Event{ID: stream.Cursor(), Type: events.TypeHeartbeat}.Encoded())
			case <-wake:
				continue
			case <-ctx.Done():
				continue
			}
		}
		if err := send(batch, false); err != nil {
			return err
		}
		quiet.Reset(a.options.Timing.Heartbeat)
		// An idle stream must keep neither events nor the room for a burst alive.
		if clear(batch); cap(batch) > keptSlots {
			batch = nil
		}
	}
	return context.Cause(ctx)
}

// aside runs work on a stack of its own, and waits for it. One deep call, such as writing a
// header, would otherwise double the stack that an open stream keeps for as long as it lasts.
func aside(work func()) {
	var running sync.WaitGroup
	running.Go(work)
	running.Wait()
}

// stream serves a stream over HTTP. The caller has counted it with hold.
func (a *API) stream(c *call, how delivery, stream *jobs.Stream) error {
	ctx, stop := a.watch(c.ctx(), c.user)
	defer stop()
	ctx, cancel := withWait(ctx, how.wait)
	defer cancel()
	c.Header().Set("Content-Type", contentType(how.format))
	c.Header().Set("X-Accel-Buffering", "no")
	c.WriteHeader(http.StatusOK)
	aside(func() { _ = c.flush() }) // the first send fails too if this does

	frame := framer(how.format)
	send := func(batch []*events.Event, _ bool) error {
		buffer := takeBuffer()
		defer returnBuffer(buffer)
		for _, e := range batch {
			frame(buffer, e)
		}
		_, err := c.Write(buffer.Bytes())
		if err == nil {
			err = c.flush()
		}
		if err != nil {
			return fmt.Errorf("%w: %w", errWrite, err)
		}
		return nil
	}
	err := a.pump(ctx, stream, send)
	if end, ok := endingOf(err); ok {
		a.noteEnding(c, end, err)
		if !errors.Is(err, errWrite) {
			_ = send([]*events.Event{end.event(stream.Cursor())}, true) // the stream ends either way
		}
	}
	return nil
}

// framer returns the function that writes one stream's events in a format.
func framer(format string) func(*bytes.Buffer, *events.Event) {
	switch format {
	case request.SSE:
		return func(out *bytes.Buffer, e *events.Event) {
			out.WriteString("id: ")
			out.WriteString(e.ID)
			out.WriteString("\ndata: ")
			out.Write(e.JSON())
			out.WriteString("\n\n")
		}
	case request.Plain:
		printer := new(plaintext.Printer)
		return func(out *bytes.Buffer, e *events.Event) { out.Write(printer.Append(out.AvailableBuffer(), e)) }
	}
	return func(out *bytes.Buffer, e *events.Event) {
		out.Write(e.JSON())
		out.WriteByte('\n')
	}
}
