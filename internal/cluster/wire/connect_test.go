package wire

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"saltgate/internal/config"
	"saltgate/internal/lab/services"
)

func startServer(t *testing.T, options services.NATSOptions) *services.NATS {
	t.Helper()
	t.Parallel()
	if testing.Short() {
		t.Skip("needs NATS")
	}
	return services.StartNATS(t, options)
}

// dial returns a connection that is made, or why there is none.
func dial(t *testing.T, settings config.NATS, inbox string) (*Conn, error) {
	conn, err := Dial(settings, "test", inbox, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	t.Cleanup(conn.Close)
	return conn, conn.Settle(t.Context())
}

func wantFailure(t *testing.T, settings config.NATS, text string) {
	t.Helper()
	if _, err := dial(t, settings, "inbox"); err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

func TestAClientCertificate(t *testing.T) {
	server := startServer(t, services.NATSOptions{VerifyClients: true})
	otherKey := services.StartNATS(t, services.NATSOptions{VerifyClients: true})
	with := func(cert, key string) config.NATS {
		return config.NATS{URLs: []string{server.URL}, CA: server.CAFile, Cert: cert, Key: key}
	}
	conn, err := dial(t, with(server.ClientCert, server.ClientKey), "inbox")
	must(t, err)
	must(t, conn.CheckJetStream(t.Context()))
	wantFailure(t, with("", ""), "certificate")
	wantFailure(t, with(otherKey.ClientCert, otherKey.ClientKey), "certificate")
	wantFailure(t, with(server.ClientCert, otherKey.ClientKey), "nats.cert and key")
	wantFailure(t, with(server.ClientCert+".absent", server.ClientKey), "nats.cert and key")
}

func TestAProblemIsLoggedOnceThoughServersTakeTurns(t *testing.T) {
	var log strings.Builder
	c := &Conn{log: slog.New(slog.NewTextHandler(&log, nil)), changed: make(chan struct{}), logged: map[string]bool{}}
	for port := range 10 {
		c.setProblem(fmt.Errorf("write tcp 127.0.0.1:%d->127.0.0.1:%d: broken pipe", 50000+port, 4222+port%2))
	}
	if got := strings.Count(log.String(), "out of reach"); got != 2 {
		t.Errorf("two servers gave %d lines:\n%s", got, &log)
	}
}

func TestACredentialsFile(t *testing.T) {
	own := []string{"saltgate.master.east.>"}
	options := services.NATSOptions{
		Operator: true, Users: []services.NATSUser{{Name: "gateway"}, {Name: "east", Publish: own, Subscribe: own}},
	}
	server := startServer(t, options)
	with := func(file string) config.NATS {
		return config.NATS{URLs: []string{server.URL}, CA: server.CAFile, CredsFile: file}
	}
	gateway, err := dial(t, with(server.CredsFile("gateway")), "inbox")
	must(t, err)
	_, err = gateway.Ensure(t.Context(), Stream{Name: "BUS", Subjects: "saltgate.master.*.bus", Bytes: 1 << 20})
	must(t, err)
	east, err := dial(t, with(server.CredsFile("east")), "saltgate.master.east.inbox")
	must(t, err)
	_, err = east.Store(t.Context(), "saltgate.master.east.bus", "first", []byte("event"))
	must(t, err)

	wantFailure(t, with(services.StartNATS(t, options).CredsFile("east")), "uthorization")
	wantFailure(t, with(server.CredsFile("absent")), "nats.creds_file")
	whole, err := os.ReadFile(server.CredsFile("east"))
	must(t, err)
	token, _, _ := strings.Cut(string(whole), "*****")
	_, seed, _ := strings.Cut(string(whole), "-----BEGIN USER NKEY SEED-----\n")
	seed, _, _ = strings.Cut(seed, "\n")
	for _, content := range []string{"a password", token, seed} {
		file := filepath.Join(t.TempDir(), "creds")
		must(t, os.WriteFile(file, []byte(content), 0o600))
		wantFailure(t, with(file), "nats.creds_file")
	}
}
