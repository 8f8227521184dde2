package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"saltgate/events"
	"saltgate/internal/base/leader"
	"saltgate/internal/base/seal"
	"saltgate/internal/cluster/peers"
	"saltgate/internal/cluster/wire"
	"saltgate/internal/config"
	"saltgate/internal/lab/services"
	"saltgate/internal/store"
	"saltgate/internal/store/commit"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// world is what the members of a cluster share.
type world struct {
	t        *testing.T
	nats     *services.NATS
	db       *store.DB
	key      *seal.Key
	restores atomic.Int64
}

func needServers(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("needs PostgreSQL and NATS")
	}
}

func newWorld(t *testing.T) *world {
	needServers(t)
	return newWorldOn(t, services.PostgresDatabase(t))
}

func newWorldOn(t *testing.T, database string) *world {
	db, err := store.OpenPostgres(t.Context(), database)
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	key, err := seal.Open(filepath.Join(t.TempDir(), "key"))
	must(t, err)
	return &world{t: t, nats: services.StartNATS(t, services.NATSOptions{NoTLS: true}), db: db, key: key}
}

func (w *world) background(work func(context.Context)) {
	var running sync.WaitGroup
	running.Go(func() { work(w.t.Context()) })
	w.t.Cleanup(running.Wait)
}

func (w *world) join() *Member { return w.joinAs(peers.Gateway{}) }

func (w *world) joinAs(own peers.Gateway) *Member {
	log := slog.New(slog.DiscardHandler)
	conn, err := wire.Dial(config.NATS{URLs: []string{w.nats.URL}}, "test", Inbox, log)
	must(w.t, err)
	w.t.Cleanup(conn.Close)
	m, err := Join(w.t.Context(), Options{
		Settings: config.Default().Cluster, Buffer: 1 << 20, DB: w.db.SQL(), Conn: conn, Key: w.key, Log: log, DBAvailable: w.db.Available,
		Peers: peers.New(own, log),
	})
	must(w.t, err)
	w.background(func(ctx context.Context) { m.Run(ctx, nil) })
	<-m.CaughtUp()
	return m
}

// campaign is a member's one run for the lease.
type campaign struct {
	began  chan struct{} // closed when its term has
	ended  chan struct{}
	err    error // set before ended is closed
	cancel func()
}

func (w *world) campaign(m *Member) *campaign {
	ctx, cancel := context.WithCancel(w.t.Context())
	c := &campaign{began: make(chan struct{}), ended: make(chan struct{}), cancel: cancel}
	w.background(func(context.Context) {
		defer close(c.ended)
		c.err = m.Campaign(ctx, Candidate{
			MarkRestored: func(_ context.Context, gap ...events.Event) error {
				err := w.commit(m, commit.Change{Events: gap})
				if err == nil {
					w.restores.Add(1)
				}
				return err
			},
			Lead: func(ctx context.Context, term Term) error {
				close(c.began)
				return term.Serve(ctx)
			},
		})
	})
	return c
}

// lead returns once the member's term has begun.
func (w *world) lead(m *Member) *campaign {
	c := w.campaign(m)
	<-c.began
	return c
}

func (c *campaign) resign() {
	c.cancel()
	<-c.ended
}

// leadFrozen gives the member a term in which it sends no heartbeat. Its last was as long ago as a lease lasts.
func (w *world) leadFrozen(m *Member) (term context.Context) {
	taken, _ := m.awaitLease(w.t.Context())
	term, own := m.beginTerm(w.t.Context(), taken)
	own.renewed.Store(new(time.Now().Add(-leaseTime)))
	return term
}

func (w *world) exec(statement string) {
	w.t.Helper()
	_, err := w.db.SQL().ExecContext(w.t.Context(), statement)
	must(w.t, err)
}

func (w *world) commit(m *Member, change commit.Change) error {
	return commit.New(w.db, m).Commit(w.t.Context(), change)
}

func news(tag string) commit.Change {
	return commit.Change{Events: []events.Event{{Type: events.TypeSalt, Tag: tag, Data: []byte("{}")}}}
}

func TestALeaderThatWakesFindsOutBeforeItActs(t *testing.T) {
	w := newWorld(t)
	m := w.join()
	term := w.leadFrozen(m)
	must(t, m.CheckLease(term))
	w.exec(`UPDATE cluster SET term = term + 1`)
	if err := m.CheckLease(term); !errors.Is(err, ErrReplaced) || !errors.Is(err, leader.ErrNoLeader) || term.Err() == nil {
		t.Errorf("got %v, and its term ended with %v", err, term.Err())
	}
}

func TestALeaderThatIsReplacedWritesNothing(t *testing.T) {
	w := newWorld(t)
	m, follower := w.join(), w.join()
	w.lead(m)
	write := func(m *Member) error {
		return w.db.WithFence(m.Fence).Exec(t.Context(), `DELETE FROM sessions`)
	}
	must(t, write(m))
	w.exec(`UPDATE cluster SET term = term + 1`)
	if err := write(m); !errors.Is(err, ErrReplaced) {
		t.Errorf("got %v", err)
	}
	must(t, write(follower))
}

func TestTheOutcomeOfACommitWhoseAnswerWasLost(t *testing.T) {
	w := newWorld(t)
	m, lost := w.join(), errors.New("no answer")
	term := w.leadFrozen(m)
	commitAndLoseTheAnswer := func(meanwhile string) error {
		entry, err := m.Begin(term, news("tag"))
		must(t, err)
		must(t, w.db.Write(term, entry.Write))
		w.exec(meanwhile)
		return entry.Finish(lost)
	}
	if err := commitAndLoseTheAnswer(`SELECT`); err != nil {
		t.Errorf("one that was made gave %v", err)
	}
	if err := commitAndLoseTheAnswer(fmt.Sprintf(`UPDATE cluster SET last_commit = '%s'`, m.journal.last)); !errors.Is(err, lost) {
		t.Errorf("one that left no trace gave %v", err)
	}
	if err := commitAndLoseTheAnswer(`UPDATE cluster SET last_commit = 'later', term = term + 1`); !errors.Is(err, leader.ErrUnknown) {
		t.Errorf("one after which another leader has committed gave %v", err)
	}
}

func TestWorkThatALeaderLosesWithItsTermIsAskedForAgain(t *testing.T) {
	w := newWorld(t)
	first, follower := w.join(), w.join()
	var tries atomic.Int64
	work := func(context.Context, struct{}) (int64, error) {
		switch tries.Add(1) {
		case 1:
			return 0, fmt.Errorf("commit: %w", ErrReplaced)
		case 2:
			return 0, fmt.Errorf("commit: %w", leader.ErrUnknown)
		}
		return tries.Load(), nil
	}
	leader.Idempotent(first, "work", work)
	w.lead(first)
	_, err := follower.readLease(t.Context())
	must(t, err)
	if got, err := leader.Idempotent(follower, "work", work)(t.Context(), struct{}{}); got != 3 || err != nil {
		t.Errorf("got the answer of try %d (%v)", got, err)
	}
}

func TestTheLeaderHasAFollowersRulesBeforeItsWork(t *testing.T) {
	w := newWorld(t)
	withSensitive := func(function string) *Member {
		return w.joinAs(peers.Gateway{Address: function, Sensitive: []string{function}, Digests: map[string]string{"key": function}})
	}
	first, follower := withSensitive("first.*"), withSensitive("follower.*")
	work := func(context.Context, struct{}) ([]string, error) { return first.Peers.SensitiveFunctions(), nil }
	leader.AtMostOnce(first, "work", work)
	w.lead(first)
	_, err := follower.readLease(t.Context())
	must(t, err)
	onLeader, err := leader.AtMostOnce(follower, "work", work)(t.Context(), struct{}{})
	must(t, err)
	if got := fmt.Sprint(onLeader, follower.Peers.SensitiveFunctions()); got != "[follower.*] [first.*]" {
		t.Errorf("they know %s of each other", got)
	}
}

func TestSettingsThatJetStreamRefusesAreNamed(t *testing.T) {
	w := newWorld(t)
	log := slog.New(slog.DiscardHandler)
	conn, err := wire.Dial(config.NATS{URLs: []string{w.nats.URL}}, "test", Inbox, log)
	must(t, err)
	defer conn.Close()
	for _, tt := range []struct {
		key               string
		replicas          int
		buffer, busBuffer int64
	}{
		{"cluster.replicas", 3, 1 << 20, 1 << 20},
		{"events.buffer", 1, 1 << 55, 1 << 20},
		{"cluster.bus_buffer", 1, 1 << 20, 1 << 55},
	} {
		o := Options{Settings: config.Cluster{Replicas: tt.replicas, BusBuffer: tt.busBuffer}, Buffer: tt.buffer, Conn: conn, Log: log}
		for _, err := range []error{conn.CheckStreams(t.Context(), Streams(o.Settings, o.Buffer)), MakeStreams(t.Context(), o)} {
			if err == nil || !strings.Contains(err.Error(), tt.key) {
				t.Errorf("for %s, got %v", tt.key, err)
			}
		}
	}
	settings := config.Cluster{Replicas: 1, BusBuffer: 1 << 20}
	must(t, conn.CheckStreams(t.Context(), Streams(settings, 0)))
	must(t, MakeStreams(t.Context(), Options{Settings: settings, Conn: conn, Log: log}))
	settings.Replicas = 3
	if err := conn.CheckStreams(t.Context(), Streams(settings, 0)); !errors.Is(err, wire.ErrOtherReplicas) {
		t.Errorf("a setting that came too late gave %v", err)
	}
	if trials, _ := filepath.Glob(filepath.Join(w.nats.Data(), "jetstream", "*", "streams", "*")); len(trials) != 2 {
		t.Errorf("the streams are %v", trials)
	}
}
