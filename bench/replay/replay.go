// Package replay stands in for a Salt master where a real one is too slow to be the
// source of a load. It listens on the master's sockets, so the real saltgate binary runs
// in front of it unchanged, and its events are frames captured from Salt 3008 with other
// ids and results put in.
//
// It checks passwords and tokens but no ACL, and has no runners or wheels. Figures that
// come from it must say so.
package replay

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"saltgate/internal/base/value"
	"saltgate/internal/lab"
)

// Options describe the master.
type Options struct {
	// Minions is the number of accepted keys. [MinionID] names them.
	Minions int
	// Users log in with the eauth backend "file".
	Users []lab.User
}

// Master is a running stand-in. It is safe for concurrent use.
type Master struct {
	t       testing.TB
	dir     string
	key     string
	minions []string
	users   []lab.User
	frames  captures
	serving sync.WaitGroup

	mu        sync.Mutex // guards the next group
	sockets   map[interface{ Close() error }]struct{}
	tokens    map[string]value.Map
	onPublish func(Job)
	publishes map[string]int // by function
	lastJID   int64

	busMu   sync.Mutex // guards readers, and is held while they are written to
	readers []net.Conn
}

// MinionID names the minion with a number, counted from 0. Ids sort as their numbers do.
func MinionID(n int) string { return fmt.Sprintf("web%06d", n) }

// Start runs a master until the test ends. Its minions are silent until [Master.OnPublish].
func Start(t testing.TB, o Options) *Master {
	t.Helper()
	dir, err := os.MkdirTemp("", "replay") // the test's own folder is too long for a socket's path
	must(t, err)
	m := &Master{
		t: t, dir: dir, key: rand.Text(), users: o.Users, frames: readCaptures(t),
		sockets: map[interface{ Close() error }]struct{}{}, tokens: map[string]value.Map{}, publishes: map[string]int{},
	}
	t.Cleanup(m.close)
	for _, folder := range []string{"cache/jobs", "pki/minions", "sock"} {
		must(t, os.MkdirAll(filepath.Join(dir, folder), 0o700))
	}
	for n := range o.Minions {
		m.minions = append(m.minions, MinionID(n))
		must(t, os.WriteFile(filepath.Join(dir, "pki/minions", MinionID(n)), nil, 0o600))
	}
	m.listen("unix", filepath.Join(dir, "sock/master_event_pub.ipc"), m.serveReader)
	m.listen("unix", filepath.Join(dir, "sock/master_event_pull.ipc"), m.serveFirer)
	m.writeConfig(m.listen("tcp", "127.0.0.1:0", m.serveRequests).(*net.TCPAddr).Port)
	return m
}

func (m *Master) writeConfig(port int) {
	var acls value.Map
	for _, user := range m.users {
		acls = acls.With(user.Name, user.ACL)
	}
	config := value.MapOf(
		"root_dir", m.dir, "cachedir", "/cache", "pki_dir", "/pki", "sock_dir", "/sock", "user", "salt",
		"transport", "tcp", "interface", "127.0.0.1", "ret_port", port,
		"external_auth", value.MapOf("file", acls), "netapi_enable_clients", []any{"local", "local_async"},
	)
	must(m.t, os.WriteFile(filepath.Join(m.dir, "master"), value.JSON(config), 0o600))
	must(m.t, os.WriteFile(filepath.Join(m.dir, "cache/.salt_key"), []byte(m.key), 0o600))
}

// ConfigDir is the folder to give as --salt-config.
func (m *Master) ConfigDir() string { return m.dir }

// Minions lists the ids of all minions, in order. Callers must not modify it.
func (m *Master) Minions() []string { return m.minions }

func (m *Master) listen(network, address string, serve func(net.Conn)) net.Addr {
	listener, err := new(net.ListenConfig).Listen(m.t.Context(), network, address)
	must(m.t, err)
	m.spawn(listener, func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			m.spawn(conn, func() { serve(conn) })
		}
	})
	return listener.Addr()
}

// spawn serves a socket, which is closed when serve returns or the master stops.
func (m *Master) spawn(socket interface{ Close() error }, serve func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.sockets == nil {
		_ = socket.Close()
		return
	}
	m.sockets[socket] = struct{}{}
	m.serving.Go(func() {
		serve()
		_ = socket.Close()
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.sockets, socket)
	})
}

func (m *Master) close() {
	m.mu.Lock()
	for socket := range m.sockets {
		_ = socket.Close()
	}
	m.sockets = nil
	m.mu.Unlock()
	m.serving.Wait()
	must(m.t, os.RemoveAll(m.dir))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
