package diagnose

import (
	"cmp"
	"fmt"
	"time"
)

const (
	// ReturnWindow is how long a minion may go on retrying a return after it has
	// deleted its record of the job: three tries of up to 10 s, and a margin.
	ReturnWindow = 32 * time.Second
	// DeadlineGrace is how far past the deadline a verdict may wait for a probe in flight.
	DeadlineGrace = 4 * time.Second

	// lostAfter and lostProbes are the silence after which a minion that had the job counts as lost.
	lostAfter  = 30 * time.Second
	lostProbes = 3
	// rejoinTime is what minions get to find a restarted master. Salt's own
	// reconnect delay and sign-in retries add up to about a minute.
	rejoinTime = 90 * time.Second
	// MasterLostAfter is the outage after which open jobs are given up.
	MasterLostAfter = 60 * time.Second
	// leastSilence is the shortest wait for a probe's answer that means anything.
	leastSilence = 2 * time.Second
	// startWindow is how long a minion may take to record a job that it has received.
	startWindow = 3 * time.Second
)

// Judge returns the verdict for one minion at the given time. A status that has
// not ended means "ask again later". It does not modify the facts.
func Judge(job *Job, f *Facts, now time.Time) Verdict {
	v := judge(job, f, now)
	if f.Stop != nil {
		v = afterStop(f, v)
	}
	if f.Lingering != nil {
		v.Warnings = append(v.Warnings, LingeringWarning(f.Lingering))
	}
	return v
}

func judge(job *Job, f *Facts, now time.Time) Verdict {
	switch {
	case f.Return != nil:
		return judgeReturn(job, f)
	case f.Key != "":
		return failed(keyFailure(f))
	case job.Unconfirmed:
		return unknown(NewFinding(SubmitUnconfirmed, Confirmed, Maybe,
			"The request was sent, or was about to be, but no answer from the master was recorded.")).maybeRunning()
	case f.Death != nil && f.Signal == nil:
		return failed(deathFailure(f))
	case f.Log != nil:
		return failed(loggedFailure(job, f))
	case f.Signature != nil && f.Started.IsZero() && (f.Signature.explains() || job.CutOff.IsZero() && f.Blind.IsZero()):
		return neverStarted(job, f, now)
	case !job.CutOff.IsZero():
		if cut := now.Sub(job.CutOff); cut < DeadlineGrace || cut < MasterLostAfter && now.Before(job.Deadline) {
			return open(job, f)
		}
		return unknown(NewFinding(MasterLost, Confirmed, f.executed(),
			"Saltgate lost the master while the job was open, so its outcome is unknown.", "since", stamp(job.CutOff))).maybeRunning()
	case !f.AbsentSince.IsZero():
		return absent(job, f, now)
	}
	if v, ok := silent(job, f, now); ok {
		return v
	}
	if now.Before(job.Deadline) || awaitsAnswer(job, f, now) {
		return open(job, f)
	}
	return Overdue(job, f)
}

func (f *Facts) executed() Executed {
	if f.Started.IsZero() {
		return Maybe
	}
	return Yes
}

func open(job *Job, f *Facts) Verdict {
	v := Verdict{Status: Running}
	if f.Started.IsZero() {
		v.Status = Pending
	}
	if f.Behind != "" {
		v.Warnings = append(v.Warnings, queuedWarning(f))
	} else if f.AbsentSince.IsZero() && f.Activity.stalled(job) {
		v.Warnings = append(v.Warnings, stalledWarning(f))
	}
	return v
}

func queuedWarning(f *Facts) *Finding {
	if f.Behind == "unknown" {
		return NewFinding(Queued, Confirmed, No, "The job is in the minion's queue.")
	}
	return NewFinding(Queued, Inferred, No, fmt.Sprintf("The job is waiting for the state run %s to end.", f.Behind), "blocking_jid", f.Behind)
}

func keyFailure(f *Facts) *Finding {
	if f.Key == "missing" {
		return NewFinding(UnknownMinion, Confirmed, No, "The master has no key for this id, so the job was not sent to it.")
	}
	found := NewFinding(KeyNotAccepted, Confirmed, No, fmt.Sprintf("The minion's key is %s, so the job was not sent to it.", f.Key), "key", f.Key)
	if f.Key != "pending" {
		found.Hint = "Find out why it was " + f.Key + ". To let the minion apply again, delete its key with salt-key and restart it."
	}
	return found
}

// absent judges a job that the minion says it does not have. That alone proves
// little: it may not have begun, or its return may be on the way.
func absent(job *Job, f *Facts, now time.Time) Verdict {
	gone := now.Sub(f.AbsentSince)
	settled := !f.Examining || gone >= ReturnWindow
	switch {
	case f.Signal != nil && f.LastAbsent.After(f.Signal.At):
		return failed(killedFailure(f))
	case settled && f.Blind.IsZero() && !f.Restarted.IsZero() && f.LastAbsent.After(f.Restarted) && gone >= leastSilence:
		certainty := Confirmed
		if f.Started.IsZero() {
			certainty = Inferred
		}
		return unknown(NewFinding(MinionRestarted, certainty, f.executed(),
			"The minion restarted before it returned, and no longer has the job.", "restarted_at", stamp(f.Restarted)))
	case f.Mismatch != nil && f.Started.IsZero() && settled && f.Blind.IsZero():
		return failed(mismatchFailure(f.Mismatch))
	case job.Client != "local" && gone >= 2*startWindow && !f.Blind.IsZero():
		return unknown(missedFailure(job, f, "No process is seen to run it"))
	case gone < ReturnWindow && (now.Before(job.Deadline) || now.Before(job.Deadline.Add(DeadlineGrace)) && (f.Examining || gone < startWindow)):
		return open(job, f)
	case !f.Blind.IsZero():
		return unknown(missedFailure(job, f, "The job is no longer on the minion"))
	case f.Unanswered >= lostProbes:
		return unknown(NewFinding(MinionLost, Inferred, f.executed(), "The minion no longer had the job, and then stopped answering before a return came.",
			"absent_since", stamp(f.AbsentSince), "probes", f.Unanswered))
	case gone < startWindow && f.Started.IsZero():
		return Overdue(job, f)
	}
	found := NewFinding(NoReturn, Inferred, f.executed(), "The minion is alive and no longer has the job, but no result came and nothing shows why.",
		"absent_since", stamp(f.AbsentSince), "last_seen_running", stamp(f.LastRunning))
	if job.Client != "local" {
		found = deathFailure(&Facts{Death: RunnerDeath(f.PID, nil)})
	}
	return failed(found)
}

func killedFailure(f *Facts) *Finding {
	s := f.Signal
	return NewFinding(Killed, Confirmed, Yes,
		fmt.Sprintf("%s ended the job with signal %d, through %s in job %s.", cmp.Or(s.User, "Someone"), s.Number, s.Function, s.JID),
		"jid", s.JID, "user", s.User, "function", s.Function, "signal", s.Number)
}

// missedFailure is for a job whose return may have passed while Saltgate was not listening.
func missedFailure(job *Job, f *Facts, situation string) *Finding {
	cache := "the master's job cache has no return"
	if job.NoCache {
		cache = "the master keeps no job cache to ask"
	} else if job.CacheFailed {
		cache = "the master's job cache could not be read"
	}
	return NewFinding(MasterLost, Inferred, f.executed(),
		fmt.Sprintf("The master or Saltgate was away while the job was open. %s and %s, so the outcome is unknown.", situation, cache),
		"link_restored_at", stamp(f.Blind), "job_cache", !job.NoCache)
}

// silent judges a minion that does not answer probes. ok is false while the silence proves nothing.
func silent(job *Job, f *Facts, now time.Time) (v Verdict, ok bool) {
	if f.Unanswered == 0 {
		return Verdict{}, false
	}
	silence := now.Sub(f.SilentSince)
	late := !now.Before(job.Deadline)
	evidence := []any{"probes", f.Unanswered, "silent_seconds", seconds(silence), "last_seen_running", stamp(f.LastRunning)}
	switch {
	case !f.Blind.IsZero():
		if silence >= rejoinTime || late && silence >= DeadlineGrace {
			return unknown(missedFailure(job, f, "The minion has not answered since").With(evidence...)).maybeRunning(), true
		}
	case !f.Started.IsZero() || f.Behind != "":
		if f.Unanswered >= lostProbes && silence >= lostAfter || late && f.Unanswered > 1 && silence >= 2*DeadlineGrace {
			return unknown(NewFinding(MinionLost, Inferred, f.executed(),
				fmt.Sprintf("The minion had the job, then stopped answering: %d probes in %s got no reply.", f.Unanswered, span(silence)), evidence...)).maybeRunning(), true
		}
	default:
		// A probe that had to wait for its turn still gets most of the time to connect.
		waited := now.Sub(job.Published) >= job.ConnectTimeout && silence >= max(job.ConnectTimeout/2, leastSilence) &&
			now.Sub(job.LastHeard) >= job.ConnectTimeout/2
		if waited || !now.Before(job.Deadline.Add(DeadlineGrace)) && silence >= leastSilence {
			return failed(NewFinding(Unreachable, Inferred, Maybe,
				fmt.Sprintf("The minion answered neither the job nor a probe in %s.", span(now.Sub(job.Published).Truncate(time.Second))), evidence...)), true
		}
	}
	return Verdict{}, false
}

// awaitsAnswer reports whether a verdict at the deadline should wait for fresher news.
func awaitsAnswer(job *Job, f *Facts, now time.Time) bool {
	fresh := job.Deadline.Sub(f.LastRunning) <= leastSilence && f.Blind.IsZero() || f.Behind != "" || f.Refusal != ""
	return (f.Examining || !fresh && !job.Unwatched) && (now.Before(job.Deadline.Add(DeadlineGrace)) || now.Sub(f.Blind) < DeadlineGrace)
}

// Overdue judges a job that has no other verdict at its deadline.
func Overdue(job *Job, f *Facts) Verdict {
	limit := span(job.Deadline.Sub(job.Published))
	var found *Finding
	switch {
	case f.Behind != "":
		found = NewFinding(Timeout, Confirmed, No, fmt.Sprintf("The job was still waiting in the minion's queue after %s. It may yet run.", limit)).
			With("blocking_jid", queuedWarning(f).Evidence.Get("blocking_jid"))
	case f.Activity.hung(job):
		found = hungFailure(f)
	case job.Deadline.Sub(f.LastRunning) <= leastSilence && f.Blind.IsZero():
		found = NewFinding(Timeout, Confirmed, Yes, fmt.Sprintf("The job was still running%s at its deadline of %s.", f.Activity.place(), limit))
		f.Activity.addEvidence(found)
	case !f.Blind.IsZero():
		return unknown(missedFailure(job, f, "Nothing has been heard of the job since")).maybeRunning()
	default:
		found = NewFinding(Timeout, Inferred, f.executed(), fmt.Sprintf("No result came in %s, and no probe showed whether the job was still running.", limit),
			"probe_error", f.Refusal)
		if f.Started.IsZero() {
			found.Hint = "Nothing was heard from the minion, which may be down. A longer timeout gives probes the time to tell."
		}
	}
	if f.PID != 0 {
		found.With("pid", f.PID)
	}
	return failed(found.With("deadline", stamp(job.Deadline), "last_seen_running", stamp(f.LastRunning))).maybeRunning()
}

func (s *Signature) explains() bool { return !s.Exists || len(s.Missing) > 0 }

// neverStarted judges a runner that got a jid and then fired nothing, as one does
// on Salt 3008 when its name or arguments are wrong.
func neverStarted(job *Job, f *Facts, now time.Time) Verdict {
	switch {
	case !f.Signature.Exists:
		return failed(missingOnMaster(job))
	case len(f.Signature.Missing) > 0:
		return failed(NewFinding(InvalidArguments, Confirmed, No,
			fmt.Sprintf("%s did not start: it needs the argument %s.", job.Function, f.Signature.Missing[0]), "missing", f.Signature.Missing).WithHint(masterDocsHint(job)))
	case now.Sub(job.Published) < ReturnWindow && now.Before(job.Deadline):
		return open(job, f)
	}
	return failed(NewFinding(NoReturn, Inferred, Maybe, "The master accepted the runner, but it never reported a start.").
		WithHint("Check the master's log, and the runner's arguments."))
}
