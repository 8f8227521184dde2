package jobs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt"
	"saltgate/internal/salt/masterproc"
)

// unstoppable says why a runner or wheel cannot be stopped, or returns "".
func unstoppable(r *run, found runner) string {
	switch {
	case r.Job.Client == ClientWheel:
		return "a wheel function runs inside one of the master's workers, and a signal would end that"
	case found.Status == masterproc.Own:
		return ""
	case found.Status == masterproc.Shared, r.Job.User == reactorUser && found.Process.PID == 0:
		return "the runner is a thread of the stock reactor or of another program, and a signal would end all of that; the traced engine gives each reaction a process"
	case found.Status == masterproc.Hidden:
		return "the master's processes cannot be seen from here"
	case r.Owner == "" && found.Process.PID == 0:
		return "this release of Salt does not say which process runs it"
	}
	return ""
}

// onMachine asks the master's machine for a step of a stop. If that fails, so does the stop.
func (t *tracker) onMachine(u *unit, ask func(context.Context, masterproc.Machine) error, then func()) {
	s, machine := u.stopper, u.plan.link.Master
	t.background(func(ctx context.Context) func() {
		err := ask(ctx, machine)
		return func() {
			switch {
			case u.stopper != s:
			case errors.Is(err, salt.ErrUnreachable), errors.Is(err, salt.ErrUnconfirmed):
				t.finishStop(u, s.report(diagnose.Unconfirmed, "The master is out of reach, so the runner may still be running."))
			case err != nil:
				u.facts.Stop.Signalled = s.signal != "" // or a later failure of its own would pass for our doing
				t.finishStop(u, s.report(diagnose.Unconfirmed, fmt.Sprintf("Saltgate cannot signal the runner (%v). It must run as the master's user.", err)))
			default:
				then()
			}
		}
	})
}

// stopOnMaster signals a runner's process and what it has forked.
func (t *tracker) stopOnMaster(u *unit) {
	s, search := u.stopper, t.searchFor(u)
	var found runner
	var tree []masterproc.Process
	t.onMachine(u, func(ctx context.Context, machine masterproc.Machine) (err error) {
		if found, err = search(ctx); err == nil && found.found() {
			tree, err = machine.ProcessTree(ctx, found.Process)
		}
		return err
	}, func() {
		u.watch.runner = found
		if why := unstoppable(u.run, found); why != "" {
			t.finishStop(u, s.report(diagnose.Unconfirmed, "It was not signalled: "+why+"."))
			return
		}
		if len(tree) == 0 {
			t.finishStop(u, s.report(diagnose.NotRunning, "The runner's process was gone, so nothing was signalled."))
			return
		}
		for _, p := range tree {
			s.processes = append(s.processes, diagnose.Process{PID: p.PID, Parent: p.Parent, Command: u.run.maskText(p.Command)})
		}
		t.signalRunner(u, tree, "TERM", syscall.SIGTERM)
		if left := t.cancelChildren(u.run, s.user); left != nil {
			s.note = " Jobs that it may have started were not signalled, and go on: " + strings.Join(left, ", ") + "."
		}
	})
}

func (t *tracker) signalRunner(u *unit, tree []masterproc.Process, name string, signal syscall.Signal) {
	s := u.stopper
	var look func(*unit)
	look = func(*unit) {
		var living []masterproc.Process
		t.onMachine(u, func(ctx context.Context, machine masterproc.Machine) (err error) {
			living, err = machine.StillAlive(ctx, tree)
			return err
		}, func() {
			t.afterLook(u, len(living) > 0, look, func() { t.signalRunner(u, living, "KILL", syscall.SIGKILL) })
		})
	}
	// Before the answer, which the runner's last event can beat.
	u.facts.Stop.Signalled = true
	t.onMachine(u, func(ctx context.Context, machine masterproc.Machine) error {
		return machine.SignalAll(ctx, tree, signal)
	}, func() {
		s.sent(name, slices.DeleteFunc(slices.Clone(s.processes), func(p diagnose.Process) bool {
			return !slices.ContainsFunc(tree, func(alive masterproc.Process) bool { return alive.PID == p.PID })
		}))
		s.next(look, tickInterval)
	})
}
