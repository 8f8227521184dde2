package jobs

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
)

const (
	termJob = "saltutil.term_job"
	killJob = "saltutil.kill_job"

	// termGrace is how long processes get between TERM and KILL, and again to go after KILL.
	termGrace = 5 * time.Second
	// outagePatience is how long a stop waits for a master that has gone away.
	outagePatience = time.Minute
	stopRetries    = 2
	// stopPause spaces the looks at whether they have gone.
	stopPause = 500 * time.Millisecond
	// arrivalTime is how long after the publish a job may still be on its way to a minion.
	arrivalTime = 3 * time.Second
)

// stopper ends a job's processes on one minion, a step at a time: find the job, note
// its processes, send TERM, look, send KILL, look.
type stopper struct {
	user string
	// step is what to do at the time at. It is nil while an answer is awaited.
	step func(*unit)
	at   time.Time
	// stock means that the companion cannot do it.
	stock       bool
	lookedAhead bool
	retries     int

	processes []diagnose.Process // as they were before the first signal; nil if unknown
	signal    string             // the last one sent
	signalled time.Time
	note      string // to add to the report
}

func (t *tracker) beginStop(u *unit, stop diagnose.Stop, user string, now time.Time) {
	u.facts.Stop = &stop
	u.stopper = &stopper{user: user, step: t.findForStop, at: now}
	switch {
	case !u.run.local():
		u.stopper.step = t.stopOnMaster
	case u.hasCompanion(t):
		u.stopper.step = t.endByCompanion
	}
	t.active[u.run] = struct{}{}
	t.touch(u.run)
	t.planStop(u, now)
}

func (t *tracker) planStop(u *unit, now time.Time) {
	if s := u.stopper; s.step != nil && !now.Before(s.at) {
		step := s.step
		s.step = nil
		step(u)
	}
}

func (s *stopper) next(step func(*unit), after time.Duration) {
	s.step, s.at = step, time.Now().Add(after)
}

// askForStop asks in the name of the user who wants the job ended. Silence ends the attempt.
func (t *tracker) askForStop(u *unit, q question, then func(*answer)) {
	s := u.stopper
	asked := q
	asked.user, asked.priority, asked.patience = s.user, urgent, q.patience+max(u.plan.ConnectTimeout, defaultPatience)
	l := u.plan.link
	outages := l.outages
	t.question(u, asked, func(a *answer) {
		switch interrupted := l.outages != outages || !l.heard() && time.Since(l.cutOff) < outagePatience; {
		case u.stopper != s:
		case a == nil && interrupted: // asking twice does no harm
			s.next(func(*unit) { t.askForStop(u, q, then) }, time.Second)
		case a == nil && l.heard() && !u.facts.Started.IsZero() && s.retries < stopRetries: // it was there, and may only be slow
			s.retries++
			s.next(func(*unit) { t.askForStop(u, q, then) }, 0)
		case a == nil && !l.heard():
			t.finishStop(u, s.report(diagnose.Unconfirmed, "The master is out of reach, so the job may still be running."))
		case a == nil:
			t.finishStop(u, s.report(diagnose.Unconfirmed, "The minion did not answer, so the job may still be running."))
		default:
			then(a)
		}
	})
}

// findJobForStop calls then with the job's load, or with nil if the minion does not have it.
func (t *tracker) findJobForStop(u *unit, then func(load value.Map)) {
	t.askForStop(u, question{function: findJob, args: []any{u.jid()}}, func(a *answer) {
		switch load, ok := a.value.(value.Map); {
		case !ok:
			t.finishStop(u, u.stopper.report(diagnose.Unconfirmed, "The minion refused to look for the job: "+u.run.maskText(a.failure)))
		case load.Str("jid") == u.jid():
			then(load)
		default:
			then(nil)
		}
	})
}

func (t *tracker) findForStop(u *unit) {
	s, f := u.stopper, &u.facts
	t.findJobForStop(u, func(load value.Map) {
		pid, _ := load.Int("pid")
		now := time.Now()
		switch waits := load.Bool("queued") || load == nil && f.Behind != ""; {
		case waits && now.After(u.plan.Deadline):
			t.finishStop(u, s.report(diagnose.Unconfirmed, "The job is in the minion's queue, from which Salt cannot remove it, so it may yet run."))
		case waits:
			// Salt cannot take a job out of its queue, so it is ended as it starts.
			f.Behind = cmp.Or(f.Behind, "unknown")
			t.question(u, question{function: listRunning, priority: routine, each: t.hearRunning}, func(*answer) {
				if !f.AbsentSince.IsZero() && !load.Bool("queued") {
					f.Behind = ""
				}
				s.next(t.findForStop, time.Second)
			})
		case load == nil && f.PID == 0 && !s.lookedAhead && diagnose.IsStateFunction(u.run.Job.Function):
			// In some releases a queued state run is known only by the one ahead of it.
			s.lookedAhead = true
			t.askForStop(u, question{function: listRunning, each: t.hearRunning}, func(*answer) { s.next(t.findForStop, 0) })
		case load == nil && f.Started.IsZero() && now.Sub(u.plan.Published) < arrivalTime:
			s.next(t.findForStop, stopPause)
		case load == nil:
			t.finishStop(u, s.report(diagnose.NotRunning, "The minion no longer had the job, so nothing was signalled."))
		case !s.stock && u.hasCompanion(t):
			s.stock = true // this is its second try, and its last
			s.next(t.endByCompanion, 0)
		default:
			t.seenRunning(u, int(pid), now)
			t.noteProcesses(u)
		}
	})
}

// noteProcesses lists the job's processes first, because Salt loses track of those that
// outlive the job's own.
func (t *tracker) noteProcesses(u *unit) {
	// Following them up takes a publish for each minion, which for a crowd would take hours.
	if !t.Settings.ProcessProbes || u.watch.unsampled || u.run.crowd() {
		t.signalJob(u, termJob, "TERM")
		return
	}
	t.askForStop(u, jobProcesses(u.facts.PID), func(a *answer) {
		table, _ := readProcessTable(a)
		u.stopper.processes = slices.DeleteFunc(table.tree(u.run, u.facts.PID), func(p diagnose.Process) bool { return p.Status == "zombie" })
		t.signalJob(u, termJob, "TERM")
	})
}

func (t *tracker) signalJob(u *unit, function, signal string) {
	t.signal(u, question{function: function, args: []any{u.jid()}}, signal, u.stopper.processes)
}

func (t *tracker) signal(u *unit, q question, signal string, processes []diagnose.Process) {
	s := u.stopper
	u.facts.Stop.Signalled = true
	t.askForStop(u, q, func(a *answer) {
		if a.failure != "" {
			t.finishStop(u, s.report(diagnose.Unconfirmed, "The minion refused to signal the job: "+u.run.maskText(a.failure)))
			return
		}
		s.sent(signal, processes)
		s.next(t.checkStop, 0)
	})
}

func (s *stopper) sent(signal string, to []diagnose.Process) {
	s.signal, s.signalled = signal, time.Now()
	for i, p := range s.processes {
		if slices.ContainsFunc(to, func(other diagnose.Process) bool { return other.PID == p.PID }) {
			s.processes[i].Signal = signal
		}
	}
}

func (t *tracker) checkStop(u *unit) {
	s := u.stopper
	if len(s.processes) == 0 {
		t.findJobForStop(u, func(load value.Map) {
			t.afterLook(u, load != nil, t.checkStop, func() { t.signalJob(u, killJob, "KILL") })
		})
		return
	}
	t.askForStop(u, question{function: runProgram, kwargs: processTableArguments("any", pidsOf(s.processes))}, func(a *answer) {
		table, ok := readProcessTable(a)
		if !ok {
			s.processes = nil
			s.next(t.checkStop, 0)
			return
		}
		left := s.survivors(u.run, table)
		t.afterLook(u, len(left) > 0, t.checkStop, func() {
			argv := append([]string{"/bin/sh", "-c", `kill -s KILL "$@"; true`, "saltgate-cancel"}, pidTexts(pidsOf(left))...)
			t.signal(u, question{function: runProgram, kwargs: programArguments(argv...)}, "KILL", left)
		})
	})
}

// survivors returns the noted processes that are still alive, and adds the children that they have had since.
func (s *stopper) survivors(r *run, table processTable) []diagnose.Process {
	var alive []int
	for _, row := range table {
		// A pid alone could by now be another program's.
		if slices.ContainsFunc(s.processes, func(p diagnose.Process) bool { return p.PID == row.PID && p.Born == row.Born }) {
			alive = append(alive, row.PID)
		}
	}
	left := slices.DeleteFunc(table.tree(r, alive...), func(p diagnose.Process) bool { return p.Status == "zombie" })
	for _, p := range left {
		if !slices.Contains(pidsOf(s.processes), p.PID) && len(s.processes) < maxProcesses {
			s.processes = append(s.processes, p)
		}
	}
	return left
}

func pidsOf(processes []diagnose.Process) []int {
	pids := make([]int, len(processes))
	for i, p := range processes {
		pids[i] = p.PID
	}
	return pids
}

// afterLook goes on from a look at whether anything is left.
func (t *tracker) afterLook(u *unit, left bool, look func(*unit), kill func()) {
	switch s := u.stopper; {
	case !left:
		t.finishStop(u, s.report(diagnose.Terminated, terminatedText(s.signal, len(s.processes))))
	case time.Since(s.signalled) < termGrace:
		s.next(look, stopPause)
	case s.signal == "TERM":
		kill()
	default:
		t.finishStop(u, s.report(diagnose.Survived, "A process of the job is still there after KILL."))
	}
}

func terminatedText(signal string, processes int) string {
	what := "The job's process"
	if processes > 1 {
		what = fmt.Sprintf("The job's %d processes", processes)
	}
	if signal == "KILL" {
		return what + " did not all end on TERM, and KILL ended the rest."
	}
	return what + " ended on " + signal + "."
}

func (s *stopper) report(outcome diagnose.Outcome, message string) *diagnose.Termination {
	for i := range s.processes {
		s.processes[i].Status, s.processes[i].WaitsIn = "", ""
	}
	return &diagnose.Termination{Outcome: outcome, Signal: s.signal, Message: message + s.note, Processes: s.processes}
}

func (t *tracker) finishStop(u *unit, report *diagnose.Termination) {
	u.stopper, u.held, u.facts.Stop.Report = nil, false, report
	t.touch(u.run)
	if !u.Status.Ended() {
		t.judge(u, time.Now())
		return
	}
	// A cancel after the verdict, for what the job left running.
	u.Termination = report
	if gone := report.Outcome == diagnose.Terminated || report.Outcome == diagnose.NotRunning; gone {
		u.MayBeRunning = false
		u.Warnings = slices.DeleteFunc(slices.Clone(u.Warnings), func(w *diagnose.Finding) bool { return w.Code == diagnose.LingeringProcess })
	}
	if cause := u.facts.Stop.Cause; cause != nil && !u.returned {
		u.Error = diagnose.AfterTermination(cause, report)
	}
	t.restate(u)
}
