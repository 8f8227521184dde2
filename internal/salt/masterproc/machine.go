package masterproc

import (
	"context"
	"errors"
	"slices"
	"sync"
	"syscall"
	"time"
)

// tableMaxAge lets the runners that are looked for at about the same time share one reading.
const tableMaxAge = 100 * time.Millisecond

// Machine is the master's, wherever that is. An error means that it could not be asked.
type Machine interface {
	// FindRunner is [Table.Find] on the processes of now.
	FindRunner(ctx context.Context, jid string, reported int) (Found, error)
	// StillAlive returns those of the processes that are still there.
	StillAlive(ctx context.Context, processes []Process) ([]Process, error)
	// ProcessTree returns a process and its descendants, or nothing if it is gone.
	ProcessTree(ctx context.Context, root Process) ([]Process, error)
	SignalAll(ctx context.Context, processes []Process, signal syscall.Signal) error
}

// Found is what a search for a runner tells.
type Found struct {
	Process Process `wire:"Process"`
	Status  Status  `wire:"Sight"`
}

// LocalMachine is the [Machine] that we run on.
type LocalMachine struct {
	CacheDir func() string

	mu    sync.Mutex // guards the rest
	table Table
	read  time.Time
}

// FindRunner implements [Machine].
func (h *LocalMachine) FindRunner(_ context.Context, jid string, reported int) (found Found, _ error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(h.read) > tableMaxAge {
		h.read, h.table = time.Now(), List()
	}
	found.Process, found.Status = h.table.Find(h.CacheDir(), jid, reported)
	return found, nil
}

// StillAlive implements [Machine].
func (*LocalMachine) StillAlive(_ context.Context, processes []Process) ([]Process, error) {
	return slices.DeleteFunc(slices.Clone(processes), func(p Process) bool { return !p.Alive() }), nil
}

// ProcessTree implements [Machine].
func (*LocalMachine) ProcessTree(_ context.Context, root Process) ([]Process, error) {
	if !root.Alive() {
		return nil, nil
	}
	return List().Tree(root), nil
}

// SignalAll implements [Machine].
func (*LocalMachine) SignalAll(_ context.Context, processes []Process, signal syscall.Signal) (err error) {
	for _, p := range processes {
		err = errors.Join(err, p.Signal(signal))
	}
	return err
}
