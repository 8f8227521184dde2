// Package report decodes what the companion tells of a job. docs/companion-protocol.md describes
// the reports. They come unmasked and from a minion, so every text is masked and every number bounded.
package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/rules/redact"
	"saltgate/jobs/probe"
)

// TagPrefix begins the tag of each report. The jid and the report's kind follow.
const TagPrefix = "saltgate/job/"

// HeartbeatInterval is how often the companion is asked to say that a job still runs.
const HeartbeatInterval = 20 * time.Second

// Reader decodes the reports of one job.
type Reader struct{ Masker *redact.Masker }

// Activity reads what a job's processes are doing. stallAfter is the job's.
func (r Reader) Activity(data value.Map, at time.Time, stallAfter time.Duration) *diagnose.Activity {
	a := &diagnose.Activity{
		At:        at,
		Idle:      time.Duration(finite(data.Float("idle")) * float64(time.Second)),
		Processes: r.processes(data.List("processes")),
		State:     r.Masker.Text(data.Map("state").Str("id")),
		Line:      r.frame(data.Map("line")),
	}
	if data.Bool("stalled") {
		a.Idle = max(a.Idle, stallAfter) // the report rounds it
	}
	if blocked := data.Map("blocked"); blocked.Str("reason") != "none" {
		a.Blocked = diagnose.Blocked(blocked.Str("reason"))
		a.BlockedPID = PID(blocked)
	}
	return a
}

// Death reads how a job's process ended. It is nil for one that died while returning, or with
// its whole minion, since what follows explains those.
func (r Reader) Death(data value.Map) *diagnose.Death {
	if data == nil || data.Bool("returning") || data.Bool("minion_gone") || data.Str("cause") == "ended" {
		return nil
	}
	detail := value.MapOf("pid", data.Get("pid"), "exit_code", data.Get("exit_code"), "oom", data.Get("oom"))
	if left := r.processes(data.List("processes")); left != nil {
		detail = detail.With("left_behind", diagnose.ProcessValues(left))
	}
	return &diagnose.Death{
		Kind: data.Str("cause"), Signal: data.Str("signal"), Stack: r.stack(data.List("stack")),
		State: r.Masker.Text(data.Map("state").Str("id")), Detail: detail,
	}
}

// Lingering reads why a process stayed after its job returned.
func (r Reader) Lingering(data value.Map) *diagnose.Lingering {
	holder := data.Str("holder")
	l := &diagnose.Lingering{PID: PID(data), Detail: value.MapOf("holder", holder, "stack", r.stack(data.List("stack")))}
	var threads []string
	for _, item := range data.List("threads") {
		thread, _ := item.(value.Map)
		threads = append(threads, r.Masker.Text(thread.Str("name")))
	}
	children := r.processes(data.List("processes"))
	switch {
	case holder == "thread" && threads != nil:
		l.Holder = fmt.Sprintf("it waits for the thread %q", threads[0])
		l.Detail = l.Detail.With("threads", threads)
	case holder == "child" && children != nil:
		last := children[len(children)-1]
		l.Holder = fmt.Sprintf("it waits for %q (pid %d)", last.Command, last.PID)
		l.Detail = l.Detail.With("processes", diagnose.ProcessValues(children))
	case holder == "shutdown":
		l.Holder = "it is stuck while Python shuts down"
	case holder == "sending":
		l.Holder = "it is still trying to send the return"
	}
	return l
}

// Returner reads why a returner did not get the job's return.
func (r Reader) Returner(data value.Map) diagnose.FailedReturner {
	return diagnose.FailedReturner{
		Name: r.Masker.Text(data.Str("name")), Missing: data.Str("problem") == "missing", Reason: r.Masker.Text(data.Str("reason")),
	}
}

func (r Reader) processes(list []any) []diagnose.Process {
	var processes []diagnose.Process
	for _, item := range list[:min(len(list), probe.MaxProcesses)] {
		m, _ := item.(value.Map)
		processes = append(processes, diagnose.Process{
			PID: PID(m), Parent: int(Count(m, "ppid")), Command: r.Masker.Text(m.Str("command")), Status: m.Str("status"),
			CPU: finite(m.Float("cpu")), Idle: finite(m.Float("idle")), Signal: strings.TrimPrefix(m.Str("signal"), "SIG"),
		})
	}
	return slices.Clip(processes)
}

func (r Reader) frame(frame value.Map) string {
	if frame == nil {
		return ""
	}
	text := fmt.Sprintf("%s:%d in %s", frame.Str("file"), Count(frame, "line"), frame.Str("function"))
	if code := frame.Str("code"); code != "" {
		text += ": " + code
	}
	return r.Masker.Text(text)
}

func (r Reader) stack(frames []any) string {
	lines := make([]string, len(frames))
	for i, frame := range frames {
		m, _ := frame.(value.Map)
		lines[i] = r.frame(m)
	}
	return strings.Join(lines, "\n")
}

// Count reads a number that a minion gave, within bounds that sums cannot overflow.
func Count(data value.Map, key string) int64 {
	n, _ := data.Int(key)
	return min(max(n, 0), 1<<40)
}

// PID reads the field pid. It is 0 if there is none.
func PID(data value.Map) int { return int(Count(data, "pid")) }

// finite keeps a minion's NaN or infinity out of JSON.
func finite(f float64) float64 {
	if f >= 0 && f < 1e9 {
		return f
	}
	return 0
}
