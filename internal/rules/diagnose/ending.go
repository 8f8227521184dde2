package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// afterStop adjusts a verdict for an attempt to end the job. A cancel is only a
// request: a job that finishes first keeps its result, and one whose minion does
// not answer is not called canceled.
func afterStop(f *Facts, v Verdict) Verdict {
	stop := f.Stop
	v.Termination = stop.Report
	interrupted := stop.Report != nil && stop.Report.Interrupted
	// A failure after a signal may be its effect.
	returnedByItself := f.Return != nil && !interrupted && (v.Status == Succeeded || !stop.Signalled)
	if returnedByItself && stop.Report != nil && stop.Report.Outcome == Unconfirmed {
		v.Termination = &Termination{Outcome: NotRunning, Message: "The job returned before it could be ended."}
	}
	if returnedByItself || f.Key != "" {
		return v
	}
	if stop.Report == nil { // What the signals do to the job must not be read as a fault.
		return Verdict{Status: f.openStatus()}
	}
	if interrupted && f.Return != nil {
		report := *stop.Report
		report.Outcome, report.Message = Terminated, "The job's commands were ended, and it then returned."
		stop = &Stop{Cancel: stop.Cancel, Cause: stop.Cause, Report: &report}
	}
	out := Verdict{Termination: stop.Report, Changed: v.Changed}
	out.MayBeRunning = stop.Report.Outcome == Survived || stop.Report.Outcome == Unconfirmed
	switch {
	case stop.Cause != nil:
		out.Status, out.Error = stop.Revise(Failed)
	case stop.Report.Outcome == Survived:
		out.Status, out.Error = Failed, AfterTermination(NewFinding(Hung, Confirmed, Yes, "The job could not be canceled."), stop.Report)
	case stop.Report.Outcome == Unconfirmed && stop.Report.Final:
		out.Status = Unknown
		out.Error = AfterTermination(NewFinding(NotStopped, Confirmed, f.executed(), "The job could not be canceled."), stop.Report)
	case stop.Report.Outcome == Unconfirmed && v.Error != nil:
		out.Status, out.Error = v.Status, AfterTermination(v.Error, stop.Report)
	case stop.Report.Outcome == Unconfirmed:
		out.Status = Unknown
		out.Error = AfterTermination(NewFinding(MinionLost, Inferred, f.executed(), "The cancel was not confirmed."), stop.Report)
	case stop.Report.Outcome == NotRunning && (v.Error != nil || f.hasStarted() && f.Return == nil):
		return v // it ended by itself, and is judged like any other
	default:
		out.Status = Canceled
	}
	return out
}

// Revise returns what a verdict of that status, with the stop's cause, becomes once the attempt is
// over. A job that was found and ended disproves a cause that rested on silence.
func (s *Stop) Revise(status Status) (Status, *Finding) {
	switch {
	case s.Report.Outcome != Terminated || !s.Cause.RestsOnSilence():
		return status, AfterTermination(s.Cause, s.Report)
	case s.Cancel:
		return Canceled, nil
	}
	return Failed, AfterTermination(NewFinding(Timeout, Confirmed, Yes, "The job was found running after its deadline."), s.Report)
}

// RestsOnSilence reports an error that says only that nothing was heard of the job. It takes nil.
func (f *Finding) RestsOnSilence() bool {
	return f != nil && slices.Contains([]Code{Unreachable, MinionLost, MasterLost, NoReturn, NotFollowed, NotStopped}, f.Code)
}

// BeforeTermination takes out of an error what [AfterTermination] added to its message. Both may be nil.
func BeforeTermination(found *Finding, report *Termination) *Finding {
	if found == nil || report == nil {
		return found
	}
	f := *found
	f.Message = strings.TrimSuffix(f.Message, " "+report.Message)
	return &f
}

// AfterTermination returns a copy of an error that also says what became of the processes.
func AfterTermination(cause *Finding, report *Termination) *Finding {
	f := *cause
	f.Message += " " + report.Message
	switch {
	case report.Outcome == Survived:
		f.Hint = "A process that outlives KILL usually waits for a disk or a network mount. Check the minion."
	case report.Final:
		f.Hint = NotStopped.describe().hint
	case report.Outcome != Unconfirmed && f.Code != Unreachable && f.Hint == f.Code.describe().hint:
		f.Hint = "Check how far the job got before you run it again, with a longer timeout if it needs one."
	}
	return &f
}

func deathFailure(d *Death) *Finding {
	place := inState(d.State)
	var found *Finding
	switch d.Kind {
	case "crash":
		message := fmt.Sprintf("The job's process crashed with %s%s.", cmp.Or(d.Signal, "a fatal error"), place)
		found = NewFinding(ProcessDied, Confirmed, Yes, message).
			WithHint("The evidence has the stack. A crash is nearly always in a C extension that the function calls.")
	case "oom":
		message := fmt.Sprintf("The kernel's out-of-memory killer ended the job's process%s.", place)
		found = NewFinding(ProcessDied, Confirmed, Yes, message).
			WithHint("Give the minion more memory, or make the job use less.")
	case "vanished":
		how := "ended"
		if d.Signal != "" {
			how = "was ended by " + d.Signal
		}
		found = NewFinding(ProcessDied, Confirmed, Yes, "The runner's process "+how+" before it returned.").
			WithHint("Check the master's log and kernel log. Jobs that it had sent to minions go on.")
	case "exited":
		found = NewFinding(ProcessDied, Confirmed, Yes, fmt.Sprintf("The function made its own process exit%s.", place)).
			WithHint("A module must return or raise an error, not call exit.")
	default:
		found = NewFinding(ProcessDied, Confirmed, Yes,
			fmt.Sprintf("The job's process was killed from outside Salt%s, by %s.", place,
				cmp.Or(d.Signal, "a signal that leaves no trace, such as SIGKILL")))
	}
	found.With("kind", d.Kind, "signal", d.Signal, "state", d.State, "stack", clip(d.Stack, evidenceLimit))
	for _, e := range d.Detail {
		found.With(e.Key, e.Value)
	}
	return found
}

// StallBeforeCancel returns the stall among the warnings of a job that is now canceled, which may be why it was.
func StallBeforeCancel(warnings []*Finding) []*Finding {
	i := slices.IndexFunc(warnings, func(w *Finding) bool { return w.Code == Stalled })
	if i < 0 {
		return nil
	}
	stall := *warnings[i]
	stall.Hint = "This was seen before the job was canceled."
	return []*Finding{&stall}
}

// LingeringWarning describes a process that stayed after its job returned.
func LingeringWarning(l *Lingering) *Finding {
	message := fmt.Sprintf("The job returned, but its process (pid %d) is still there", l.PID)
	if l.Holder != "" {
		message += ": " + sentence(l.Holder)
	} else {
		message += "."
	}
	f := NewFinding(LingeringProcess, Confirmed, Yes, message, "pid", l.PID)
	for _, e := range l.Detail {
		f.With(e.Key, e.Value)
	}
	return f
}
