package jobs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"saltgate/internal/diagnose"
	"saltgate/internal/masterproc"
	"saltgate/internal/salt"
	"saltgate/internal/value"
)

const (
	// startWait is how long a runner may take to announce itself before the master is asked about it.
	startWait = 3 * time.Second
	// runnerLook spaces the looks at a runner's process.
	runnerLook = time.Second
	// deathWait lets a last event, or the loss of the whole master, explain a vanished process first.
	deathWait = 3 * time.Second
)

// runner is what is known of a runner's process.
type runner struct {
	process masterproc.Process
	sight   masterproc.Sight
}

func (r runner) found() bool { return r.sight >= masterproc.Shared }

// processTable is read once for all runners that need it at about the same time.
func (t *tracker) processTable(now time.Time) masterproc.Table {
	if now.Sub(t.tableRead) > tickInterval/2 {
		t.table, t.tableRead = masterproc.List(), now
	}
	return t.table
}

func (t *tracker) findRunner(u *unit, now time.Time) runner {
	if w := &u.watch; !w.runner.found() && u.run.Job.Client == ClientRunner {
		told, _ := t.hints.Peek(u.jid())
		w.runner.process, w.runner.sight = t.processTable(now).Find(t.Master.Config().CacheDir, u.jid(), told.pid)
	}
	return u.watch.runner
}

// watchMaster follows an open runner or wheel.
func (t *tracker) watchMaster(u *unit, now time.Time) {
	r, f, w := u.run, &u.facts, &u.watch
	if now.Sub(u.plan.Published) < runnerLook/2 || now.Sub(w.lastAsk) < runnerLook {
		return
	}
	w.lastAsk = now
	if f.Started.IsZero() && f.Blind.IsZero() {
		if r.Job.Client == ClientRunner && !w.askedSignature && now.Sub(u.plan.Published) >= startWait {
			w.askedSignature = true
			t.askSignature(u)
		}
		return
	}
	if w.asks++; w.asks <= 3 || w.askNow {
		w.askNow = false
		t.findRunner(u, now)
	}
	told, _ := t.hints.Peek(u.jid())
	// Only a runner that the master forked, or whose pid was noted, can be missed.
	gone := w.runner.found() || told.exit != nil || w.runner.sight == masterproc.Missing && (r.Owner != "" || w.runner.process.PID != 0)
	switch {
	case w.runner.found() && w.runner.process.Alive():
		t.seenRunning(u, w.runner.process.PID, now)
	case !gone && f.Blind.IsZero():
	case f.AbsentSince.IsZero():
		f.AbsentSince, f.LastAbsent, u.wantsCache = now, now, true
	case f.Blind.IsZero() && now.Sub(f.AbsentSince) >= deathWait:
		f.Death = diagnose.RunnerDeath(w.runner.process.PID, told.exit)
	}
}

// askSignature finds out why a runner has not started. Salt 3008 gives a jid, and then no
// event at all, for an unknown function or a missing argument.
func (t *tracker) askSignature(u *unit) {
	request := u.run.Job.Request
	t.background(func(ctx context.Context) func() {
		result, err := t.Master.Lookup(ctx, "salt.cmd", value.MapOf("fun", "sys.runner_argspec", "module", request.Function))
		return func() {
			specs, ok := result.(value.Map)
			if err != nil || !ok {
				t.Log.Warn("cannot ask the master about a runner", "function", request.Function, "error", err)
				u.facts.Signature = &diagnose.Signature{Exists: true}
				return
			}
			spec := specs.Map(request.Function)
			u.facts.Signature = &diagnose.Signature{Exists: spec != nil}
			names := spec.Strings("args")
			for i, name := range names[:max(len(names)-len(spec.List("defaults")), 0)] {
				if i >= len(request.Args) && !request.Kwargs.Has(name) {
					u.facts.Signature.Missing = append(u.facts.Signature.Missing, name)
				}
			}
		}
	})
}

// wheelSignature says whether a wheel function exists, if its result leaves that open.
func (s *Service) wheelSignature(ctx context.Context, function string, result salt.WheelResult) *diagnose.Signature {
	if !diagnose.FailedToStart(new(masterReturn(result.Return, result.Success))) {
		return nil
	}
	docs, err := s.masterDocs(ctx, ClientWheel)
	if err != nil {
		return nil
	}
	return &diagnose.Signature{Exists: docs.Has(function)}
}

// unstoppable says why a runner or wheel cannot be stopped, or returns "".
func (t *tracker) unstoppable(u *unit) string {
	switch found := t.findRunner(u, time.Now()); {
	case u.run.Job.Client == ClientWheel:
		return "a wheel function runs inside one of the master's workers, and a signal would end that"
	case found.sight == masterproc.Own:
		return ""
	case found.sight == masterproc.Shared, u.run.Job.User == reactorUser && found.process.PID == 0:
		return "the runner is a thread of the stock reactor or of another program, and a signal would end all of that; the traced engine gives each reaction a process"
	case found.sight == masterproc.Hidden:
		return "the master's processes cannot be seen from here"
	case u.run.Owner == "" && found.process.PID == 0:
		return "this release of Salt does not say which process runs it"
	}
	return ""
}

// stopOnMaster signals a runner's process and what it has forked.
func (t *tracker) stopOnMaster(u *unit) {
	s := u.stopper
	if why := t.unstoppable(u); why != "" {
		t.finishStop(u, s.report(diagnose.Unconfirmed, "It was not signalled: "+why+"."))
		return
	}
	if found := u.watch.runner; !found.found() || !found.process.Alive() {
		t.finishStop(u, s.report(diagnose.NotRunning, "The runner's process was gone, so nothing was signalled."))
		return
	}
	tree := masterproc.List().Tree(u.watch.runner.process)
	for _, p := range tree {
		s.processes = append(s.processes, diagnose.Process{PID: p.PID, Parent: p.Parent, Command: u.run.maskText(p.Command)})
	}
	var look func(*unit)
	send := func(name string, signal syscall.Signal) {
		var err error
		for _, p := range tree {
			err = errors.Join(err, p.Signal(signal))
		}
		if err != nil {
			t.finishStop(u, s.report(diagnose.Unconfirmed, fmt.Sprintf("Saltgate cannot signal the runner (%v). It must run as the master's user.", err)))
			return
		}
		u.facts.Stop.Signalled = true
		s.sent(name, slices.DeleteFunc(slices.Clone(s.processes), func(p diagnose.Process) bool {
			return !slices.ContainsFunc(tree, func(alive masterproc.Process) bool { return alive.PID == p.PID })
		}))
		s.next(look, tickInterval)
	}
	look = func(*unit) {
		tree = slices.DeleteFunc(tree, func(p masterproc.Process) bool { return !p.Alive() })
		t.afterLook(u, len(tree) > 0, look, func() { send("KILL", syscall.SIGKILL) })
	}
	send("TERM", syscall.SIGTERM)
	if left := t.cancelChildren(u.run, s.user); left != nil && u.stopper != nil {
		s.note = " Jobs that it may have started were not signalled, and go on: " + strings.Join(left, ", ") + "."
	}
}
