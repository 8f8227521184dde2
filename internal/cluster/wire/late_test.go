package wire

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"saltgate/internal/base/retry"
	"saltgate/internal/config"
	"saltgate/internal/lab/services"
)

func TestALateRequestRunsOnlyIfItIsStillWanted(t *testing.T) {
	e := startEcho(t)
	body, err := Pack("late")
	must(t, err)
	late := request{Op: "echo", Sent: time.Now().Add(-2 * LateAfter), Body: body, Confirms: true}
	if answer, err := e.conn.exchange(t.Context(), e.Endpoint, late); err != nil || answer.Refused || e.runs.Load() != 1 {
		t.Errorf("for a caller that waits, got %+v (%v) and %d runs", answer, err, e.runs.Load())
	}

	fickle, asked := e.Endpoint, 0
	fickle.Wanted = func(context.Context) error {
		asked++
		if asked > 1 {
			return io.EOF
		}
		return nil
	}
	for _, when := range []string{"on its arrival", "before it is sent"} {
		if _, err := e.conn.exchange(t.Context(), fickle, late); !errors.Is(err, ErrNotSent) || !errors.Is(err, io.EOF) {
			t.Errorf("a call that is withdrawn %s gave %v", when, err)
		}
	}

	// The tap gets what a caller would, and like one that has left it does not answer.
	packed, err := Pack(late)
	must(t, err)
	abandoned := e.conn.split(e.Subject, "abandoned", e.Key.Seal(packed, "request abandoned"))[0]
	abandoned.Reply = "reply.abandoned"
	tap, err := e.conn.client().SubscribeSync(abandoned.Reply)
	must(t, err)
	must(t, e.conn.client().PublishMsg(abandoned))
	for answered := false; !answered; {
		message, err := tap.NextMsgWithContext(t.Context())
		must(t, err)
		answered = len(message.Data) > 0
	}
	if e.runs.Load() != 1 {
		t.Errorf("there were %d runs, of which one was wanted", e.runs.Load())
	}
}

func TestALargeCallToAFrozenServerEnds(t *testing.T) {
	server := startServer(t, services.NATSOptions{})
	conn, err := dial(t, config.NATS{URLs: []string{server.URL}, CA: server.CAFile}, "inbox")
	must(t, err)
	server.Pause(t)
	// The client's own limit would be a minute.
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Second)
	defer cancel()
	_, err = Call[string](ctx, conn, Endpoint{Subject: "call", Replies: "reply", Key: newKey(t)}, "echo", strings.Repeat("x", 16<<20))
	for conn.Problem() == nil && ctx.Err() == nil {
		retry.Sleep(ctx, retryPause)
	}
	if !errors.Is(err, ErrNoAnswer) || ctx.Err() != nil {
		t.Fatalf("got %v, and the wait ended with %v", err, ctx.Err())
	}
	server.Start(t)
	for conn.Problem() != nil {
		retry.Sleep(t.Context(), retryPause)
	}
	must(t, conn.CheckJetStream(t.Context()))
}
