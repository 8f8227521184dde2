// Package rollout decides who goes next in a rollout. It is a pure function of the minions and
// the time, so a rollout goes on after a restart from where it was.
package rollout

import (
	"fmt"
	"iter"
	"time"

	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

// holderGrace is how long a rollout with no free place waits for probes to show that one is free after all.
const holderGrace = 15 * time.Second

// Minion is what the decision needs to know of one minion.
type Minion struct {
	*jobs.Minion
	// Sent means that the job has gone to it, or is about to.
	Sent bool
}

// Window is what a rollout may do next.
type Window struct {
	// Free is how many more minions may start now.
	Free int
	// Paused means that nothing runs, and only a pause or a doubt keeps the next from starting.
	Paused bool
	// Holders is set if no place is free but for minions that have their verdicts and may still be running.
	Holders []string
	// Stop, if set, is why the rest must be skipped.
	Stop *diagnose.Finding
}

// Next takes the minions in the order in which they are sent.
func Next(sizes *jobs.Rollout, pause time.Duration, minions iter.Seq[Minion], now time.Time) Window {
	var sent, running, resting, errors int
	var holders []string
	var lastHeld time.Time
	canaryFailed, canariesOver := false, true
	for m := range minions {
		failed := m.Status == diagnose.Failed || m.Status == diagnose.Unknown
		if failed {
			errors++
		}
		if !m.Sent {
			continue
		}
		sent++
		holdsPlace := true
		switch {
		case !m.Status.Ended():
			running++
		case m.MayBeRunning:
			holders = append(holders, m.ID)
			if m.EndedAt.After(lastHeld) {
				lastHeld = *m.EndedAt
			}
		case now.Before(m.EndedAt.Add(pause)):
			resting++
		default:
			holdsPlace = false
		}
		if sent <= sizes.Canary {
			canariesOver = canariesOver && !holdsPlace
			canaryFailed = canaryFailed || failed
		}
	}
	var w Window
	switch {
	case canaryFailed:
		w.Stop = stopped("The rollout stopped because a canary did not succeed.", "errors", errors, "canary", true)
	case errors > sizes.MaxErrors:
		message := fmt.Sprintf("The rollout stopped with %d failed or silent, over its budget of %d.", errors, sizes.MaxErrors)
		w.Stop = stopped(message, "errors", errors, "max_errors", sizes.MaxErrors)
	case sent < sizes.Canary:
		w.Free = sizes.Canary - sent
	case len(holders) >= sizes.Batch:
		w.Holders = holders
		if now.Sub(lastHeld) >= holderGrace {
			w.Stop = jobs.NoFreePlace(holders)
		}
	case canariesOver:
		w.Free = max(sizes.Batch-running-resting-len(holders), 0)
	}
	w.Paused = w.Free == 0 && running == 0 && w.Stop == nil
	return w
}

func stopped(message string, evidence ...any) *diagnose.Finding {
	return diagnose.NewFinding(diagnose.ErrorBudgetSpent, diagnose.Confirmed, diagnose.No, message, evidence...)
}
