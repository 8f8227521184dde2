package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"golang.org/x/sync/errgroup"

	"saltgate/e2e/harness"
	"saltgate/internal/base/value"
)

// The tag of a load's event is numbered/N/T: its place from 0, and when it was fired. That
// reads alike in every peer's stream. One with the tag greeting only shows who is listening.
const numbered, greeting = "bench/numbered/", "bench/greeting"

// epoch makes the times in tags monotonic.
var epoch = time.Now()

// fire puts count events of about 500 bytes on the bus, with a pause between their starts.
func (c bareClient) fire(b *testing.B, count int, pause time.Duration) {
	b.Helper()
	data, start := value.MapOf("text", strings.Repeat("x", 430)), time.Now()
	for n := range count {
		time.Sleep(time.Until(start.Add(time.Duration(n) * pause)))
		harness.Must(b, c.Fire(b.Context(), fmt.Sprintf("%s%d/%d", numbered, n, time.Since(epoch)), data))
	}
}

// readTag finds a numbered tag in text, and returns the event's place and age.
func readTag(text []byte) (n int, age time.Duration, ok bool) {
	_, rest, ok := bytes.Cut(text, []byte(numbered))
	tag, _, _ := bytes.Cut(rest, []byte(`"`))
	place, fired, _ := bytes.Cut(tag, []byte("/"))
	n, _ = strconv.Atoi(string(place))
	since, _ := strconv.ParseInt(string(fired), 10, 64)
	return n, time.Since(epoch) - time.Duration(since), ok
}

// A feed is one open stream. next returns an event's JSON, which is valid until its next call.
type feed struct {
	next  func() ([]byte, error)
	close func() error
}

// sse returns a function that opens a stream of server-sent events.
func (e endpoint) sse(b *testing.B, path string) func() (feed, error) {
	model := e.caller(b, http.MethodGet, path, "")
	return func() (feed, error) {
		c := &caller{address: model.address, request: model.request}
		response, err := c.open() //nolint:bodyclose // it never ends, so the connection is closed instead
		if err == nil && response.StatusCode != http.StatusOK {
			err = fmt.Errorf("got the status %d for a stream", response.StatusCode)
		}
		if err != nil {
			c.close()
			return feed{}, err
		}
		lines := bufio.NewReader(response.Body)
		return feed{close: c.conn.Close, next: func() ([]byte, error) {
			for {
				line, err := lines.ReadSlice('\n')
				if data, ok := bytes.CutPrefix(line, []byte("data: ")); ok || err != nil {
					return data, err
				}
			}
		}}, nil
	}
}

// socket returns a function that opens a WebSocket with one subscription.
func (e endpoint) socket(path string) func() (feed, error) {
	dialer := websocket.Dialer{HandshakeTimeout: harness.Timeout, WriteBufferPool: new(sync.Pool)}
	return func() (feed, error) {
		conn, _, err := dialer.Dial("ws"+strings.TrimPrefix(e.url, "http")+path, e.header) //nolint:bodyclose // gorilla has
		if err != nil {
			return feed{}, err
		}
		var message bytes.Buffer
		return feed{close: conn.Close, next: func() ([]byte, error) {
			_, reader, err := conn.NextReader()
			message.Reset()
			if err == nil {
				_, err = message.ReadFrom(reader)
			}
			return message.Bytes(), err
		}}, conn.WriteMessage(websocket.TextMessage, []byte(`{"op":"subscribe","ref":1}`))
	}
}

// audience is many clients of one stream. A client that misses an event, gets one twice or
// is hung up on fails the load.
type audience struct {
	clients            int
	greeted, delivered atomic.Int64
	// leave hangs up, and returns the age of each event when it arrived.
	leave func() []time.Duration
}

func gather(b *testing.B, clients int, open func() (feed, error)) *audience {
	b.Helper()
	a := &audience{clients: clients}
	feeds, ages := make([]feed, clients), make([][]time.Duration, clients)
	var leaving atomic.Bool
	var opening, reading errgroup.Group
	a.leave = sync.OnceValue(func() (all []time.Duration) {
		leaving.Store(true)
		for _, f := range feeds {
			if f.close != nil {
				_ = f.close()
			}
		}
		if err := reading.Wait(); err != nil {
			b.Error(err)
		}
		for _, own := range ages {
			all = append(all, own...)
		}
		return all
	})
	b.Cleanup(func() { a.leave() })
	opening.SetLimit(connections)
	for i := range feeds {
		opening.Go(func() (err error) {
			feeds[i], err = open()
			if err == nil {
				reading.Go(func() error { return a.read(feeds[i], &ages[i], &leaving) })
			}
			return err
		})
	}
	harness.Must(b, opening.Wait())
	return a
}

func (a *audience) read(f feed, ages *[]time.Duration, leaving *atomic.Bool) error {
	greeted := false
	for {
		text, err := f.next()
		if err != nil && leaving.Load() {
			return nil
		} else if err != nil {
			return fmt.Errorf("a stream ended after %d events: %w", len(*ages), err)
		}
		switch n, age, ok := readTag(text); {
		case ok && n != len(*ages):
			return fmt.Errorf("a client got the event %d in place of %d", n, len(*ages))
		case ok:
			*ages = append(*ages, age)
			a.delivered.Add(1)
		case !greeted && bytes.Contains(text, []byte(greeting)):
			greeted = true
			a.greeted.Add(1)
		}
	}
}

// greet returns once every client has had an event from the bus.
func (a *audience) greet(b *testing.B, source bareClient) {
	b.Helper()
	deadline := time.Now().Add(harness.Timeout)
	for a.greeted.Load() < int64(a.clients) {
		if time.Now().After(deadline) {
			b.Fatalf("only %d of %d clients get events from the bus", a.greeted.Load(), a.clients)
		}
		harness.Must(b, source.Fire(b.Context(), greeting, value.Map{}))
		waitFor(2*time.Second, &a.greeted, a.clients)
	}
}

// await ends the load unless every client gets that many events.
func (a *audience) await(b *testing.B, events int) {
	b.Helper()
	if !waitFor(harness.Timeout/2, &a.delivered, events*a.clients) {
		b.Fatalf("only %d of %d events were delivered", a.delivered.Load(), events*a.clients)
	}
}

func waitFor(limit time.Duration, counter *atomic.Int64, want int) bool {
	deadline := time.Now().Add(limit)
	for counter.Load() < int64(want) && time.Now().Before(deadline) {
		time.Sleep(10 * time.Millisecond)
	}
	return counter.Load() == int64(want)
}
