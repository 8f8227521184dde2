// Package cluster makes one gateway a member of several that share PostgreSQL and NATS.
//
// A row in PostgreSQL says who leads. Each of the leader's commits checks that row, and writes its
// events to an outbox, in the transaction that changes the jobs. So a leader that was replaced
// can change nothing, and events are never lost or doubled between two leaders. The leader moves
// the outbox to JetStream, from which every member fills its own log. What cannot be in a
// transaction, such as a publish or a webhook, is sent only while the lease is certain.
package cluster

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"saltgate/events"
	"saltgate/internal/base/seal"
	"saltgate/internal/cluster/connector"
	"saltgate/internal/cluster/wire"
	"saltgate/internal/config"
)

// queryTime bounds the small statements on the cluster's own tables.
const queryTime = 5 * time.Second

// Options are what a [Member] is made of. All are required.
type Options struct {
	Settings config.Cluster
	// Buffer is the bytes of events that a log keeps.
	Buffer int64
	DB     *sql.DB
	// Answering returns a context that ends when the database is found not to answer.
	Answering func() context.Context
	Conn      *wire.Conn
	Key       *seal.Key
	// Errors are those that a caller must be able to tell, when the leader has done its work.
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
	// Unpackers read the subjects of events. Set them before [Member.Run].
	Unpackers map[string]events.Unpacker
	// Restored keeps the open jobs of a database that has gone back in time from being sent again. Set it before [Member.Contend].
	Restored func(context.Context) error

	name, epoch string
	stream, bus wire.Stream
	handlers    map[string]wire.Handler
	mirrored    chan struct{} // closed once the log has what the stream held at the start

	leading atomic.Bool
	seen    atomic.Pointer[lease]  // the last that was read; nil while the database does not answer
	tenure  atomic.Pointer[tenure] // nil until this member leads
	journal journal
}

// Join enters the cluster, and founds it if the database has none. It fails for a key that is not the cluster's.
func Join(ctx context.Context, o Options) (*Member, error) {
	host, _ := os.Hostname()
	m := &Member{
		Options: o, name: host + "/" + rand.Text()[:8], handlers: map[string]wire.Handler{}, mirrored: make(chan struct{}),
		journal: journal{wake: make(chan struct{}, 1)},
		stream:  wire.Stream{Name: "SALTGATE_EVENTS", Subjects: eventsSubject, Bytes: max(2*o.Buffer, 64<<20), Replicas: o.Settings.Replicas},
		bus: wire.Stream{
			Name: "SALTGATE_BUS", Subjects: connector.BusSubjects, Bytes: o.Settings.BusBuffer, Age: 24 * time.Hour, Replicas: o.Settings.Replicas,
		},
	}
	ctx, cancel := context.WithTimeout(ctx, 2*queryTime)
	defer cancel()
	if err := m.found(ctx); err != nil {
		return nil, err
	}
	m.Events = events.NewMirror(m.epoch, o.Buffer)
	for _, name := range o.Settings.Masters {
		remote, err := connector.NewRemote(ctx, connector.RemoteOptions{
			Name: name, Conn: o.Conn, Key: o.Key.Sub(connector.KeyPurpose(name)), Bus: m.bus, Store: memory{o.DB}, CheckLease: m.CheckLease, Log: o.Log,
		})
		if err != nil {
			return nil, err
		}
		m.Masters = append(m.Masters, remote)
	}
	return m, nil
}

// KeyCheck is what the database keeps of a cluster's key, to tell it from others.
func KeyCheck(key *seal.Key) string { return hex.EncodeToString(key.Derive("cluster check")[:8]) }

func (m *Member) found(ctx context.Context) error {
	ours, theirs := KeyCheck(m.Key), ""
	_, err := m.DB.ExecContext(ctx, `INSERT INTO cluster (only_row, epoch, key_check, holder, term, beat, position, relayed, last_commit, places)
		VALUES (true, $1, $2, '', 0, 0, 0, 0, '', '{}') ON CONFLICT DO NOTHING`, strings.ToLower(rand.Text()[:8]), ours)
	if err == nil {
		err = m.DB.QueryRowContext(ctx, `SELECT epoch, key_check FROM cluster`).Scan(&m.epoch, &theirs)
	}
	if err != nil {
		return fmt.Errorf("join the cluster: %w", err)
	}
	if ours != theirs {
		return errors.New("this gateway's key file is not that of the cluster: copy the file from another gateway")
	}
	return nil
}

// Run hears the connectors and fills the log until ctx ends.
func (m *Member) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, remote := range m.Masters {
		running.Go(func() { remote.Watch(ctx) })
	}
	m.mirror(ctx)
	running.Wait()
}

// Mirrored is closed once the log holds what JetStream did when this member started.
func (m *Member) Mirrored() <-chan struct{} { return m.mirrored }

// Problem says why this member cannot do its work, or is nil. It is cheap.
func (m *Member) Problem() error { return m.problem(m.seen.Load()) }

func (m *Member) problem(seen *lease) error {
	if err := m.Conn.Problem(); err != nil {
		return err
	}
	if seen == nil || m.Answering().Err() != nil {
		return errors.New("PostgreSQL does not answer")
	}
	return nil
}

// memory implements [connector.Memory].
type memory struct{ db *sql.DB }

func (m memory) SaveMaster(ctx context.Context, name string, sealed []byte) error {
	_, err := m.db.ExecContext(ctx, `INSERT INTO masters (name, sealed) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET sealed = excluded.sealed`, name, sealed)
	return err
}

func (m memory) Master(ctx context.Context, name string) (sealed []byte, err error) {
	if err = m.db.QueryRowContext(ctx, `SELECT sealed FROM masters WHERE name = $1`, name).Scan(&sealed); errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return sealed, err
}
