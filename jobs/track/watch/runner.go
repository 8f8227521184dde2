package watch

import (
	"context"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt/masterproc"
	"saltgate/jobs"
	"saltgate/jobs/track/open"
)

const (
	// startWait is how long a runner may take to announce itself before the master is asked about it.
	startWait = 3 * time.Second
	// runnerInterval spaces the checks of a runner's process.
	runnerInterval = time.Second
	// runnerSearches is how many of the first checks search for the process.
	runnerSearches = 3
	// deathWait lets a last event, or the loss of the whole master, explain a vanished process first.
	deathWait = 3 * time.Second
)

// RunnerSearch looks for a runner's process. It may run outside the loop.
type RunnerSearch func(context.Context) (masterproc.Found, error)

// HasProcess reports whether a search has found the runner's process.
func HasProcess(found masterproc.Found) bool { return found.Status >= masterproc.Shared }

// SearchFor returns the search for the process of a job on the master.
func (w *Watcher) SearchFor(m *open.Minion) RunnerSearch {
	known, jid := m.Job.Runner, m.PublishJID()
	if HasProcess(known) || m.Job.Client != jobs.ClientRunner || jid == "" {
		return func(context.Context) (masterproc.Found, error) { return known, nil }
	}
	conn := m.Conn()
	pid := w.hints.Of(conn.HintKey(jid)).PID
	return func(ctx context.Context) (masterproc.Found, error) { return conn.FindRunner(ctx, jid, pid) }
}

// watchOnMaster follows an open runner or wheel.
func (w *Watcher) watchOnMaster(m *open.Minion, now time.Time) {
	state, age := &m.Watch, now.Sub(m.Publish.Published)
	if age < runnerInterval/2 || now.Sub(state.LastAsk) < runnerInterval || state.Asking {
		return
	}
	state.LastAsk = now
	switch {
	case !m.Facts.Started.IsZero() || !m.Facts.MissedUntil.IsZero():
		w.checkProcess(m, now)
	case m.Job.Client == jobs.ClientRunner && !state.AskedForSignature && age >= startWait:
		state.AskedForSignature = true
		w.askSignature(m)
	}
}

func (w *Watcher) checkProcess(m *open.Minion, now time.Time) {
	state := &m.Watch
	found, search, conn := m.Job.Runner, w.SearchFor(m), m.Conn()
	searches := state.Asks < runnerSearches || state.AskNow
	state.Asks++
	state.AskNow, state.Asking = false, true
	w.table.Loop.Background(func(ctx context.Context) func() {
		var living []masterproc.Process
		var err error
		if searches {
			found, err = search(ctx)
		}
		if err == nil && HasProcess(found) {
			living, err = conn.StillAlive(ctx, []masterproc.Process{found.Process})
		}
		return func() {
			state.Asking = false
			if err != nil {
				state.AskNow = true
			} else if !m.Status.Ended() && m.Stop == nil {
				m.Job.Runner = found
				w.handleProcess(m, len(living) > 0, now)
			}
		}
	})
}

// handleProcess takes in what a check at the given time has shown.
func (w *Watcher) handleProcess(m *open.Minion, alive bool, at time.Time) {
	f, found := &m.Facts, m.Job.Runner
	exitCode := w.hints.Of(m.Conn().HintKey(m.PublishJID())).ExitCode
	// Only a runner that the master forked, or whose pid was noted, can be missed.
	missed := found.Status == masterproc.Missing && (!m.Job.FromOutside() || found.Process.PID != 0)
	gone := HasProcess(found) || exitCode != nil || missed
	switch {
	case alive:
		w.judge.SeenRunning(m, found.Process.PID, at)
	case !gone && f.MissedUntil.IsZero():
	case f.AbsentSince.IsZero():
		f.AbsentSince, f.LastAbsent = at, at
		m.Cache.Wanted = true
	case f.MissedUntil.IsZero() && at.Sub(f.AbsentSince) >= deathWait:
		f.Death = diagnose.RunnerDeath(found.Process.PID, exitCode)
	}
}

// askSignature finds out why a runner has not started. Salt 3008 gives a jid, and then no
// event at all, for an unknown function or a missing argument.
func (w *Watcher) askSignature(m *open.Minion) {
	request, conn := m.Job.Request, m.Conn()
	w.table.Loop.Background(func(ctx context.Context) func() {
		result, err := conn.Lookup(ctx, "salt.cmd", value.MapOf("fun", "sys.runner_argspec", "module", request.Function))
		return func() {
			specs, ok := result.(value.Map)
			if err != nil || !ok {
				w.table.Log.Warn("cannot ask the master about a runner", "function", request.Function, "error", err)
				m.Facts.Signature = &diagnose.Signature{Exists: true}
				return
			}
			m.Facts.Signature = checkSignature(specs.Map(request.Function), request)
		}
	})
}

func checkSignature(spec value.Map, request jobs.Request) *diagnose.Signature {
	signature := &diagnose.Signature{Exists: spec != nil}
	names := spec.Strings("args")
	required := names[:max(len(names)-len(spec.List("defaults")), 0)]
	for i, name := range required {
		if i >= len(request.Args) && !request.Kwargs.Has(name) {
			signature.Missing = append(signature.Missing, name)
		}
	}
	return signature
}
