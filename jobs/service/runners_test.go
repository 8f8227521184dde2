package service_test

import (
	"context"
	"sync"
	"syscall"
	"testing"

	"saltgate/internal/base/value"
	"saltgate/internal/salt"
	"saltgate/internal/salt/masterproc"
	"saltgate/jobs"
)

// machine has one runner, in a process of its own.
type machine struct {
	mu               sync.Mutex // guards the rest
	gone, ignoreTerm bool
	away, refusal    error // of all calls, and of signals
	signals          []syscall.Signal
}

func (m *machine) change(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

func (m *machine) FindRunner(context.Context, string, int) (found masterproc.Found, err error) {
	m.change(func() { err = m.away })
	return masterproc.Found{Process: masterproc.Process{PID: 7}, Status: masterproc.Own}, err
}

func (m *machine) StillAlive(_ context.Context, processes []masterproc.Process) (living []masterproc.Process, err error) {
	m.change(func() {
		if err = m.away; err == nil && !m.gone {
			living = processes
		}
	})
	return living, err
}

func (m *machine) ProcessTree(ctx context.Context, root masterproc.Process) ([]masterproc.Process, error) {
	return m.StillAlive(ctx, []masterproc.Process{root})
}

func (m *machine) SignalAll(_ context.Context, _ []masterproc.Process, signal syscall.Signal) (err error) {
	m.change(func() {
		if err = m.refusal; err == nil {
			m.signals, m.gone = append(m.signals, signal), signal == syscall.SIGKILL || !m.ignoreTerm
		}
	})
	return err
}

func TestARunnersProcessIsWatchedAndStopped(t *testing.T) {
	for _, c := range []struct {
		name          string
		then          func(w *world, m *machine, job *jobs.Job)
		want, signals string
	}{
		{"it dies", func(_ *world, m *machine, _ *jobs.Job) { m.change(func() { m.gone = true }) }, "failed process_died", "[]"},
		{"its machine is away", func(_ *world, m *machine, _ *jobs.Job) { m.change(func() { m.away = salt.ErrUnreachable }) }, "running", "[]"},
		{
			"another master says that it exited", func(w *world, _ *machine,
				job *jobs.Job) {
				w.options.Hints.RunnerExited("west", *job.JID, -9)
			}, "running", "[]",
		},
		{"it is canceled", func(w *world, _ *machine, job *jobs.Job) { w.cancel(ops, job) }, "canceled", "[terminated]"},
		{"it ignores TERM", func(w *world, m *machine, job *jobs.Job) {
			m.change(func() { m.ignoreTerm = true })
			w.cancel(ops, job)
		}, "canceled", "[terminated killed]"},
		{"it cannot be signalled", func(w *world, m *machine, job *jobs.Job) {
			m.change(func() { m.refusal = syscall.EPERM })
			w.cancel(ops, job)
		}, "unknown! minion_lost", "[]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			twoMasters(t, func(w *world) {
				m := new(machine)
				w.master.Machine = m
				job := w.submit(ops, `{"client": "runner", "function": "test.sleep"}`)
				w.fire("salt/run/"+*job.JID+"/new", value.MapOf("fun", "runner.test.sleep", "jid", *job.JID, "user", "ops"))
				w.pass(3)
				c.then(w, m, job)
				w.pass(15)
				w.want(job, c.want)
				m.change(func() { w.equal(m.signals, c.signals) })
			})
		})
	}
}
