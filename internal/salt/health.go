package salt

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"saltgate/internal/base/value"
	"saltgate/internal/salt/channel"
)

const (
	pingInterval      = 5 * time.Second
	pingRetryInterval = 500 * time.Millisecond
	pingTimeout       = 20 * time.Second
)

// Health is the state of the links to the master.
type Health struct {
	BusConnected  bool      `wire:"BusHeard"`
	MasterAnswers bool      `wire:"MasterAnswers"`
	LastEvent     time.Time `wire:"LastEvent"` // of any event, heartbeats too
	Problem       string    `wire:"Problem"`   // empty when all is well

	Events        uint64 `wire:"Events"` // not counting heartbeats
	CorruptFrames uint64 `wire:"CorruptFrames"`
	Reconnects    uint64 `wire:"Reconnects"`

	ReadFraming  string `wire:"ReadFraming"` // "bare" or "prefixed"; empty until found
	WriteFraming string `wire:"WriteFraming"`
}

type healthState struct {
	mu sync.Mutex // guards the rest
	Health
	busProblem, pingProblem, fireProblem string
	everHeard                            bool
}

func (h *healthState) update(change func(*healthState)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change(h)
}

// Health returns what [Master.Run] last saw. It sends nothing, and a [Listener] may call it.
func (m *Master) Health() (health Health) {
	m.health.update(func(h *healthState) {
		health = h.Health
		switch {
		case !h.BusConnected:
			health.Problem = cmp.Or(h.busProblem, "the event bus has not been heard yet")
		case !h.MasterAnswers:
			health.Problem = cmp.Or(h.pingProblem, "the master has not answered yet")
		default:
			health.Problem = h.fireProblem
		}
	})
	return health
}

// Metrics returns the figures of the requests to the master.
func (m *Master) Metrics() prometheus.Collector { return m.pool.Metrics() }

// Ping asks one of the master's workers for a sign of life.
func (m *Master) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	echo, err := m.ask(ctx, channel.Health, value.MapOf("cmd", "ping"))
	if err == nil && echo.Str("cmd") != "ping" {
		err = fmt.Errorf("%w: a ping was not echoed", ErrUnconfirmed)
	}
	return err
}

func (m *Master) keepPinging(ctx context.Context) {
	for ctx.Err() == nil {
		wait, problem := pingInterval, ""
		if err := m.Ping(ctx); err != nil {
			wait, problem = pingRetryInterval, err.Error()
		}
		m.health.update(func(h *healthState) { h.MasterAnswers, h.pingProblem = problem == "", problem })
		select {
		case <-ctx.Done():
		case <-m.pingNow:
		case <-time.After(wait):
		}
	}
	m.health.update(func(h *healthState) { h.MasterAnswers = false })
}

// nudge signals a channel of capacity one without waiting.
func nudge(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
