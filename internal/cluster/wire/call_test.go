package wire

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"saltgate/internal/base/retry"
	"saltgate/internal/base/seal"
	"saltgate/internal/config"
	"saltgate/internal/lab/services"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T) (*Conn, *seal.Key) {
	t.Helper()
	server := startServer(t, services.NATSOptions{NoTLS: true, Config: "max_payload: 65536"})
	conn, err := dial(t, config.NATS{URLs: []string{server.URL}}, "inbox")
	must(t, err)
	return conn, newKey(t)
}

func newKey(t *testing.T) *seal.Key {
	key, err := seal.Open(filepath.Join(t.TempDir(), "key"))
	must(t, err)
	return key
}

// echo serves the op "echo", and counts its runs.
type echo struct {
	Endpoint
	conn *Conn
	runs atomic.Int64
}

func startEcho(t *testing.T) *echo {
	t.Helper()
	conn, _ := connect(t)
	return serveEcho(t, conn, "")
}

func serveEcho(t *testing.T, conn *Conn, instance string) *echo {
	t.Helper()
	e := &echo{conn: conn, Endpoint: Endpoint{
		Subject: "call", Instance: instance, Replies: "reply", Inbox: "inbox", Key: newKey(t), Errors: []error{io.EOF, io.ErrClosedPipe},
	}}
	must(t, conn.Settle(t.Context()))
	if _, err := e.call(t, "early"); !errors.Is(err, ErrNotSent) {
		t.Fatalf("a call that nobody serves gave %v", err)
	}
	var serving sync.WaitGroup
	t.Cleanup(serving.Wait)
	serving.Go(func() {
		_ = conn.Serve(t.Context(), e.Endpoint, map[string]Handler{"echo": Handle(func(_ context.Context, text string) (string, error) {
			e.runs.Add(1)
			if text == "fail" {
				return text, fmt.Errorf("as asked: %w", io.EOF)
			}
			return text, nil
		})})
	})
	e.awaitServed(t)
	return e
}

func (e *echo) awaitServed(t *testing.T) {
	t.Helper()
	served := func() error {
		_, err := e.call(t, "")
		return err
	}
	must(t, retry.Until(t.Context(), retryPause, served, func(error) {}))
	e.runs.Store(0)
}

func (e *echo) call(t *testing.T, text string) (string, error) {
	return Call[string](t.Context(), e.conn, e.Endpoint, "echo", text)
}

func TestACallCarriesItsResultAndItsError(t *testing.T) {
	e, large := startEcho(t), strings.Repeat(rand.Text(), 100_000)
	if got, err := e.call(t, large); err != nil || got != large {
		t.Errorf("got %d of %d bytes (%v)", len(got), len(large), err)
	}
	got, err := e.call(t, "fail")
	if got != "fail" || !errors.Is(err, io.EOF) || errors.Is(err, io.ErrClosedPipe) || err.Error() != "as asked: EOF" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestACallThatIsRefusedDoesNotRun(t *testing.T) {
	e := startEcho(t)
	otherKey := e.Endpoint
	otherKey.Key = e.Key.Sub("other")
	if _, err := Call[string](t.Context(), e.conn, otherKey, "echo", ""); !errors.Is(err, ErrNotSent) || !errors.Is(err, ErrOtherKey) {
		t.Errorf("another key gave %v", err)
	}
	if _, err := Call[string](t.Context(), e.conn, e.Endpoint, "newer", ""); !errors.Is(err, ErrNotSent) {
		t.Errorf("an unknown op gave %v", err)
	}
	answer, err := e.conn.exchange(t.Context(), e.Endpoint, request{Op: "echo", Sent: time.Now().Add(-2 * maxAge)})
	if err != nil || !answer.Refused || !strings.Contains(answer.Error, "clocks") || e.runs.Load() != 0 {
		t.Errorf("an old request gave %+v (%v), and there were %d runs", answer, err, e.runs.Load())
	}
}

func TestARequestThatIsPlayedAgainDoesNotRun(t *testing.T) {
	e := startEcho(t)
	tap, err := e.conn.client().SubscribeSync(e.Subject)
	must(t, err)
	_, err = e.call(t, "once")
	must(t, err)
	sent, err := tap.NextMsgWithContext(t.Context())
	must(t, err)
	for _, id := range []string{sent.Header.Get(idHeader), "another"} {
		header := nats.Header{idHeader: {id}, partHeader: {"1/1"}}
		must(t, e.conn.client().PublishMsg(&nats.Msg{Subject: e.Subject, Reply: sent.Reply, Data: sent.Data, Header: header}))
	}
	if _, err := e.call(t, "after"); err != nil || e.runs.Load() != 2 {
		t.Errorf("two calls made %d runs (%v)", e.runs.Load(), err)
	}
}

func TestALargeMessageThatIsStoredTwiceIsReadOnce(t *testing.T) {
	conn, _ := connect(t)
	stream, large := Stream{Name: "TEST", Subjects: "stored", Bytes: 64 << 20}, strings.Repeat(rand.Text(), 20_000)
	_, err := conn.Ensure(t.Context(), stream)
	must(t, err)
	store := func(id, text string) {
		_, err := conn.Store(t.Context(), "stored", id, []byte(text))
		must(t, err)
	}
	store("first", "small")
	_, err = conn.storePart(t.Context(), conn.split("stored", "second", []byte(large))[0]) // as by a sender that died
	must(t, err)
	if id, err := conn.LastID(t.Context(), stream); id != "first" {
		t.Errorf("the newest whole message is %q (%v)", id, err)
	}
	store("second", large)
	store("second", large)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var got []string
	conn.Follow(ctx, stream, "stored", Place{}, func(m Message) {
		got = append(got, m.ID+string(m.Data))
		if m.Newest {
			stop()
		}
	})
	if len(got) != 2 || got[0] != "firstsmall" || got[1] != "second"+large {
		t.Errorf("got %.40q", got)
	}
}
