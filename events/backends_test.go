package events_test

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"testing"

	"saltgate/events"
	"saltgate/internal/base/seal"
	"saltgate/internal/cluster"
	"saltgate/internal/cluster/peers"
	"saltgate/internal/cluster/wire"
	"saltgate/internal/config"
	"saltgate/internal/lab/services"
	"saltgate/internal/store"
	"saltgate/internal/store/commit"
)

// backEnd is a journal, the log of whoever reads it, and the store that its commits write.
type backEnd struct {
	journal commit.Journal
	log     *events.Log
	settle  func(context.Context) error // the reader's
	db      *store.DB
}

// onBoth runs a test on a Log, and on a cluster in which one gateway commits and another reads.
func onBoth(t *testing.T, buffer int64, test func(*testing.T, backEnd)) {
	t.Parallel()
	t.Run("log", func(t *testing.T) {
		db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), store.FileName))
		must(t, err)
		defer db.Close()
		l := events.NewLog(buffer)
		test(t, backEnd{commit.Local(l), l, commit.Local(l).Settle, db})
	})
	t.Run("cluster", func(t *testing.T) { test(t, newServers(t, buffer).backEnd(t)) })
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (b backEnd) try(t *testing.T, change commit.Change) error {
	return commit.New(b.db, b.journal).Commit(t.Context(), change)
}

// commit returns once the reader's log has the events.
func (b backEnd) commit(t *testing.T, batch ...events.Event) {
	t.Helper()
	must(t, b.try(t, commit.Change{Events: batch}))
	must(t, b.settle(t.Context()))
}

func (b backEnd) after(t *testing.T, cursor string) *events.Reader {
	t.Helper()
	r, err := b.log.After(cursor)
	must(t, err)
	return r
}

// servers are what the members of a cluster share.
type servers struct {
	nats   *services.NATS
	db     *store.DB
	key    *seal.Key
	buffer int64
}

func newServers(t *testing.T, buffer int64) servers {
	t.Helper()
	if testing.Short() {
		t.Skip("needs PostgreSQL and NATS")
	}
	db, err := store.OpenPostgres(t.Context(), services.PostgresDatabase(t))
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	key, err := seal.Open(filepath.Join(t.TempDir(), "key"))
	must(t, err)
	return servers{services.StartNATS(t, services.NATSOptions{NoTLS: true}), db, key, buffer}
}

func (s servers) backEnd(t *testing.T) backEnd {
	leader, reader := s.join(t), s.join(t)
	lead(t, leader)
	return backEnd{leader, reader.Events, reader.Settle, s.db}
}

func (s servers) join(t *testing.T) *cluster.Member {
	t.Helper()
	log := slog.New(slog.DiscardHandler)
	conn, err := wire.Dial(config.NATS{URLs: []string{s.nats.URL}}, "test", cluster.Inbox, log)
	must(t, err)
	t.Cleanup(conn.Close)
	m, err := cluster.Join(t.Context(), cluster.Options{
		Settings: config.Default().Cluster, Buffer: s.buffer, DB: s.db.SQL(), Conn: conn, Key: s.key, Log: log,
		DBAvailable: s.db.Available, Peers: peers.New(peers.Gateway{}, log),
	})
	must(t, err)
	var running sync.WaitGroup
	running.Go(func() { m.Run(t.Context(), nil) })
	t.Cleanup(running.Wait)
	<-m.CaughtUp()
	return m
}

// lead returns once the member is the leader. It stays so until resign is called, which gives how its term ended.
func lead(t *testing.T, m *cluster.Member) (resign func() error) {
	ctx, cancel := context.WithCancel(t.Context())
	began, ended := make(chan struct{}), make(chan error, 1)
	go func() {
		ended <- m.Campaign(ctx, cluster.Candidate{Lead: func(ctx context.Context, _ cluster.Term) error {
			close(began)
			<-ctx.Done()
			return nil
		}})
	}()
	<-began
	resign = sync.OnceValue(func() error { cancel(); return <-ended })
	t.Cleanup(func() { _ = resign() })
	return resign
}
