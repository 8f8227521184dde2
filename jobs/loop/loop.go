// Package loop runs the one goroutine that owns all open jobs. Whatever changes them is a task
// in its inbox. After each batch of tasks the loop commits, and only then answers callers. So
// what a client has been told is on disk.
package loop

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"saltgate/internal/base/leader"
	"saltgate/internal/salt"
	"saltgate/jobs"
)

const (
	// TickInterval is how often time passes for the open jobs.
	TickInterval = 200 * time.Millisecond
	// BackgroundTimeout bounds the work of [Loop.Background].
	BackgroundTimeout = 30 * time.Second

	// stuckAfter is far beyond a turn with the largest batch.
	stuckAfter = 10 * time.Second

	// While submits queue for the master, tasks gather for up to gatherSteps of gatherStep.
	gatherStep  = 5 * time.Millisecond
	gatherSteps = 4
)

// ErrStalled is a [leader.ErrUnknown]: the task may yet run or be committed.
var ErrStalled = fmt.Errorf("%w: it waits for the database", leader.ErrUnknown)

// ErrStuck means that one turn of the loop has lasted so long that no job makes progress.
var ErrStuck = errors.New("the tracking of jobs is stuck")

// Owner is what the loop runs for. Its methods run in the loop.
type Owner interface {
	// Start comes before any task. An error ends the loop.
	Start() error
	Tick(now time.Time)
	// Commit writes what has changed. awaited means that a caller waits for the result.
	Commit(awaited bool) error
	// MasterIsBusy reports that submits are queueing for the master.
	MasterIsBusy() bool
}

// Loop is safe for concurrent use, but for the methods that say "In the loop".
type Loop struct {
	inbox   *inbox
	leader  leader.Link // nil outside a cluster
	stopped chan struct{}
	// turnBegan is nil between turns.
	turnBegan atomic.Pointer[time.Time]

	ctx         context.Context
	workers     sync.WaitGroup
	afterCommit []func(error)
}

// New returns a loop that queues tasks until it is run. link is nil outside a cluster.
func New(link leader.Link) *Loop {
	return &Loop{inbox: newInbox(), leader: link, stopped: make(chan struct{})}
}

// Run runs tasks until ctx ends, and then those that still wait. A loop runs once.
func (l *Loop) Run(ctx context.Context, owner Owner) error {
	defer close(l.stopped)
	defer l.workers.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	l.ctx = ctx

	if err := owner.Start(); err != nil && ctx.Err() == nil {
		return err
	}
	ticker := time.NewTicker(TickInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			l.workers.Wait() // for the answer to a publish in flight
			for runTasks(l.inbox.take()) {
				l.commit(owner)
			}
			l.commit(owner)
			return nil
		case <-l.inbox.ready:
			l.turn(owner, func() {
				l.gather(owner)
				runTasks(l.inbox.take())
			})
		case <-ticker.C:
			l.turn(owner, func() { owner.Tick(time.Now()) })
		}
	}
}

// turn does some work, and commits it.
func (l *Loop) turn(owner Owner, work func()) {
	l.turnBegan.Store(new(time.Now()))
	defer l.turnBegan.Store(nil)
	work()
	l.commit(owner)
}

// Problem returns an [ErrStuck], or nil. It does not wait for the loop.
func (l *Loop) Problem() error {
	began := l.turnBegan.Load()
	if began == nil || time.Since(*began) < stuckAfter {
		return nil
	}
	return fmt.Errorf("%w: one step has taken %.0f s so far", ErrStuck, time.Since(*began).Seconds())
}

// gather lets tasks collect while submits queue for the master, so that several share one
// synced commit. They would spend that time in the queue anyway, and the master, which has
// the same cores, gets the CPU that is saved.
func (l *Loop) gather(owner Owner) {
	for range gatherSteps {
		if !owner.MasterIsBusy() || l.Backlog() > batchTasks/10 {
			return
		}
		time.Sleep(gatherStep)
	}
}

func (l *Loop) commit(owner Owner) {
	err := owner.Commit(len(l.afterCommit) > 0)
	callbacks := l.afterCommit
	l.afterCommit = nil
	for _, callback := range callbacks {
		callback(err)
	}
}

// Post queues a task. It never blocks.
func (l *Loop) Post(run func()) { l.inbox.post(run) }

// PostEvent queues a bus event for its handler. It never blocks, and drops events if too many wait.
func (l *Loop) PostEvent(handler EventHandler, e salt.Event) { l.inbox.postEvent(handler, e, nil) }

// PostPreparedEvent is [Loop.PostEvent] for an event on which work was done outside the loop.
// handle gets it in place of the handler's HandleEvent.
func (l *Loop) PostPreparedEvent(handler EventHandler, e salt.Event, handle func(salt.Event)) {
	l.inbox.postEvent(handler, e, handle)
}

// Do runs a task and waits until its changes are committed. It takes no context, so that a
// caller who leaves cannot leave a change half made.
func (l *Loop) Do(task func() error) error {
	done := make(chan error, 1)
	l.Post(func() {
		if err := task(); err != nil {
			done <- err
			return
		}
		l.AfterCommit(func(err error) { done <- err })
	})
	select {
	case err := <-done:
		return err
	case <-l.Stalled():
		return ErrStalled
	case <-l.stopped:
		select {
		case err := <-done:
			return err
		default:
			return jobs.ErrStopped
		}
	}
}

// Ask runs a task that changes nothing, and waits for it.
func (l *Loop) Ask(ctx context.Context, task func() error) error {
	done := make(chan error, 1)
	l.Post(func() { done <- task() })
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	case <-l.Stalled():
		return fmt.Errorf("%w: it does not answer", jobs.ErrStorage)
	case <-l.stopped:
		return jobs.ErrStopped
	}
}

// Stopped is closed when the loop has ended.
func (l *Loop) Stopped() <-chan struct{} { return l.stopped }

// Stalled is closed while a cluster's database does not answer. The loop may then wait for it
// without end, to learn whether its last commit was made.
func (l *Loop) Stalled() <-chan struct{} {
	if l.leader == nil {
		return nil
	}
	return l.leader.Stalled()
}

// Backlog counts the tasks that wait.
func (l *Loop) Backlog() int { return l.inbox.length() }

// CaughtUpTo is the time before which every event has been handled. Silence since then means nothing yet.
func (l *Loop) CaughtUpTo(now time.Time) time.Time { return l.inbox.oldestEvent(now) }

// Context ends when the loop begins to stop. In the loop, or in its workers.
func (l *Loop) Context() context.Context { return l.ctx }

// Stopping reports that the loop only finishes what waits. In the loop, or in its workers.
func (l *Loop) Stopping() bool { return l.ctx.Err() != nil }

// AfterCommit calls back with the result of the next commit. In the loop.
func (l *Loop) AfterCommit(callback func(error)) { l.afterCommit = append(l.afterCommit, callback) }

// Go starts a worker, for which the loop waits before its last tasks. In the loop.
func (l *Loop) Go(work func()) { l.workers.Go(work) }

// Background does slow work outside the loop, then runs what it returns inside. In the loop.
func (l *Loop) Background(work func(ctx context.Context) (then func())) {
	if l.Stopping() {
		return
	}
	l.Go(func() {
		ctx, cancel := context.WithTimeout(l.ctx, BackgroundTimeout)
		defer cancel()
		then := work(ctx)
		if !l.Stopping() {
			l.Post(then)
		}
	})
}
