package wire

import (
	"log/slog"
	"strings"
	"testing"

	"saltgate/internal/base/retry"
	"saltgate/internal/config"
	"saltgate/internal/lab/services"
)

// logLines passes on as many lines as it has room for.
type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	select {
	case l <- string(line):
	default:
	}
	return len(line), nil
}

func TestAConnectionThatTheClientClosesForGoodIsDialedAgain(t *testing.T) {
	server, log := startServer(t, services.NATSOptions{NoTLS: true}), make(logLines, 100)
	conn, err := Dial(config.NATS{URLs: []string{server.URL}}, "test", "inbox", slog.New(slog.NewTextHandler(log, nil)))
	must(t, err)
	t.Cleanup(conn.Close)
	e, heard := serveEcho(t, conn, ""), make(chan string, 1)
	stop, err := Listen(conn, "news", e.Key, func(text string, _ error) { heard <- text })
	must(t, err)
	defer stop()

	first := conn.client()
	_ = first.Publish(strings.Repeat("x", 10_000), nil) // the server takes no line so long
	for line := range log {
		if strings.Contains(line, "dialed again") {
			if !strings.Contains(strings.ToLower(line), "maximum control line") {
				t.Errorf("the log lacks the reason: %s", line)
			}
			break
		}
	}
	e.awaitServed(t)
	must(t, conn.CheckJetStream(t.Context()))
	must(t, conn.Announce("news", e.Key, "again"))
	if got := <-heard; got != "again" || !first.IsClosed() {
		t.Errorf("heard %q, and the first client is %v", got, first.Status())
	}
}

func TestCallsGoToTheLivingConnection(t *testing.T) {
	for name, instance := range map[string]string{"of a leader": "", "of a connector": "instance"} {
		t.Run(name, func(t *testing.T) {
			server := startServer(t, services.NATSOptions{NoTLS: true})
			proxy := server.StartProxy(t)
			served, err := dial(t, config.NATS{URLs: []string{"nats://" + proxy.Address}}, "inbox")
			must(t, err)
			e := serveEcho(t, served, instance)
			proxy.DropClients()
			for served.client().Stats().Reconnects == 0 {
				retry.Sleep(t.Context(), retryPause)
			}
			e.awaitServed(t)
			e.conn, err = dial(t, config.NATS{URLs: []string{server.URL}}, "other")
			must(t, err)
			for range 20 {
				_, err := e.call(t, "")
				must(t, err)
			}
			if e.runs.Load() != 20 {
				t.Errorf("20 calls made %d runs", e.runs.Load())
			}
		})
	}
}
