package handlers

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"saltgate/events"
	"saltgate/handlers/problem"
)

// frameBuffers serves gorilla as buffers serves us.
var frameBuffers sync.Pool

// frameWriter writes a socket's frames, for any number of goroutines. Its errors wrap errWrite.
type frameWriter struct {
	mu      sync.Mutex // held for a whole batch, as gorilla takes one writer at a time
	conn    *websocket.Conn
	batcher *batchingConn
}

func upgrade(c *call) (*frameWriter, error) {
	var refusal error
	upgrader := websocket.Upgrader{
		WriteBufferPool: &frameBuffers,
		CheckOrigin:     func(*http.Request) bool { return true }, // the caller has checked it
		Error: func(_ http.ResponseWriter, _ *http.Request, _ int, reason error) {
			refusal = problem.Newf(problem.WebSocketRequired, "Connect with a WebSocket client, or use GET /v1/events (%v).", reason)
		},
	}
	w := &hijacker{call: c}
	conn, err := upgrader.Upgrade(w, c.r, http.Header{"X-Request-Id": {c.id}})
	if refusal != nil {
		c.Header().Set("Sec-WebSocket-Version", "13")
		return nil, refusal
	} else if err != nil {
		c.status = statusClientLeft
		return nil, fmt.Errorf("upgrade: %w", context.Canceled)
	}
	return &frameWriter{conn: conn, batcher: w.batcher}, nil
}

// events sends each event as a frame that starts with the ref, which is JSON.
func (w *frameWriter) events(ref string, batch []*events.Event) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	frame := takeBuffer()
	defer returnBuffer(frame)
	w.batcher.gather()
	var err error
	for i := 0; i < len(batch) && err == nil; i++ {
		frame.Reset()
		frame.WriteString(`{"ref":`)
		frame.WriteString(ref)
		frame.WriteByte(',')
		frame.Write(batch[i].JSON()[1:])
		err = w.conn.WriteMessage(websocket.TextMessage, frame.Bytes())
	}
	if releaseErr := w.batcher.release(); err == nil {
		err = releaseErr
	}
	return writeError(err)
}

func (w *frameWriter) text(frame []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return writeError(w.conn.WriteMessage(websocket.TextMessage, frame))
}

func (w *frameWriter) control(kind int, data []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return writeError(w.conn.WriteMessage(kind, data))
}

func writeError(err error) error {
	if err == nil {
		return nil
	}
	if isTimeout(err) {
		err = os.ErrDeadlineExceeded
	}
	return fmt.Errorf("%w: %w", errWrite, err)
}

// hijacker hands gorilla a batchingConn in place of the bare connection.
type hijacker struct {
	*call
	batcher *batchingConn
}

func (h *hijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := h.control.Hijack()
	if err != nil {
		return nil, nil, err
	}
	h.batcher = &batchingConn{Conn: conn, timeout: h.options.timing.Write}
	return h.batcher, buffered, nil
}

// batchingConn is a connection that can gather many frames into one write, and gives each
// chunk its own deadline. After one failure every write fails at once.
type batchingConn struct {
	net.Conn
	timeout time.Duration

	mu       sync.Mutex    // guards the rest; the reading goroutine writes too, to answer pings
	gathered *bytes.Buffer // nil unless gathering
	err      error
}

// SetWriteDeadline ignores gorilla's deadlines, which would lift ours.
func (b *batchingConn) SetWriteDeadline(time.Time) error { return nil }

func (b *batchingConn) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.gathered != nil {
		b.gathered.Write(data)
	} else {
		b.sendLocked(data)
	}
	if b.err != nil {
		return 0, b.err
	}
	return len(data), nil
}

func (b *batchingConn) gather() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.gathered = takeBuffer()
}

func (b *batchingConn) release() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.sendLocked(b.gathered.Bytes())
	returnBuffer(b.gathered)
	b.gathered = nil
	return b.err
}

func (b *batchingConn) sendLocked(data []byte) {
	for len(data) > 0 && b.err == nil {
		chunk := data[:min(len(data), writeChunk)]
		b.err = b.Conn.SetWriteDeadline(time.Now().Add(b.timeout))
		if b.err == nil {
			_, b.err = b.Conn.Write(chunk)
		}
		data = data[len(chunk):]
	}
}
