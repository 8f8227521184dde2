// Package hints holds what the reactor has learned of jids, maybe before their jobs are known:
// what caused each, and which process runs it.
package hints

import (
	"slices"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"saltgate/jobs"
)

const maxHints = 16384

// Key keeps a master from telling anything of another's jobs.
type Key struct{ Master, JID string }

// Hint is what is known of one jid.
type Hint struct {
	Attributions []jobs.Attribution
	PID          int
	// ExitCode is that of the runner's process, negative for a signal, or nil.
	ExitCode *int
}

// Table is safe for concurrent use. No method blocks.
type Table struct {
	mu         sync.Mutex // guards the rest
	known      *simplelru.LRU[Key, Hint]
	attributed []Key
}

// New returns an empty table.
func New() *Table {
	known, _ := simplelru.NewLRU[Key, Hint](maxHints, nil) // fails only for a size below 1
	return &Table{known: known}
}

// Attribute links a master's job to its cause, now or when the job appears. An inferred link
// never replaces a confirmed one.
func (t *Table) Attribute(master, jid string, a jobs.Attribution) {
	key := Key{master, jid}
	t.change(key, func(h *Hint) {
		h.Attributions = append(slices.Clip(h.Attributions), a)
		t.attributed = append(t.attributed, key)
	})
}

// RunnerStarted says that a runner has a process of its own.
func (t *Table) RunnerStarted(master, jid string, pid int) {
	t.change(Key{master, jid}, func(h *Hint) { h.PID = pid })
}

// RunnerExited gives the exit code of a runner's process, negative for a signal.
func (t *Table) RunnerExited(master, jid string, code int) {
	t.change(Key{master, jid}, func(h *Hint) { h.ExitCode = &code })
}

func (t *Table) change(key Key, change func(*Hint)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	h, _ := t.known.Get(key)
	change(&h)
	t.known.Add(key, h)
}

// Of returns what is known of a jid, which is zero if nothing is.
func (t *Table) Of(key Key) Hint {
	t.mu.Lock()
	defer t.mu.Unlock()
	h, _ := t.known.Peek(key)
	return h
}

// TakeAttributed returns the jids that have got an attribution since the last call.
func (t *Table) TakeAttributed() []Key {
	t.mu.Lock()
	defer t.mu.Unlock()
	keys := t.attributed
	t.attributed = nil
	return keys
}
