package webhook

import (
	"sync"
	"time"

	"saltgate/internal/salt"
)

// settleTime is how long a master that was away must be back before an event is fired. Its bus opens
// before its reactor listens, and with Salt's defaults a minion takes up to 11 s to connect again. Salt
// replays nothing to either.
const settleTime = 15 * time.Second

// masterWatch tells whether an event that is fired now can have its effect.
type masterWatch struct {
	health func() salt.Health

	mu         sync.Mutex // guards the rest
	lastAway   time.Time
	reconnects uint64 // as last seen, which shows an outage between two looks
}

// begin takes the master as it is now for the starting point.
func (w *masterWatch) begin() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.reconnects = w.health().Reconnects
}

// noteAway is for an outage that is known in some other way than by a look.
func (w *masterWatch) noteAway() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lastAway = time.Now()
}

// isSettled takes a look at the master.
func (w *masterWatch) isSettled() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	health := w.health()
	if !health.BusConnected || !health.MasterAnswers || health.Reconnects > w.reconnects {
		w.lastAway = time.Now()
	}
	w.reconnects = health.Reconnects
	return time.Since(w.lastAway) >= settleTime
}
