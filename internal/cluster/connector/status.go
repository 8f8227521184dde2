package connector

import (
	"context"
	"crypto/rand"
	"reflect"
	"sync"
	"time"

	"saltgate/internal/salt"
)

const (
	// lookEvery is how soon gateways hear that the bus or the reactor has changed.
	lookEvery = 200 * time.Millisecond
	// keysEvery spaces the listings of keys that nobody asked for. They only serve while the master is away.
	keysEvery = 30 * time.Second
)

// facts is the description as it was last seen.
type facts struct {
	mu       sync.Mutex // guards the rest
	config   *salt.Config
	keys     salt.Keys
	revision string
}

func (f *facts) describe(config *salt.Config) description {
	f.mu.Lock()
	defer f.mu.Unlock()
	if config != f.config {
		f.config, f.revision = config, rand.Text()
	}
	return description{Revision: f.revision, Config: *config, Keys: f.keys}
}

func (c *connector) readKeys(ctx context.Context) (salt.Keys, error) {
	keys, err := c.Master.Keys(ctx)
	c.facts.mu.Lock()
	defer c.facts.mu.Unlock()
	if err == nil && !reflect.DeepEqual(keys, c.facts.keys) {
		c.facts.keys, c.facts.revision = keys, rand.Text()
	}
	return keys, err
}

func (c *connector) watchKeys(ctx context.Context) {
	for {
		_, _ = c.readKeys(ctx) // the last list stands
		select {
		case <-ctx.Done():
			return
		case <-time.After(keysEvery):
		}
	}
}

func (c *connector) announce(ctx context.Context) {
	ticker := time.NewTicker(lookEvery)
	defer ticker.Stop()
	var last status
	var lastAt time.Time
	for {
		now := c.status()
		if time.Since(lastAt) >= statusEvery-lookEvery/2 || differs(now, last) {
			if c.Conn.Announce(subject(c.Name, "status"), c.Key, now) == nil {
				last, lastAt = now, time.Now()
			}
		}
		select {
		case <-ctx.Done():
			now.Health.BusConnected, now.Health.MasterAnswers, now.Health.Problem = false, false, "its connector was stopped"
			_ = c.Conn.Announce(subject(c.Name, "status"), c.Key, now) // or the silence says so
			return
		case <-ticker.C:
		}
	}
}

func (c *connector) status() status {
	s := status{
		Health: c.Master.Health(), Revision: c.facts.describe(c.Master.Config()).Revision,
		Reactor: c.Master.ReactorState(), Cuts: c.Master.ReactorCuts(),
	}
	s.Key, _ = c.Master.ReactorKey() // only the traced engine has one
	s.Stored, s.Stuck = c.relay.progress()
	return s
}

// differs leaves out what changes with each event.
func differs(a, b status) bool {
	a.Stored, a.Health.Events, a.Health.LastEvent = b.Stored, b.Health.Events, b.Health.LastEvent
	return !reflect.DeepEqual(a, b)
}
