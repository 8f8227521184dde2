package reactor

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt"
	"saltgate/jobs"
)

// handleTrace applies one of the engine's events, if it is one.
func (t *tracker) handleTrace(e salt.Event) {
	trace, err := t.verifier.open(e)
	if err != nil {
		if e.Received.Sub(t.lastBadTrace) > time.Minute {
			t.lastBadTrace = e.Received
			t.Log.Warn("ignoring an event that looks like a reactor trace, but is none", "tag", e.Tag, "reason", err)
		}
		return
	}
	t.lastTrace = e.Received
	r := t.recordOf(trace, e.Received)
	if r == nil {
		return
	}
	if trace.Kind == kindMatched {
		r.applyMatch(trace, e.Received)
	} else {
		t.applyStep(r, trace, e.Received)
	}
	t.markDirty(r)
}

// findTraced returns the record that a trace belongs to, or nil.
func (t *tracker) findTraced(trace *trace, cause string) (*Record, error) {
	if r := t.byCause[cause]; r != nil && r.fits(trace) {
		return r, nil
	}
	if r := t.byTrace[trace.Trace]; r != nil {
		return r, nil
	}
	for _, q := range []Query{{Trace: trace.Trace}, {Cause: cause}} {
		if r, err := t.load(q); err != nil || r != nil && r.fits(trace) {
			return r, err
		}
	}
	return nil, nil
}

// fits tells two events apart that have the same tag and stamp.
func (r *Record) fits(trace *trace) bool { return r.Trace == "" || r.Trace == trace.Trace }

// recordOf joins a trace to its event, which the bus has brought before it. It returns nil if
// the trace must be skipped because the store fails.
func (t *tracker) recordOf(trace *trace, at time.Time) *Record {
	cause := causeKey(trace.Tag, trace.Stamp)
	r, err := t.findTraced(trace, cause)
	if err != nil {
		return nil
	}
	if r == nil {
		r = t.begin(trace.Tag, at)
		if r == nil {
			return nil
		}
		r.Cause = cause
	}
	if r.Trace == "" { // Whatever was guessed gives way.
		r.Trace, r.Engine, r.Mode = trace.Trace, trace.Engine, Traced
		r.Calls, r.Lost, r.guess = nil, nil, nil
		r.Complete = false
		r.engineGoneAt = time.Time{}
	}
	return r
}

func (r *Record) applyMatch(trace *trace, at time.Time) {
	r.Complete, r.Lost, r.Rules = true, nil, make([]RuleFile, len(trace.Rules))
	for i, rule := range trace.Rules {
		r.Rules[i] = RuleFile{Pattern: rule.Pattern, File: r.masker.Text(rule.File)}
		if rule.Fault != nil {
			r.Rules[i].Error = r.finding(trace, rule.Fault, r.Rules[i].File)
		}
	}
	r.expect(min(trace.Steps, maxCalls), at)
}

func (r *Record) expect(calls int, at time.Time) {
	for len(r.Calls) < calls {
		r.Calls = append(r.Calls, Call{Since: storedTime(at)})
	}
}

func (t *tracker) applyStep(r *Record, trace *trace, at time.Time) {
	step := trace.Step
	r.expect(step.Number+1, at)
	call := &r.Calls[step.Number]
	call.Rule = step.Rule
	call.Name = r.masker.Text(step.Name)
	call.Client = r.masker.Text(step.Client)
	call.Function = r.masker.Text(step.Function)
	if stage(trace.Kind) > stage(call.State) {
		call.State, call.Since, call.Lost = trace.Kind, storedTime(at), nil
	}
	link := jobs.Attribution{Reaction: r.ID, Certainty: diagnose.Confirmed}
	// A call can wait in the queue for longer than the jobs service keeps what it was told of a jid.
	if trace.JID != "" && (call.JID == "" || trace.Kind == kindRunning) {
		call.JID = trace.JID
		t.Hints.Attribute(r.Master, trace.JID, link)
	}
	switch trace.Kind {
	case kindRunning:
		t.Hints.RunnerStarted(r.Master, trace.JID, trace.PID)
	case kindExited:
		t.Hints.RunnerExited(r.Master, trace.JID, trace.Code)
		if trace.Code != 0 && call.Outcome == nil {
			call.Outcome = &Outcome{diagnose.Failed, diagnose.NewFinding(diagnose.ProcessDied, diagnose.Confirmed, diagnose.Maybe,
				fmt.Sprintf("The call's process ended with code %d before it announced a job.", trace.Code), "exit_code", int64(trace.Code)).
				WithHint("Check the master's log, kernel log and memory.")}
		}
	case kindChild:
		link.ParentJID = trace.JID
		t.Hints.Attribute(r.Master, trace.Child, link)
		if len(call.Children) <= maxJobs {
			call.Children = append(slices.Clip(call.Children), trace.Child)
		}
	case kindRefused:
		var file string
		if step.Rule >= 0 && step.Rule < len(r.Rules) {
			file = r.Rules[step.Rule].File
		}
		call.Outcome = &Outcome{diagnose.Failed, r.finding(trace, cmp.Or(trace.Fault, &fault{}), file).With("step", call.Name)}
		if call.Outcome.Error.Code == diagnose.SubmitUnconfirmed {
			call.Outcome.Status = diagnose.Unknown
		}
	}
}

// finding turns the engine's account of a fault into an error. Its text may quote a rule's source.
func (r *Record) finding(trace *trace, f *fault, file string) *diagnose.Finding {
	code, executed := diagnose.Code(f.Code), diagnose.No
	if !slices.Contains(diagnose.ErrorCodes(), code) {
		code = diagnose.Exception
	}
	if code == diagnose.SubmitUnconfirmed {
		executed = diagnose.Maybe
	}
	file = cmp.Or(f.File, file)
	place := cmp.Or(file, "A rule")
	var line any
	if f.Line > 0 {
		place, line = fmt.Sprintf("%s, line %d", place, f.Line), f.Line
	}
	message := place + ": " + r.masker.Text(trace.text(f))
	finding := diagnose.NewFinding(code, diagnose.Confirmed, executed, message, "file", file, "line", line)
	switch code {
	case diagnose.RenderFailed:
		finding.WithHint("Fix the rule file, then fire the event again. The line of a YAML error is that of the text that Jinja made.")
	case diagnose.FunctionUnavailable:
		finding.WithHint("Check its name. A custom one needs salt-run saltutil.sync_all.")
	case diagnose.Exception:
		finding.WithHint("The master's log has the details.")
	}
	return finding
}

// applyCuts reads the engine's list of the calls that its shutdown cut short.
func (t *tracker) applyCuts(r *Record, report value.Map) {
	if report.Str("engine") != r.Engine {
		return
	}
	for _, item := range report.List("steps") {
		cut, _ := item.(value.Map)
		number, _ := cut.Int("step")
		if cut.Str("trace") != r.Trace || number < 0 || number >= int64(len(r.Calls)) || stage(r.Calls[number].State) >= stage(kindCut) {
			continue
		}
		lost := masterLost(diagnose.Confirmed, diagnose.No, "The master's reactor was stopped before this call had its turn.")
		lost.Error.WithHint("Nothing of it ran. Fire the event again.")
		if cut.Get("started") == true {
			lost = masterLost(diagnose.Confirmed, diagnose.Maybe, "The master's reactor was stopped while this call ran, and ended it.")
		}
		r.Calls[number].State, r.Calls[number].Lost = kindCut, lost
		t.markDirty(r)
	}
}
