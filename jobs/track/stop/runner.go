package stop

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt"
	"saltgate/internal/salt/masterproc"
	"saltgate/jobs"
	"saltgate/jobs/loop"
	"saltgate/jobs/track/open"
	"saltgate/jobs/track/watch"
)

// Obstacle says why a job on the master cannot be stopped, or returns "". found is its process.
func Obstacle(job *open.Job, found masterproc.Found) string {
	switch {
	case job.Client == jobs.ClientWheel:
		return "a wheel function runs inside one of the master's workers, and a signal would end that"
	case found.Status == masterproc.Own:
		return ""
	case found.Status == masterproc.Shared, job.User == jobs.ReactorUser && found.Process.PID == 0:
		return "the runner is a thread of the stock reactor or of another program, and a signal would end all of that; " +
			"the traced engine gives each reaction a process"
	case found.Status == masterproc.Hidden:
		return "the master's processes cannot be seen from here"
	case job.FromOutside() && found.Process.PID == 0:
		return "this release of Salt does not say which process runs it"
	}
	return ""
}

// runnerAttempt signals a runner's process and what it has forked.
type runnerAttempt struct {
	attempt
	// left are the processes that were last seen alive.
	left []masterproc.Process
}

// Advance implements [open.StopAttempt].
func (a *runnerAttempt) Advance(now time.Time) {
	if !a.takeTurn(now) {
		return
	}
	switch a.state {
	case findJob:
		a.findProcesses()
	case sendTerm:
		a.send("TERM", syscall.SIGTERM)
		if left := a.Steps.CancelChildren(a.m.Job, a.request.User); left != nil {
			a.note = " Jobs that it may have started were not signalled, and go on: " + strings.Join(left, ", ") + "."
		}
	case check:
		a.check()
	case sendKill:
		a.send("KILL", syscall.SIGKILL)
	}
}

// onMachine asks the master's machine, outside the loop. If that fails, so does the attempt.
func (a *runnerAttempt) onMachine(ask func(context.Context, masterproc.Machine) error, then func()) {
	machine := a.m.Conn()
	a.Table.Loop.Background(func(ctx context.Context) func() {
		err := ask(ctx, machine)
		return func() {
			switch {
			case a.isOver():
			case errors.Is(err, salt.ErrUnreachable), errors.Is(err, salt.ErrUnconfirmed):
				a.finish(diagnose.Unconfirmed, "The master is out of reach, so the runner may still be running.")
			case err != nil:
				a.m.Facts.Stop.Signalled = a.signal != "" // or a later failure of its own would pass for our doing
				a.finish(diagnose.Unconfirmed, fmt.Sprintf("Saltgate cannot signal the runner (%v). It must run as the master's user.", err))
			default:
				then()
				if !a.isOver() {
					a.Advance(time.Now()) // no probe has to wait for a tick
				}
			}
		}
	})
}

func (a *runnerAttempt) findProcesses() {
	search := a.Watcher.SearchFor(a.m)
	var found masterproc.Found
	var tree []masterproc.Process
	a.onMachine(func(ctx context.Context, machine masterproc.Machine) (err error) {
		found, err = search(ctx)
		if err == nil && watch.HasProcess(found) {
			tree, err = machine.ProcessTree(ctx, found.Process)
		}
		return err
	}, func() {
		a.m.Job.Runner = found
		if why := Obstacle(a.m.Job, found); why != "" {
			a.finish(diagnose.Unconfirmed, "It was not signalled: "+why+".")
			return
		}
		if len(tree) == 0 {
			a.finish(diagnose.NotRunning, "The runner's process was gone, so nothing was signalled.")
			return
		}
		for _, p := range tree {
			a.processes = append(a.processes, diagnose.Process{PID: p.PID, Parent: p.Parent, Command: a.m.Job.Masker.Text(p.Command)})
		}
		a.left = tree
		a.goTo(sendTerm, 0)
	})
}

func (a *runnerAttempt) send(name string, signal syscall.Signal) {
	a.m.Facts.Stop.Signalled = true // before the answer, which the runner's last event can beat
	targets := a.left
	a.onMachine(func(ctx context.Context, machine masterproc.Machine) error {
		return machine.SignalAll(ctx, targets, signal)
	}, func() {
		pids := make([]int, len(targets))
		for i, p := range targets {
			pids[i] = p.PID
		}
		a.signalled(name, pids)
		a.goTo(check, loop.TickInterval)
	})
}

func (a *runnerAttempt) check() {
	living := a.left
	a.onMachine(func(ctx context.Context, machine masterproc.Machine) (err error) {
		living, err = machine.StillAlive(ctx, living)
		return err
	}, func() {
		a.left = living
		a.checked(len(living) > 0)
	})
}
