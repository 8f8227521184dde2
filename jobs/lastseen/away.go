package lastseen

import (
	"time"

	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

// startLag is how long after its first event a minion that has just connected may announce its start.
const startLag = 5 * time.Second

// away is a time without a connection to one master.
type away struct {
	diagnose.Away
	master string
}

// Miss notes a verdict that a minion has answered nothing since the given time. The earliest one stands.
func (t *Table) Miss(minion string, since time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	since = *jobs.Stamp(since)
	if e := t.entryLocked(minion); since.After(e.At) && (e.SilentSince.IsZero() || since.Before(e.SilentSince)) {
		t.changeLocked(minion).SilentSince = since
	}
}

// FindDisconnected notes that a silent minion had no connection to a master at the given time.
func (t *Table) FindDisconnected(minion, master string, at time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e := t.entryLocked(minion); at.After(e.At) && (e.away == nil || !e.away.Until.IsZero()) {
		e.away = &away{diagnose.Away{Since: at}, master}
	}
}

// AcceptKey notes that a master has accepted a minion's key, with which it has yet to connect.
func (t *Table) AcceptKey(minion, master string, at time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.entryLocked(minion)
	e.away = &away{diagnose.Away{Since: at, NewKey: true}, master}
	if e.SilentSince.IsZero() {
		e.away.HeardBefore = e.At
	}
}

// Start notes a minion's start event, after [Table.See]. Only one that comes with its first sign of
// life says that it was away until then. Any other is a restart.
func (t *Table) Start(minion string, at time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch e := t.known[minion]; {
	case e == nil || e.away == nil:
	case e.away.Announced || at.Sub(e.away.Until) > startLag:
		e.away = nil
	default:
		e.away.Announced = true
	}
}

// Away returns a minion's latest time without a connection to a master, or nil. One that began before
// listeningSince does not count, since its end may have been missed.
func (t *Table) Away(minion, master string, listeningSince time.Time) *diagnose.Away {
	t.mu.RLock()
	defer t.mu.RUnlock()
	e := t.known[minion]
	if e == nil || e.away == nil || e.away.master != master || e.away.Since.Before(listeningSince) {
		return nil
	}
	return new(e.away.Away)
}
