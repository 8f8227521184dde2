package reactor

import (
	"errors"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

const (
	// inFlightWait is how long an event may take that is already on its way.
	inFlightWait = 15 * time.Second
	// lastTracesWait lets the last traces of an engine, and its file of cut calls, arrive.
	lastTracesWait = 3 * time.Second
	// engineWait is how long a live engine may be silent while an event waits for it.
	engineWait = time.Minute
	// maxAge ends a reaction whose job never does.
	maxAge = 24 * time.Hour
	// sweepInterval spaces the reads of open jobs, which make up for changes that was dropped.
	sweepInterval = 5 * time.Second
)

func masterLost(certainty diagnose.Certainty, executed diagnose.Executed, message string) *Loss {
	return &Loss{Error: diagnose.NewFinding(diagnose.MasterLost, certainty, executed, message).
		WithHint("It may have run in part or in whole. Check before you fire the event again.")}
}

func busLost() *Loss {
	return masterLost(diagnose.Inferred, diagnose.Maybe,
		"Saltgate missed the master's events for a time while this reaction was open.")
}

func engineLost() *Loss {
	return masterLost(diagnose.Confirmed, diagnose.Maybe, "The master's reactor ended while this reaction was open.")
}

// tick ends the waits that are over, so that no reaction stays open for ever.
func (t *tracker) tick(now time.Time) {
	t.refreshState(now)
	skipped := t.skipped.Swap(false)
	if skipped {
		t.markMissedEvents(now)
		t.gapPending = true
	}
	t.updateGuesses(now)
	sweep := now.Sub(t.lastSweep) >= sweepInterval
	if sweep {
		t.lastSweep = now
		t.verifier.forget(now)
	}
	var cuts value.Map
	for _, r := range t.records {
		if r.Ended {
			t.release(r)
			continue
		}
		if sweep {
			t.readJobs(r)
		}
		if r.Mode != Traced || r.Engine == t.state.Engine {
			r.engineGoneAt = time.Time{}
		} else if r.engineGoneAt.IsZero() {
			r.engineGoneAt = now
		}
		if r.engineGoneFor(now) >= lastTracesWait {
			if cuts == nil {
				cuts = t.master.ReactorCuts()
			}
			t.applyCuts(r, cuts)
		}
		t.expire(r, now)
	}
}

func (r *Record) engineGoneFor(now time.Time) time.Duration {
	if r.engineGoneAt.IsZero() {
		return 0
	}
	return now.Sub(r.engineGoneAt)
}

func (t *tracker) expire(r *Record, now time.Time) {
	if !r.Complete && r.Lost == nil {
		r.Lost = t.giveUp(r, now)
		quiet := r.guess == nil || now.Sub(r.guess.quietSince) >= quietWait || now.Sub(r.CreatedAt) >= maxAge
		r.Complete = r.Lost == nil && r.Mode != Traced && r.Cause != "" && !r.missedEvents && quiet
		if r.Complete || r.Lost != nil {
			t.markDirty(r)
		}
	}
	for i := range r.Calls {
		if call := &r.Calls[i]; !call.Status.Ended() && call.Lost == nil {
			call.Lost = t.giveUpCall(r, call, now)
			if call.Lost != nil {
				t.markDirty(r)
			}
		}
	}
}

// missedEventsFor reports whether the reaction has missed events, and nothing has made up for them in time.
func (t *tracker) missedEventsFor(r *Record, now time.Time, wait time.Duration) bool {
	return r.missedEvents && now.Sub(t.missedAt) >= wait
}

// giveUp says why the calls of a reaction will not be learned, or returns nil.
func (t *tracker) giveUp(r *Record, now time.Time) *Loss {
	switch age := now.Sub(r.CreatedAt); {
	case r.engineGoneFor(now) >= lastTracesWait:
		return engineLost()
	case t.missedEventsFor(r, now, inFlightWait), r.missedEvents && r.Mode != Traced && r.Cause != "":
		return busLost()
	case r.Cause == "" && age >= engineWait:
		return &Loss{Error: diagnose.NewFinding(diagnose.SubmitUnconfirmed, diagnose.Inferred, diagnose.Maybe,
			"The master's socket took the event, but the bus has not shown it.").
			WithHint("Check the master before you fire the event again.")}
	case r.Mode == Traced && age >= engineWait && now.Sub(t.lastTrace) >= engineWait, r.Mode == Traced && age >= maxAge:
		return &Loss{Note: "The traced engine has said nothing of this event. It may be stuck in a rule, or not be the leader."}
	}
	return nil
}

// giveUpCall says why the outcome of a call will not be learned, or returns nil.
func (t *tracker) giveUpCall(r *Record, call *Call, now time.Time) *Loss {
	waited, gone := now.Sub(call.Since), r.engineGoneFor(now)
	switch {
	case waited >= maxAge:
		return &Loss{Error: diagnose.NewFinding(diagnose.Timeout, diagnose.Confirmed, diagnose.Maybe,
			"The call had not ended after 24 hours.").
			WithHint("It was left running: cancel its job to end it.")}
	case call.Job != "":
		// Its job gives the verdict. A minion's goes on without the master, but a runner dies with the engine.
		if call.Client != jobs.ClientLocal && gone >= inFlightWait {
			return engineLost()
		}
	case gone >= lastTracesWait:
		return engineLost()
	case t.missedEventsFor(r, now, inFlightWait):
		return busLost()
	case stage(call.State) >= stage(kindExited) && waited >= inFlightWait:
		return &Loss{Note: "A call was made, but Saltgate has no job for it. history.ignore_functions may list its function."}
	case call.State == "" && now.Sub(t.lastTrace) >= engineWait:
		return &Loss{Note: "The traced engine has not said what became of a step."}
	}
	return nil
}

func (t *tracker) readJobs(r *Record) {
	for i := range r.Calls {
		call := &r.Calls[i]
		if call.JID == "" || call.Status.Ended() || call.State == kindQueued && !r.missedEvents {
			continue
		}
		job, err := t.Jobs.Record(t.ctx, call.JID)
		switch {
		case err == nil && t.loopOfJob(job) != t.loop: // a master speaks only for its own
		case err == nil && (job.Ended || call.Job == ""):
			if job.Reaction == nil && r.Mode == Traced {
				t.Hints.Attribute(r.Master, call.JID, jobs.Attribution{Reaction: r.ID, Certainty: diagnose.Confirmed})
			}
			call.Job, call.Outcome = job.ID, outcomeOf(job)
			t.markDirty(r)
		case err != nil && !errors.Is(err, jobs.ErrNotFound) && t.ctx.Err() == nil:
			t.Log.Error("cannot read a reaction's job", "reaction", r.ID, "error", err)
		}
	}
}
