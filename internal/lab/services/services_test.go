package services

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"saltgate/internal/lab/process"
)

func TestPostgresKeepsItsDataOverRestarts(t *testing.T) {
	t.Parallel()
	p := StartPostgres(t, PostgresOptions{})
	url := p.NewDatabase(t)
	run := func(ctx context.Context, url, statement string) error {
		conn, err := pgx.Connect(ctx, url)
		if err != nil {
			return err
		}
		_, err = conn.Exec(ctx, statement)
		return errors.Join(err, conn.Close(ctx))
	}
	must(t, run(t.Context(), url, "CREATE TABLE kept ()"))
	for name, interrupt := range map[string]func(testing.TB){"Stop": p.Stop, "Pause": p.Pause, "Kill": func(testing.TB) { p.Kill() }} {
		interrupt(t)
		ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		if run(ctx, url, "SELECT 1") == nil {
			t.Errorf("the server answers after %s", name)
		}
		cancel()
		p.Start(t)
		must(t, run(t.Context(), url, "SELECT FROM kept"))
	}
	if run(t.Context(), p.NewDatabase(t), "SELECT FROM kept") == nil {
		t.Error("a new database has the table of another")
	}
}

func TestNATSKeepsItsStreamsAndBindsItsUsers(t *testing.T) {
	t.Parallel()
	admin := NATSUser{Name: "admin", Password: "one"}
	limited := NATSUser{Name: "limited", Password: "two", Publish: []string{"a.>", "c"}, Subscribe: []string{}}
	n := StartNATS(t, NATSOptions{Users: []NATSUser{admin, limited}})
	connect := func(user NATSUser) (*nats.Conn, jetstream.JetStream) {
		conn, err := n.Connect(user, nats.NoReconnect(), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
		must(t, err)
		t.Cleanup(conn.Close)
		js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(timeout))
		must(t, err)
		return conn, js
	}
	if _, err := n.Connect(NATSUser{}); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("a stranger got %v", err)
	}
	conn, js := connect(admin)
	t.Log("NATS", conn.ConnectedServerVersion())
	if !conn.TLSRequired() {
		t.Error("the server does not ask for TLS")
	}
	_, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "kept", Subjects: []string{"a.*", "b.*"}})
	must(t, err)
	conn, _ = connect(limited)
	must(t, errors.Join(conn.Publish("b.refused", nil), conn.Publish("a.allowed", nil), conn.FlushTimeout(timeout)))
	_, err = js.Publish(t.Context(), "b.last", nil)
	must(t, err)

	n.Kill()
	n.Start(t)
	_, js = connect(admin)
	stream, err := js.Stream(t.Context(), "kept")
	must(t, err)
	first, err := stream.GetMsg(t.Context(), 1)
	must(t, err)
	if count := stream.CachedInfo().State.Msgs; count != 2 || first.Subject != "a.allowed" {
		t.Errorf("the stream has %d messages, the first on %s", count, first.Subject)
	}
}

func TestNothingOutlivesAKilledTest(t *testing.T) {
	t.Parallel()
	const asChild = "SALTGATE_SERVICES_CHILD"
	var left struct {
		PIDs []int
		Dir  string
	}
	if os.Getenv(asChild) != "" {
		p := StartPostgres(t, PostgresOptions{})
		p.Pause(t)
		left.PIDs, left.Dir = p.PIDs(), p.dir
		must(t, json.NewEncoder(os.Stdout).Encode(left))
		time.Sleep(timeout)
		return
	}
	findInitdb(t)
	child := exec.Command(os.Args[0], "-test.run", t.Name())
	child.Env = append(os.Environ(), asChild+"=1")
	output, err := child.StdoutPipe()
	must(t, err)
	must(t, child.Start())
	line, _ := bufio.NewReader(output).ReadBytes('\n')
	_, _ = child.Process.Kill(), child.Wait()
	if err := json.Unmarshal(line, &left); err != nil || len(left.PIDs) < 2 {
		t.Fatalf("the child printed %s", line)
	}
	deadline := time.Now().Add(timeout)
	for {
		if _, err := os.Stat(left.Dir); err != nil && !slices.ContainsFunc(left.PIDs, process.Alive) {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("some of %+v is left", left)
		}
		time.Sleep(20 * time.Millisecond)
	}
}
