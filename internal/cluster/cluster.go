// Package cluster makes one gateway a member of several that share PostgreSQL and NATS.
//
// A row in PostgreSQL says who is the leader. Each of its commits checks that row, and writes its
// events to an outbox, in the transaction that changes the jobs. So a leader that was replaced
// can change nothing, and events are never lost or doubled between two leaders. The leader moves
// the outbox to JetStream, from which every member fills its own log. What cannot be in a
// transaction, such as a publish or a webhook, is sent only while the lease is certain.
// setback.go has what happens when the database itself loses commits.
package cluster

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"saltgate/events"
	"saltgate/internal/base/retry"
	"saltgate/internal/base/seal"
	"saltgate/internal/cluster/connector"
	"saltgate/internal/cluster/peers"
	"saltgate/internal/cluster/wire"
	"saltgate/internal/config"
)

const (
	// queryTimeout bounds the small statements on the cluster's own tables.
	queryTimeout = 5 * time.Second
	// slowQueryTimeout bounds those that carry events, or may wait for a large commit.
	slowQueryTimeout = 30 * time.Second
)

// Options are what a [Member] is made of. All are required.
type Options struct {
	Settings config.Cluster
	// Buffer is the bytes of events that a log keeps.
	Buffer int64
	DB     *sql.DB
	// DBAvailable is [store.DB.Available].
	DBAvailable func() context.Context
	Conn        *wire.Conn
	Key         *seal.Key
	// Peers outlasts a member, so a gateway that joins again forgets nobody's rules.
	Peers *peers.Table
	// Errors are those that a caller must be able to tell apart, when the leader has done its work.
	Errors []error
	Log    *slog.Logger
}

// Member is one gateway's part in a cluster. It is a [commit.Journal] and a [leader.Link].
type Member struct {
	Options
	// Events mirrors the cluster's log.
	Events *events.Log
	// Masters are in the order of the settings.
	Masters []*connector.Remote

	name string
	// epoch is the cluster's random id. It starts the id of each event.
	epoch                  string
	eventStream, busStream wire.Stream
	handlers               map[string]wire.Handler
	caughtUp, introduced   chan struct{}

	serving    atomic.Bool                // it is the leader, and takes the other members' work
	lastLease  atomic.Pointer[lease]      // nil while the database does not answer
	leadership atomic.Pointer[leadership] // nil until this member becomes the leader
	greeted    atomic.Pointer[greeting]   // the last that a leader answered
	journal    journal
}

// Join enters the cluster, and creates it if the database has none. It fails for a key that is not the cluster's.
func Join(ctx context.Context, o Options) (*Member, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*queryTimeout)
	defer cancel()
	epoch, err := ensureCluster(ctx, o.DB, o.Key)
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname()
	m := &Member{
		Options:     o,
		Events:      events.NewMirror(epoch, o.Buffer),
		name:        host + "/" + rand.Text()[:8],
		epoch:       epoch,
		eventStream: eventStream(o.Settings, o.Buffer),
		busStream:   busStream(o.Settings),
		handlers:    map[string]wire.Handler{},
		caughtUp:    make(chan struct{}),
		introduced:  make(chan struct{}),
		journal:     journal{wake: make(chan struct{}, 1)},
	}
	m.handlers[opGreet] = wire.Handle(m.answerGreeting)
	for _, name := range o.Settings.Masters {
		remote, err := connector.NewRemote(ctx, connector.RemoteOptions{
			Name: name, Conn: o.Conn, Key: o.Key.Sub(connector.KeyPurpose(name)), Bus: m.busStream,
			Store: masterStore{o.DB}, CheckLease: m.CheckLease, Log: o.Log,
		})
		if err != nil {
			return nil, err
		}
		m.Masters = append(m.Masters, remote)
	}
	return m, nil
}

// Streams are those that a cluster keeps in JetStream. buffer is [Options.Buffer]. The bus's is
// last: if the two do not fit, it is the one that is refused, and so can still be made smaller.
func Streams(settings config.Cluster, buffer int64) []wire.Stream {
	return []wire.Stream{eventStream(settings, buffer), busStream(settings)}
}

func busStream(settings config.Cluster) wire.Stream {
	return wire.Stream{
		Name: "SALTGATE_BUS", Subjects: connector.BusSubjects, Replicas: settings.Replicas,
		Bytes: settings.BusBuffer, BytesKey: "cluster.bus_buffer", Age: 24 * time.Hour,
	}
}

func eventStream(settings config.Cluster, buffer int64) wire.Stream {
	return wire.Stream{
		Name: "SALTGATE_EVENTS", Subjects: eventsSubject, Replicas: settings.Replicas,
		Bytes: max(2*buffer, 64<<20), BytesKey: "events.buffer",
	}
}

// MakeStreams waits for JetStream until ctx ends, and fails if that refuses the settings.
func MakeStreams(ctx context.Context, o Options) error {
	var outage retry.Outage
	for ctx.Err() == nil {
		var err error
		for _, stream := range Streams(o.Settings, o.Buffer) {
			if err == nil {
				_, err = o.Conn.Ensure(ctx, stream)
			}
		}
		if err == nil || errors.Is(err, wire.ErrStreamRefused) {
			return err
		}
		if ctx.Err() == nil && o.Conn.Problem() == nil && outage.Began(err) {
			o.Log.Warn("waiting for JetStream", "error", err)
		}
		wire.Pause(ctx)
	}
	return nil
}

// KeyCheck is what the database keeps of a cluster's key, to tell it from others.
func KeyCheck(key *seal.Key) string { return key.Check() }

// ensureCluster adds the cluster's row if there is none, and checks the key against it.
func ensureCluster(ctx context.Context, db *sql.DB, key *seal.Key) (epoch string, err error) {
	const create = `INSERT INTO cluster (only_row, epoch, key_check, holder, term, beat, position, relayed, last_commit, places)
		VALUES (true, $1, $2, '', 0, 0, 0, 0, '', '{}') ON CONFLICT DO NOTHING`
	var stored string
	_, err = db.ExecContext(ctx, create, strings.ToLower(rand.Text()[:8]), KeyCheck(key))
	if err == nil {
		err = db.QueryRowContext(ctx, `SELECT epoch, key_check FROM cluster`).Scan(&epoch, &stored)
	}
	if err != nil {
		return "", fmt.Errorf("join the cluster: %w", err)
	}
	if stored != KeyCheck(key) {
		return "", errors.New("this gateway's key file is not that of the cluster: copy the file from another gateway")
	}
	return epoch, nil
}

// Run watches the connectors, greets the leader and fills the log until ctx ends.
// unpackers read the events' subjects, by their kind.
func (m *Member) Run(ctx context.Context, unpackers map[string]events.Unpacker) {
	var running sync.WaitGroup
	for _, remote := range m.Masters {
		running.Go(func() { remote.Watch(ctx) })
	}
	running.Go(func() { m.keepGreeting(ctx) })
	m.mirror(ctx, unpackers)
	running.Wait()
}

// Name is this gateway's, for as long as it runs.
func (m *Member) Name() string { return m.name }

// Problem says why this member cannot do its work, or is nil. It is cheap.
func (m *Member) Problem() error { return m.problem(m.lastLease.Load()) }

func (m *Member) problem(last *lease) error {
	if err := m.Conn.Problem(); err != nil {
		return err
	}
	if last == nil || m.DBAvailable().Err() != nil {
		return errors.New("PostgreSQL does not answer")
	}
	return nil
}

// keepTrying calls attempt until it succeeds or ctx ends. It logs one failure, unless a server
// has gone down, which has been logged already.
func (m *Member) keepTrying(ctx context.Context, warning string, attempt func() error) {
	var outage retry.Outage
	for ctx.Err() == nil {
		err := attempt()
		if err == nil {
			return
		}
		serverWentDown := m.lastLease.Load() != nil && m.Problem() != nil
		if ctx.Err() == nil && !serverWentDown && outage.Began(err) {
			m.Log.Warn(warning, "error", err)
		}
		wire.Pause(ctx)
	}
}

// masterStore implements [connector.Store].
type masterStore struct{ db *sql.DB }

func (s masterStore) SaveMaster(ctx context.Context, name string, sealed []byte) error {
	const save = `INSERT INTO masters (name, sealed) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET sealed = excluded.sealed`
	_, err := s.db.ExecContext(ctx, save, name, sealed)
	return err
}

func (s masterStore) Master(ctx context.Context, name string) (sealed []byte, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT sealed FROM masters WHERE name = $1`, name).Scan(&sealed)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return sealed, err
}
