package jobs

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt"
)

const reportPrefix = "saltgate/job/"

// reports is what the companion has told of one unit. A nil *reports has told nothing.
type reports struct {
	live  bool // it watches the job, so no process probe is needed
	death *diagnose.Death
	output
	parts resultParts
}

func (r *reports) heard() bool { return r != nil && r.live }

func (u *unit) reported() *reports {
	if u.reports == nil {
		u.reports = &reports{}
	}
	return u.reports
}

// hearReport takes an event if it is a companion's report. Reports are not masked, so
// they reach streams only as the minion events made from them. A minion can only
// report on itself.
func (t *tracker) hearReport(l *link, e salt.Event, sender string) bool {
	rest, ok := strings.CutPrefix(e.Tag, reportPrefix)
	if !ok {
		return false
	}
	jid, kind, _ := strings.Cut(rest, "/")
	data := e.Data.Map("data")
	if sender == "" || l.prober.flying[jid] != nil {
		return true
	}
	t.sightings.setCompanion(sender, data.Str("version"))
	if u := t.reportedUnit(l, jid, sender, data.Str("origin") == "call"); u != nil {
		t.takeReport(u, kind, data, e.Received)
	} else if data.Str("origin") == "call" && kind == "lingering" {
		t.calls.Add(callKey{sender, jid}, call{lingering: data})
	}
	return true
}

func (t *tracker) reportedUnit(l *link, jid, minion string, isCall bool) *unit {
	if isCall {
		joined, _ := t.calls.Get(callKey{minion, jid})
		jid = joined.jid
	}
	r, _ := t.loadByJID(l, jid)
	if r == nil || !r.local() {
		return nil
	}
	return t.unitOf(r, l, salt.Tag{JID: jid, Minion: minion})
}

// A salt-call has one jid on its minion, which its reports carry, and gets another from the master.
type (
	callKey struct{ minion, jid string }
	call    struct {
		jid       string
		lingering value.Map // if that report came first
	}
)

// joinCall ties a salt-call's return to its reports.
func (t *tracker) joinCall(u *unit, ret value.Map) {
	key := callKey{u.ID, ret.Map(metadataKey).Str("jid")}
	if key.jid == "" {
		return
	}
	if earlier, _ := t.calls.Get(key); earlier.lingering != nil {
		u.facts.Lingering = readLingering(u.run, earlier.lingering)
	}
	u.minionJID = key.jid
	t.calls.Add(key, call{jid: u.jid()})
}

func (t *tracker) takeReport(u *unit, kind string, data value.Map, at time.Time) {
	r := u.run
	switch {
	case kind == "lingering":
		t.takeLingering(u, data)
	case u.returned && (kind != "ended" || u.stopper == nil):
	case kind == "encode":
		u.facts.BadValues = readBadValues(r, data)
	case kind == "result":
		u.reported().parts.add(data)
	case kind == "ended":
		t.takeEnded(u, data, at)
	case u.Status.Ended():
	case kind == "death":
		t.takeDeath(u, data)
		t.weighDeath(u)
		t.judge(u, at)
	default:
		pid, _ := data.Int("pid")
		u.reported().live = true
		t.seenRunning(u, int(pid), at)
		switch {
		case u.Status.Ended():
		case kind == "progress":
			t.takeProgress(u, data)
		case kind == "activity":
			t.takeActivity(u, data, at)
			t.judge(u, at)
		case kind == "output":
			t.takeOutput(u, data)
		}
	}
}

func (t *tracker) takeProgress(u *unit, data value.Map) {
	data, _ = u.run.masker.Value(data).(value.Map)
	done := int(count(data, "done"))
	p := Progress{Done: done, Total: max(int(count(data, "total")), done), Running: data.Map("state").Str("id")}
	if last := data.Map("last"); last != nil {
		p.Last = &diagnose.State{
			ID: last.Str("id"), SLS: last.Str("sls"), Function: last.Str("function"),
			Changed: last.Bool("changed"), Duration: finite(last.Float("duration_ms")),
		}
		if result, ok := last.Get("result").(bool); ok {
			p.Last.Result = &result
		}
	}
	t.progress(u, p)
}

func (t *tracker) takeActivity(u *unit, data value.Map, at time.Time) {
	if data == nil {
		return
	}
	r := u.run
	a := &diagnose.Activity{
		At: at, Idle: time.Duration(finite(data.Float("idle")) * float64(time.Second)),
		Processes: readProcesses(r, data.List("processes")),
		State:     r.maskText(data.Map("state").Str("id")), Line: frameText(r, data.Map("line")),
	}
	if data.Bool("stalled") {
		a.Idle = max(a.Idle, u.plan.StallAfter) // the report rounds it
	}
	if blocked := data.Map("blocked"); blocked.Str("reason") != "none" {
		pid, _ := blocked.Int("pid")
		a.Blocked, a.BlockedPID = diagnose.Blocked(blocked.Str("reason")), int(pid)
	}
	u.facts.Activity = a
}

func frameText(r *run, frame value.Map) string {
	if frame == nil {
		return ""
	}
	line, _ := frame.Int("line")
	text := fmt.Sprintf("%s:%d in %s", frame.Str("file"), line, frame.Str("function"))
	if code := frame.Str("code"); code != "" {
		text += ": " + code
	}
	return r.maskText(text)
}

func stackText(r *run, frames []any) string {
	lines := make([]string, len(frames))
	for i, frame := range frames {
		m, _ := frame.(value.Map)
		lines[i] = frameText(r, m)
	}
	return strings.Join(lines, "\n")
}

func (t *tracker) takeDeath(u *unit, data value.Map) {
	u.watch.askNow = true
	// A process that died while returning, or with its whole minion, is explained by what follows.
	if data == nil || data.Bool("returning") || data.Bool("minion_gone") || data.Str("cause") == "ended" {
		return
	}
	r := u.run
	detail := value.MapOf("pid", data.Get("pid"), "exit_code", data.Get("exit_code"), "oom", data.Get("oom"))
	if left := readProcesses(r, data.List("processes")); left != nil {
		detail = detail.With("left_behind", diagnose.ProcessValues(left))
	}
	u.reported().death = &diagnose.Death{
		Kind: data.Str("cause"), Signal: data.Str("signal"), Stack: stackText(r, data.List("stack")),
		State: r.maskText(data.Map("state").Str("id")), Detail: detail,
	}
}

// weighDeath believes a death once it cannot be the work of another Salt job or of the
// minion's own shutdown, either of which would be named instead.
func (t *tracker) weighDeath(u *unit) {
	if u.reports == nil || u.reports.death == nil {
		return
	}
	death := u.reports.death
	outlived := !u.facts.LastAbsent.IsZero() && u.facts.Restarted.IsZero() // the minion has answered since
	if death.Kind != "killed" || !t.signalInFlight(u.ID) && (outlived || !t.Settings.LivenessProbes) {
		u.facts.Death = death
	}
}

// takeEnded records that the minion ended the job, for a stop of ours or at the deadline by itself.
func (t *tracker) takeEnded(u *unit, data value.Map, at time.Time) {
	report := termination(u.run, data)
	switch {
	case report == nil:
	case u.stopper != nil:
		t.finishStop(u, report)
	case data.Str("reason") == "deadline" && (u.facts.Stop == nil || u.facts.Stop.Report.Outcome == diagnose.Unconfirmed):
		// It was running until its deadline, whatever was or was not heard of it.
		f, deadline := &u.facts, u.plan.Deadline
		f.Started, f.LastRunning, f.Blind = cmp.Or(f.Started, at), deadline, time.Time{}
		t.takeActivity(u, data.Map("activity"), deadline)
		f.Stop = &diagnose.Stop{Signalled: true, Cause: diagnose.Overdue(&u.plan.Job, f).Error, Report: report}
		if u.Status.Ended() {
			u.Status = diagnose.Failed
		}
		t.finishStop(u, report)
	}
}

func (t *tracker) takeLingering(u *unit, data value.Map) {
	known := u.facts.Lingering != nil
	u.facts.Lingering = readLingering(u.run, data)
	if known || !u.Status.Ended() {
		return
	}
	warning := diagnose.LingeringWarning(u.facts.Lingering)
	u.Warnings = append(slices.Clip(u.Warnings), warning)
	t.emitWarning(u, warning, false)
	t.restate(u)
}

func readLingering(r *run, data value.Map) *diagnose.Lingering {
	pid, _ := data.Int("pid")
	l := &diagnose.Lingering{PID: int(pid), Detail: value.MapOf("holder", data.Str("holder"), "stack", stackText(r, data.List("stack")))}
	var threads []string
	for _, item := range data.List("threads") {
		thread, _ := item.(value.Map)
		threads = append(threads, r.maskText(thread.Str("name")))
	}
	children := readProcesses(r, data.List("processes"))
	switch holder := data.Str("holder"); {
	case holder == "thread" && threads != nil:
		l.Holder = fmt.Sprintf("it waits for the thread %q", threads[0])
		l.Detail = l.Detail.With("threads", threads)
	case holder == "child" && children != nil:
		l.Holder = fmt.Sprintf("it waits for %q (pid %d)", children[len(children)-1].Command, children[len(children)-1].PID)
		l.Detail = l.Detail.With("processes", diagnose.ProcessValues(children))
	case holder == "shutdown":
		l.Holder = "it is stuck while Python shuts down"
	case holder == "sending":
		l.Holder = "it is still trying to send the return"
	}
	return l
}
