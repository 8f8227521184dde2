// Package salt talks to a Salt master of release 3006, 3007 or 3008 in Salt's
// own protocols: it hears and fires events, sends requests, and reads the
// master's caches. docs/salt-protocol.md has the wire facts.
//
// Two promises hold for whoever listens. Events come with credentials masked.
// And a request's Accepted runs before any event of its job is delivered.
package salt

import (
	"context"
	"crypto/rand"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"

	"saltgate/internal/base/value"
	"saltgate/internal/salt/channel"
)

// Listener hears the bus. Its calls, and those of every Accepted callback, come
// one at a time. They must not block, and so must not send a request or call
// [Master.Fire].
type Listener interface {
	Event(Event)
	// Connected says that the bus is being heard. Earlier events were missed.
	Connected()
	// Disconnected follows a Connected, unless [Master.Run] is told to end.
	Disconnected(reason string)
	// FrameSkipped says that a corrupt frame was skipped.
	FrameSkipped(reason string)
}

// Master is one Salt master. It is safe for concurrent use. Requests work
// without [Master.Run], except those that need the bus: Fire and Lookup.
type Master struct {
	log      *slog.Logger
	dial     channel.Dialer
	pool     *channel.Pool
	gate     *gate
	secrets  *secrets
	health   healthState
	instance string        // tells our heartbeats from another Saltgate's
	pingNow  chan struct{} // asks for a ping ahead of its time

	config  atomic.Pointer[Config]
	session atomic.Pointer[session] // nil while the bus is not open
}

// New returns a Master. It connects to nothing yet.
func New(cfg *Config, log *slog.Logger) *Master {
	return newMaster(cfg, log, new(net.Dialer).DialContext)
}

func newMaster(cfg *Config, log *slog.Logger, dial channel.Dialer) *Master {
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	m := &Master{
		log: log, dial: dial, pool: channel.NewPool(dial), gate: newGate(log), secrets: newSecrets(),
		instance: rand.Text(), pingNow: make(chan struct{}, 1),
	}
	m.useConfig(cfg)
	return m
}

// Config returns the last configuration that loaded. It is read again whenever
// the bus is reopened, since that is when the master may have changed its own.
func (m *Master) Config() *Config { return m.config.Load() }

func (m *Master) useConfig(cfg *Config) {
	m.config.Store(cfg)
	m.secrets.addLiteral(cfg.Raw.Str("sharedsecret"))
	_, _ = m.key() // so that it is masked; whoever needs it reports the error
}

func (m *Master) reloadConfig() error {
	cfg := m.Config()
	if cfg.Dir == "" {
		return nil
	}
	fresh, err := LoadConfig(cfg.Dir)
	if err == nil {
		cfg = fresh
	}
	m.useConfig(cfg)
	return err
}

// Run reads the bus and keeps [Master.Health] fresh until ctx ends, reconnecting
// as often as it takes. Only one Run may be active.
func (m *Master) Run(ctx context.Context, l Listener) {
	m.gate.listen(l)
	defer m.gate.listen(nil)
	defer m.Close()
	var wg sync.WaitGroup
	wg.Go(func() { m.keepPinging(ctx) })
	m.keepListening(ctx)
	wg.Wait()
}

// Close closes idle connections. [Master.Run] does so as it ends.
func (m *Master) Close() { m.pool.CloseIdle() }

// ask sends a load that starts no job.
func (m *Master) ask(ctx context.Context, lane channel.Lane, load value.Map) (value.Map, error) {
	reply, err := m.pool.Do(ctx, channel.Request{Endpoint: m.Config().endpoint(), Lane: lane, Load: load})
	if err != nil {
		return nil, err
	}
	return m.fieldsOf(reply)
}
