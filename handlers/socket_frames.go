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

// wire writes a socket's frames, for any number of goroutines. Its errors wrap errWrite.
type wire struct {
	mu   sync.Mutex // held for a whole batch, as gorilla takes one writer at a time
	conn *websocket.Conn
	link *link
}

func upgrade(c *call) (*wire, error) {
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
	return &wire{conn: conn, link: w.link}, nil
}

// events sends each event as a frame that starts with the ref, which is JSON.
func (w *wire) events(ref string, batch []*events.Event) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	frame := takeBuffer()
	defer returnBuffer(frame)
	w.link.gather()
	var err error
	for i := 0; i < len(batch) && err == nil; i++ {
		frame.Reset()
		frame.WriteString(`{"ref":`)
		frame.WriteString(ref)
		frame.WriteByte(',')
		frame.Write(batch[i].JSON()[1:])
		err = w.conn.WriteMessage(websocket.TextMessage, frame.Bytes())
	}
	if releaseErr := w.link.release(); err == nil {
		err = releaseErr
	}
	return writeError(err)
}

func (w *wire) text(frame []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return writeError(w.conn.WriteMessage(websocket.TextMessage, frame))
}

func (w *wire) control(kind int, data []byte) error {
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

// hijacker hands gorilla a link in place of the bare connection.
type hijacker struct {
	*call
	link *link
}

func (h *hijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := h.control.Hijack()
	if err != nil {
		return nil, nil, err
	}
	h.link = &link{Conn: conn, timeout: h.writeTimeout}
	return h.link, buffered, nil
}

// link is a connection that can gather many frames into one write, and gives each
// chunk its own deadline. After one failure every write fails at once.
type link struct {
	net.Conn
	timeout time.Duration

	mu       sync.Mutex    // guards the rest; the reading goroutine writes too, to answer pings
	gathered *bytes.Buffer // nil unless gathering
	err      error
}

// SetWriteDeadline ignores gorilla's deadlines, which would lift ours.
func (l *link) SetWriteDeadline(time.Time) error { return nil }

func (l *link) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.gathered != nil {
		l.gathered.Write(data)
	} else {
		l.sendLocked(data)
	}
	if l.err != nil {
		return 0, l.err
	}
	return len(data), nil
}

func (l *link) gather() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.gathered = takeBuffer()
}

func (l *link) release() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sendLocked(l.gathered.Bytes())
	returnBuffer(l.gathered)
	l.gathered = nil
	return l.err
}

func (l *link) sendLocked(data []byte) {
	for len(data) > 0 && l.err == nil {
		chunk := data[:min(len(data), writeChunk)]
		if l.err = l.Conn.SetWriteDeadline(time.Now().Add(l.timeout)); l.err == nil {
			_, l.err = l.Conn.Write(chunk)
		}
		data = data[len(chunk):]
	}
}
