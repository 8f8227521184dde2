package jobs

import (
	"context"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt"
	"saltgate/internal/salt/masterproc"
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
type runner masterproc.Found

func (r runner) found() bool { return r.Status >= masterproc.Shared }

// searchFor returns a look for a runner's process, which may run outside the loop.
func (t *tracker) searchFor(u *unit) func(context.Context) (runner, error) {
	known, jid := u.watch.runner, u.jid()
	if known.found() || u.run.Job.Client != ClientRunner || jid == "" {
		return func(context.Context) (runner, error) { return known, nil }
	}
	told, _ := t.hints.Peek(hintKey{u.plan.link, jid})
	machine := u.plan.link.Master
	return func(ctx context.Context) (runner, error) {
		found, err := machine.FindRunner(ctx, jid, told.pid)
		return runner(found), err
	}
}

// watchMaster follows an open runner or wheel.
func (t *tracker) watchMaster(u *unit, now time.Time) {
	r, f, w := u.run, &u.facts, &u.watch
	if now.Sub(u.plan.Published) < runnerLook/2 || now.Sub(w.lastAsk) < runnerLook || w.asking {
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
	found, search, machine := w.runner, t.searchFor(u), u.plan.link.Master
	searches := w.asks < 3 || w.askNow
	w.asks, w.askNow, w.asking = w.asks+1, false, true
	t.background(func(ctx context.Context) func() {
		var living []masterproc.Process
		var err error
		if searches {
			found, err = search(ctx)
		}
		if err == nil && found.found() {
			living, err = machine.StillAlive(ctx, []masterproc.Process{found.Process})
		}
		return func() {
			if w.asking, w.askNow = false, w.askNow || err != nil; err == nil && !u.Status.Ended() && u.stopper == nil {
				w.runner = found
				t.weighRunner(u, len(living) > 0, now)
			}
		}
	})
}

// weighRunner takes in what a look at the given time has shown.
func (t *tracker) weighRunner(u *unit, alive bool, at time.Time) {
	f, found := &u.facts, u.watch.runner
	told, _ := t.hints.Peek(hintKey{u.plan.link, u.jid()})
	// Only a runner that the master forked, or whose pid was noted, can be missed.
	gone := found.found() || told.exit != nil || found.Status == masterproc.Missing && (u.run.Owner != "" || found.Process.PID != 0)
	switch {
	case alive:
		t.seenRunning(u, found.Process.PID, at)
	case !gone && f.Blind.IsZero():
	case f.AbsentSince.IsZero():
		f.AbsentSince, f.LastAbsent, u.wantsCache = at, at, true
	case f.Blind.IsZero() && at.Sub(f.AbsentSince) >= deathWait:
		f.Death = diagnose.RunnerDeath(found.Process.PID, told.exit)
	}
}

// askSignature finds out why a runner has not started. Salt 3008 gives a jid, and then no
// event at all, for an unknown function or a missing argument.
func (t *tracker) askSignature(u *unit) {
	request, master := u.run.Job.Request, u.plan.link.Master
	t.background(func(ctx context.Context) func() {
		result, err := master.Lookup(ctx, "salt.cmd", value.MapOf("fun", "sys.runner_argspec", "module", request.Function))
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
func (s *Service) wheelSignature(ctx context.Context, l *link, function string, result salt.WheelResult) *diagnose.Signature {
	if !diagnose.FailedToStart(new(masterReturn(result.Return, result.Success))) {
		return nil
	}
	docs, err := s.masterDocs(ctx, l, ClientWheel)
	if err != nil {
		return nil
	}
	return &diagnose.Signature{Exists: docs.Has(function)}
}
