package jobs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
)

// The companion's functions. docs/companion-protocol.md describes them and its reports.
const (
	companionVersion = "saltgate.version"
	companionInspect = "saltgate.inspect"
	companionEnd     = "saltgate.end"

	listSynced = "saltutil.list_extmods"

	// versionTries allows for a minion that is still reloading its modules after a sync.
	versionTries = 3
)

// SyncCompanion submits a job that has the target's minions fetch the companion from
// the master's file roots. Each minion succeeds only if it then has it.
func (s *Service) SyncCompanion(ctx context.Context, v Viewer, r Request, idempotencyKey string) (Submitted, error) {
	r = Request{Client: ClientLocal, Function: "saltutil.sync_all", Target: r.Target, TargetType: r.TargetType, Masters: r.Masters}
	return s.submit(ctx, v, order{request: r, key: idempotencyKey, syncsCompanion: true, fingerprint: s.fingerprint(idempotencyKey, []any{companionVersion, r})})
}

func (u *unit) hasCompanion(t *tracker) bool {
	return u.reports.heard() || t.Sighting(u.ID).Companion != ""
}

// learnVersion ends a sync job on one minion by asking what it now has.
func (t *tracker) learnVersion(u *unit, now time.Time) {
	w := &u.watch
	if !u.held || w.asking || now.Sub(w.lastAsk) < time.Second {
		return
	}
	w.asking, w.lastAsk = true, now
	w.askedForVersion++
	t.question(u, question{function: companionVersion, priority: verdict}, func(a *answer) {
		var info value.Map
		if w.asking = false; a != nil {
			info, _ = a.value.(value.Map)
		}
		version := info.Str("version")
		if version == "" && w.askedForVersion < versionTries {
			return
		}
		u.held = false
		var problem *diagnose.Finding
		switch {
		case a == nil:
			problem = diagnose.NewFinding(diagnose.MinionLost, diagnose.Inferred, diagnose.Yes, "The minion synced its modules, then did not say whether it has the companion.")
			t.end(u, diagnose.Verdict{Status: diagnose.Unknown, Error: problem}, time.Now())
			return
		case version == "":
			problem = diagnose.NewFinding(diagnose.FunctionUnavailable, diagnose.Confirmed, diagnose.Yes, "The minion synced its modules, but the companion was not among them.", "reason", a.failure).
				WithHint("Run `saltgate companion write DIR` for a file root of the minion's saltenv, then sync again.")
		case !info.Bool("active"):
			version = ""
			problem = diagnose.NewFinding(diagnose.FunctionUnavailable, diagnose.Confirmed, diagnose.Yes, "The minion has the companion, but its jobs do not pass through it.").
				WithHint("The minion sets sudo_user, or its module_executors lacks direct_call. It is diagnosed as a stock minion.")
		}
		t.sightings.setCompanion(u.ID, version)
		if u.Companion = version; problem != nil {
			t.end(u, diagnose.Verdict{Status: diagnose.Failed, Error: problem}, time.Now())
		}
		t.judge(u, time.Now())
	})
}

// inspectIfSynced covers a minion that got the companion without Saltgate's knowledge. It
// asks first, because a call to a missing function makes a minion load every module it has.
func (t *tracker) inspectIfSynced(u *unit) {
	t.question(u, question{function: listSynced, priority: verdict}, t.await(u, func(a *answer) {
		if a == nil {
			return
		}
		if synced, _ := a.value.(value.Map); slices.Contains(synced.Strings("modules"), "saltgate") {
			t.inspect(u)
		}
	}))
}

// inspect asks the companion what it knows of a job.
func (t *tracker) inspect(u *unit) {
	jid := u.jid()
	t.question(u, question{function: companionInspect, args: []any{jid}, priority: verdict}, t.await(u, func(a *answer) {
		if a == nil || u.Status.Ended() || u.returned {
			return
		}
		if strings.Contains(a.failure, "is not available") {
			t.sightings.setCompanion(u.ID, "")
		}
		all, _ := a.value.(value.Map)
		switch info := all.Map(jid); info.Str("status") {
		case "running":
			pid, _ := info.Int("pid")
			t.seenRunning(u, int(pid), a.asked)
			t.takeActivity(u, info.Map("activity"), a.heard)
		case "queued":
			u.queued("unknown")
		case "dead":
			if ended := info.Map("ended"); ended != nil {
				t.takeEnded(u, ended, a.heard)
			} else {
				t.takeDeath(u, info.Map("death"))
			}
		}
	}))
}

// endByCompanion has the minion do the whole of a stop by itself, orphans included.
func (t *tracker) endByCompanion(u *unit) {
	s := u.stopper
	u.facts.Stop.Signalled = true
	q := question{
		function: companionEnd, args: []any{cmp.Or(u.minionJID, u.jid())},
		kwargs: value.MapOf("grace", termGrace.Seconds()), patience: 2 * termGrace,
	}
	t.askForStop(u, q, func(a *answer) {
		ended, _ := a.value.(value.Map)
		if report := termination(u.run, ended); report != nil {
			t.finishStop(u, report)
			return
		}
		s.stock, u.facts.Stop.Signalled = s.stock || a.failure != "", false
		s.next(t.findForStop, 0)
	})
}

// termination reads the companion's account of what it ended. It is nil if that is nothing.
func termination(r *run, ended value.Map) *diagnose.Termination {
	report := &diagnose.Termination{Outcome: diagnose.Terminated, Processes: readProcesses(r, ended.List("processes"))}
	for _, p := range report.Processes {
		if report.Signal != "KILL" {
			report.Signal = p.Signal
		}
	}
	omitted, _ := ended.Int("processes_omitted")
	report.Message = terminatedText(report.Signal, len(report.Processes)+int(omitted))
	switch survivors := readProcesses(r, ended.List("survivors")); {
	case len(survivors) > 0:
		report.Outcome, report.Signal, report.Processes = diagnose.Survived, "KILL", survivors
		report.Message = fmt.Sprintf("Process %d of the job is still there after KILL.", survivors[0].PID)
	case ended.Bool("dequeued"):
		report.Message = "The job was taken out of the minion's queue, and will not run."
	case len(report.Processes) == 0:
		return nil
	case ended.Bool("thread"):
		report.Outcome, report.Interrupted = diagnose.Unconfirmed, true
		report.Message = "The job's commands were ended. The job itself is a thread of the minion, which has multiprocessing off, and may go on."
	}
	return report
}

func readProcesses(r *run, list []any) []diagnose.Process {
	var processes []diagnose.Process
	for _, item := range list[:min(len(list), maxProcesses)] {
		m, _ := item.(value.Map)
		pid, _ := m.Int("pid")
		parent, _ := m.Int("ppid")
		processes = append(processes, diagnose.Process{
			PID: int(pid), Parent: int(parent), Command: r.maskText(m.Str("command")), Status: m.Str("status"),
			CPU: finite(m.Float("cpu")), Idle: finite(m.Float("idle")), Signal: strings.TrimPrefix(m.Str("signal"), "SIG"),
		})
	}
	return slices.Clip(processes)
}

// count reads a number that a minion gave, within bounds that sums cannot overflow.
func count(data value.Map, key string) int64 {
	n, _ := data.Int(key)
	return min(max(n, 0), 1<<40)
}

// finite keeps a minion's NaN or infinity out of JSON.
func finite(f float64) float64 {
	if f >= 0 && f < 1e9 {
		return f
	}
	return 0
}
