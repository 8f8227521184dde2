// Package stop ends a job's processes, one state at a time, and signals only what is proved to be
// the job's. It also follows the runs that may outlive their verdicts. Only the loop may use it.
package stop

import (
	"slices"
	"time"

	"saltgate/internal/rules/diagnose"
	"saltgate/jobs/report"
	"saltgate/jobs/track/open"
	"saltgate/jobs/track/steps"
	"saltgate/jobs/track/verdict"
	"saltgate/jobs/track/watch"
)

const (
	// termGrace is how long processes get between TERM and KILL, and again to go after KILL.
	termGrace = 5 * time.Second
	// checkInterval spaces the checks of whether they have gone.
	checkInterval = 500 * time.Millisecond
)

// state is what an attempt does next.
type state int

const (
	// askCompanion has the minion do all the rest by itself.
	askCompanion state = iota
	// endByTitle has a script do all the rest, on a minion whose jobs show their jids in their titles.
	endByTitle
	findJob
	// findRunAhead looks for a state run ahead, which in some releases is all that shows a queued one.
	findRunAhead
	// waitInQueue waits for a queued job to start, since Salt cannot take it out of its queue.
	waitInQueue
	sendTerm
	check
	sendKill
)

// Stopper takes up the requests to stop that the minions of a table have.
type Stopper struct {
	Table   *open.Table
	Judge   *verdict.Judge
	Watcher *watch.Watcher
	Steps   steps.Follower
}

// Advance does what is due for a minion whose Stop is set.
func (s *Stopper) Advance(m *open.Minion, now time.Time) {
	if m.Stop.Attempt == nil {
		m.Stop.Attempt = s.begin(m, now)
	}
	m.Stop.Attempt.Advance(now)
}

func (s *Stopper) begin(m *open.Minion, now time.Time) open.StopAttempt {
	a := attempt{Stopper: s, m: m, request: m.Stop, state: findJob, due: now}
	if !m.Job.IsLocal() {
		return &runnerAttempt{attempt: a}
	}
	onMinion := &minionAttempt{attempt: a, afterReturn: m.Returned}
	onMinion.state = onMinion.firstState()
	return onMinion
}

// attempt is what stopping on a minion and on the master have in common.
type attempt struct {
	*Stopper
	m       *open.Minion
	request *open.Stop

	state state
	// due is when to act on the state. It is zero while an answer is awaited.
	due time.Time

	processes   []diagnose.Process // as they were before the first signal; nil if unknown
	signal      string             // the last one sent
	signalledAt time.Time
	note        string // to add to the report
}

// takeTurn reports whether it is time to act, and if so begins to await the answer.
func (a *attempt) takeTurn(now time.Time) bool {
	if a.due.IsZero() || now.Before(a.due) {
		return false
	}
	a.due = time.Time{}
	return true
}

func (a *attempt) goTo(next state, after time.Duration) { a.state, a.due = next, time.Now().Add(after) }

// isOver is true once the attempt has finished, or a return has made it needless.
func (a *attempt) isOver() bool { return a.m.Stop != a.request }

// signalled notes a signal that has gone to the processes with these pids.
func (a *attempt) signalled(signal string, pids []int) {
	a.signal, a.signalledAt = signal, time.Now()
	for i, p := range a.processes {
		if slices.Contains(pids, p.PID) {
			a.processes[i].Signal = signal
		}
	}
}

// checked goes on from a check of whether anything is left.
func (a *attempt) checked(anyLeft bool) {
	switch {
	case !anyLeft:
		a.finish(diagnose.Terminated, report.TerminatedText(a.signal, len(a.processes)))
	case time.Since(a.signalledAt) < termGrace:
		a.goTo(check, checkInterval)
	case a.signal == "TERM":
		a.goTo(sendKill, 0)
	default:
		a.finish(diagnose.Survived, "A process of the job is still there after KILL.")
	}
}

func (a *attempt) finish(outcome diagnose.Outcome, message string) {
	a.Judge.FinishStop(a.m, &diagnose.Termination{Outcome: outcome, Signal: a.signal, Message: message + a.note, Processes: a.processes})
}
