package connector

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"saltgate/internal/base/retry"
	"saltgate/internal/base/seal"
	"saltgate/internal/cluster/wire"
	"saltgate/internal/config"
	"saltgate/internal/lab/services"
	"saltgate/internal/masterhost"
	"saltgate/internal/salt"
	"saltgate/jobs"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// world is a real NATS server. The master behind its connectors never runs.
type world struct {
	t    *testing.T
	nats *services.NATS
	key  *seal.Key
	log  *slog.Logger
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	if testing.Short() {
		t.Skip("needs NATS")
	}
	key, err := seal.Open(filepath.Join(t.TempDir(), "key"))
	must(t, err)
	w := &world{t, services.StartNATS(t, services.NATSOptions{NoTLS: true}), key, slog.New(slog.DiscardHandler)}
	_, err = w.dial(w.nats.URL).Ensure(t.Context(), testBus)
	must(t, err)
	return w
}

var testBus = wire.Stream{Name: "BUS", Subjects: BusSubjects, Bytes: 1 << 20}

func (w *world) dial(url string) *wire.Conn {
	conn, err := wire.Dial(config.NATS{URLs: []string{url}}, "test", Inbox("east"), w.log)
	must(w.t, err)
	w.t.Cleanup(conn.Close)
	must(w.t, conn.Settle(w.t.Context()))
	return conn
}

func (w *world) background(work func(context.Context)) {
	var running sync.WaitGroup
	running.Go(func() { work(w.t.Context()) })
	w.t.Cleanup(running.Wait)
}

func (w *world) until(what string, check func() bool) {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), time.Minute)
	defer cancel()
	for !check() {
		if !retry.Sleep(ctx, 20*time.Millisecond) {
			w.t.Fatalf("it never happened that %s", what)
		}
	}
}

func (w *world) startConnector(conn *wire.Conn) (ended <-chan error) {
	result, dir := make(chan error, 1), w.t.TempDir()
	master := masterhost.NewLocal(&salt.Config{Dir: dir, SockDir: dir, CacheDir: dir, PKIDir: dir, Interface: "127.0.0.1"}, w.log)
	w.background(func(ctx context.Context) {
		result <- Run(ctx, Options{Name: "east", Master: master, Conn: conn, Key: w.key, Log: w.log})
	})
	return result
}

type noStore struct{}

func (noStore) SaveMaster(context.Context, string, []byte) error { return nil }
func (noStore) Master(context.Context, string) ([]byte, error)   { return nil, nil }

func (w *world) remote() *Remote {
	r, err := NewRemote(w.t.Context(), RemoteOptions{
		Name: "east", Conn: w.dial(w.nats.URL), Key: w.key, Bus: testBus, Store: noStore{}, Log: w.log,
	})
	must(w.t, err)
	w.background(r.Watch)
	return r
}

func (w *world) awaitConnector(r *Remote) {
	w.t.Helper()
	w.until("the gateway reaches the connector", func() bool { return r.unreachable() == nil })
}

func TestASecondConnectorOfOneNameExits(t *testing.T) {
	w := newWorld(t)
	w.startConnector(w.dial(w.nats.URL))
	w.awaitConnector(w.remote())
	if err := <-w.startConnector(w.dial(w.nats.URL)); !errors.Is(err, errNameTaken) {
		t.Errorf("got %v", err)
	}
}

func TestAConnectorStartsThoughSomeoneListensToEverything(t *testing.T) {
	w := newWorld(t)
	listener, err := w.nats.Connect(services.NATSUser{})
	must(t, err)
	defer listener.Close()
	_, err = listener.SubscribeSync(">")
	must(t, errors.Join(err, listener.Flush()))
	ended := w.startConnector(w.dial(w.nats.URL))
	w.awaitConnector(w.remote())

	// The silence might have been that of a frozen connector, which now wakes.
	must(t, w.dial(w.nats.URL).Announce(subject("east", "status"), w.key, status{Instance: "the first"}))
	if err := <-ended; !errors.Is(err, errNameTaken) {
		t.Errorf("got %v", err)
	}
}

func TestCallsReachAConnectorWhoseOldSocketIsStillOpen(t *testing.T) {
	w := newWorld(t)
	proxy, r := w.nats.StartProxy(t), w.remote()
	conn := w.dial("nats://" + proxy.Address)
	w.startConnector(conn)
	w.awaitConnector(r)
	lost := conn.Changed()
	proxy.DropClients()
	<-lost
	lostAt := time.Now()
	w.until("it is back", func() bool { return conn.Problem() == nil && r.heardAt().After(lostAt) })
	for range 20 {
		_, err := call[description](t.Context(), r, opDescribe, none{})
		must(t, err)
	}
}

// silenceListener takes only the calls that a bus without batches makes.
type silenceListener struct {
	salt.RelayListener
	silent chan struct{}
}

func (l silenceListener) FellSilent() { l.silent <- struct{}{} }

func TestASilenceIsReportedOnlyWhileNATSAnswers(t *testing.T) {
	w := newWorld(t)
	r, l := w.remote(), silenceListener{silent: make(chan struct{}, 2)}
	r.setDescription(description{})
	w.nats.Pause(t)
	w.background(func(ctx context.Context) { r.Follow(ctx, l, "") })
	select {
	case <-l.silent:
		t.Fatal("a frozen NATS passed for a dead connector")
	case <-time.After(silentAfter + 2*statusEvery):
	}
	w.nats.Start(t)
	w.until("the silence is reported", func() bool { return len(l.silent) == 1 })
}

func TestAMasterWhoseClockIsOff(t *testing.T) {
	w := newWorld(t)
	r, asked := w.remote(), make(chan time.Time, 1)
	r.setDescription(description{})
	conn := w.dial(w.nats.URL)
	w.background(func(ctx context.Context) {
		_ = conn.Serve(ctx, endpoint("east", w.key), map[string]wire.Handler{
			opFindMarked: wire.Handle(func(_ context.Context, q markQuery) (optional[salt.Published], error) {
				asked <- q.Since
				return optional[salt.Published]{}, nil
			}),
		})
	})
	since := time.Now()
	for _, off := range []time.Duration{-40 * time.Second, 100 * time.Second} {
		w.until("a call is taken", func() bool {
			r.handleStatus(status{Now: time.Now().Add(off)}, nil)
			_, _, err := r.FindMarked(t.Context(), since, jobs.Mark{})
			return err == nil
		})
		if got := (<-asked).Sub(since); (got - off).Abs() > 10*time.Second {
			t.Errorf("with a clock %v off, the job cache was searched from %v later", off, got)
		}
	}

	r.handleStatus(status{Now: time.Now().Add(3 * time.Minute), Health: salt.Health{BusConnected: true}}, nil)
	_, err := r.Login(t.Context(), "pam", "alice", "password")
	if !errors.Is(err, salt.ErrUnreachable) || !strings.Contains(err.Error(), "clocks differ by") {
		t.Errorf("a login gave %v", err)
	}
	if health := r.Health(); health.BusConnected || !strings.Contains(health.Problem, "must agree within 2m") || r.ClockAhead() != 0 {
		t.Errorf("its health is %+v", health)
	}
}
