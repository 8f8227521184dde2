package jobs

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
)

const (
	listRunning = "saltutil.running"

	firstProbe = 1500 * time.Millisecond
	// probeInterval lets a vanished job be named within 15 s. A job that has run for
	// longRun is asked half as often.
	probeInterval = 6 * time.Second
	longRun       = 10 * time.Minute
	// lastLook is how long before the deadline the evidence for its verdict is asked for.
	lastLook = 2 * tickInterval
	// flowingFleet is the size from which a job's first probes wait for its returns to stop flowing.
	flowingFleet = 50
	// maxExaminations bounds the searches for why a job is absent.
	maxExaminations = 3
)

// watch is the state of the probing of one unit.
type watch struct {
	asks            int
	lastAsk         time.Time
	askNow, asking  bool
	lastSample      time.Time
	sampling        bool
	unsampled       bool // the minion cannot show its processes
	lookedLast      bool
	awaited         int // answers that the verdict waits for
	examinations    int
	examineAt       time.Time
	runner          runner
	askedSignature  bool
	askedForVersion int
}

// planProbes queues what is due for an open unit.
func (t *tracker) planProbes(u *unit, now time.Time) {
	r, w := u.run, &u.watch
	switch {
	case !u.plan.link.heard() || u.jid() == "":
		return
	case r.Job.Cancel != nil && u.facts.Stop == nil && !u.returned && !u.held:
		t.beginStop(u, diagnose.Stop{Cancel: true}, r.Job.Cancel.User, now)
		return
	case !r.local():
		t.watchMaster(u, now)
		return
	case u.returned:
		t.learnVersion(u, now)
		return
	}
	t.weighDeath(u)
	if !t.Settings.LivenessProbes || u.held {
		return
	}
	last := !w.lookedLast && !now.Before(u.plan.Deadline.Add(-lastLook))
	w.lookedLast = w.lookedLast || last
	if last || !w.asking && (w.askNow || !now.Before(u.nextAsk(now))) {
		t.askRunning(u, now, last)
	}
	if t.Settings.ProcessProbes {
		t.planSample(u, now, last)
	}
	if !w.examineAt.IsZero() && !now.Before(w.examineAt) {
		w.examineAt = time.Time{}
		t.examine(u)
	}
}

func (u *unit) nextAsk(now time.Time) time.Time {
	plan, w := u.plan, &u.watch
	if w.asks == 0 {
		since := plan.Published
		if len(u.run.order) >= flowingFleet && plan.LastHeard.After(since) && now.Sub(since) < probeInterval {
			since = plan.LastHeard
		}
		return since.Add(min(firstProbe, plan.Deadline.Sub(plan.Published)/4, plan.ConnectTimeout/4))
	}
	interval := min(firstProbe<<min(w.asks, 3), probeInterval)
	if now.Sub(plan.Published) > longRun {
		interval *= 2
	}
	if u.facts.PID != 0 && u.facts.LastRunning.After(w.lastAsk) {
		return u.facts.LastRunning.Add(interval)
	}
	return w.lastAsk.Add(interval)
}

// await wraps a callback so that the unit's verdict waits for it.
func (t *tracker) await(u *unit, then func(*answer)) func(*answer) {
	u.watch.awaited++
	u.facts.Examining = true
	return func(a *answer) {
		then(a)
		u.watch.awaited--
		u.facts.Examining = u.watch.awaited > 0 || !u.watch.examineAt.IsZero()
	}
}

// askRunning asks a minion for all of its jobs, so that one probe serves every open job there.
func (t *tracker) askRunning(u *unit, now time.Time, last bool) {
	w := &u.watch
	w.asks, w.lastAsk, w.askNow, w.asking = w.asks+1, now, false, true
	q := question{function: listRunning, priority: routine, patience: probeInterval - time.Second, each: t.hearRunning}
	then := func(*answer) { w.asking = false }
	if last {
		q.priority, then = verdict, t.await(u, then)
	}
	t.question(u, q, then)
}

func (t *tracker) hearRunning(l *link, minion string, a *answer) {
	list, isList := a.value.([]any)
	running := map[string]value.Map{}
	for _, item := range list {
		if load, ok := item.(value.Map); ok {
			running[load.Str("jid")] = load
		}
	}
	for u := range t.openOn(l, minion) {
		load, present := running[u.jid()]
		switch ahead := u.stateRunAhead(running, present); {
		case u.returned || u.held || u.jid() == "":
		case !isList:
			// Only a list says anything of the job. A minion in blackout answers with an error.
			u.facts.Refusal = u.run.maskText(cmp.Or(a.failure, "the answer was not a list of jobs"))
		case ahead != "":
			u.queued(ahead)
		case present:
			pid, _ := load.Int("pid")
			t.seenRunning(u, int(pid), a.asked)
		default:
			t.seenAbsent(u, a)
		}
	}
}

// stateRunAhead returns the jid of a state run that this one has to wait for. A queued
// run leaves no trace in some releases, and looks like a running one in others.
func (u *unit) stateRunAhead(running map[string]value.Map, present bool) string {
	r := u.run
	if !diagnose.IsStateFunction(r.Job.Function) || u.Progress != nil || u.facts.Signal != nil || present && !r.queues || !present && u.facts.PID != 0 && !r.queues {
		return ""
	}
	var ahead []string
	for jid, load := range running {
		// Without the keyword it can still queue, by the minion's state_queue setting.
		if jid != u.jid() && diagnose.IsStateFunction(load.Str("fun")) && (jid < u.jid() || !present && r.queues) {
			ahead = append(ahead, jid)
		}
	}
	if ahead == nil {
		return ""
	}
	return slices.Min(ahead)
}

func (u *unit) queued(behind string) {
	f := &u.facts
	if f.Behind == "" || behind != "unknown" {
		f.Behind = behind
	}
	f.AbsentSince, f.LastAbsent, f.Activity, f.PID = time.Time{}, time.Time{}, nil, 0
}

func (t *tracker) seenAbsent(u *unit, a *answer) {
	f, w := &u.facts, &u.watch
	if a.asked.Before(u.plan.Published.Add(tickInterval)) || a.asked.Before(f.LastRunning) {
		return // asked for another job, before this one could be there
	}
	if f.LastAbsent = a.asked; f.AbsentSince.IsZero() {
		f.AbsentSince = a.heard
	}
	if (w.examinations < maxExaminations || f.Behind != "") && w.awaited <= 1 && w.examineAt.IsZero() {
		// Most often the return is about to arrive, so it gets a moment.
		w.examineAt, f.Examining = a.heard.Add(2*tickInterval), true
	}
}

// examine looks for why a job is absent: in the job cache, in the minion's queue, with
// the companion, and in the minion's log.
func (t *tracker) examine(u *unit) {
	jid, f := u.jid(), &u.facts
	if f.Examining = u.watch.awaited > 0; f.AbsentSince.IsZero() {
		return
	}
	u.watch.examinations++
	u.wantsCache = true
	switch {
	case u.hasCompanion(t):
		t.inspect(u)
	case u.watch.examinations == 1:
		t.inspectIfSynced(u)
	}
	t.question(u, question{function: findJob, args: []any{jid}, priority: verdict}, t.await(u, func(a *answer) {
		if a == nil || f.AbsentSince.IsZero() {
			return
		}
		load, _ := a.value.(value.Map)
		switch pid, _ := load.Int("pid"); {
		case load.Str("jid") != jid:
			f.Behind = ""
		case load.Bool("queued"):
			u.queued("unknown")
		default:
			t.seenRunning(u, int(pid), a.asked)
		}
	}))
	if u.watch.examinations == 2 { // by now a return is unlikely to be on its way
		t.askIfMatched(u)
	}
	if t.Settings.LogProbes && f.Signal == nil {
		t.searchLog(u)
	}
}

// searchLog looks for a traceback from the job's process, which is all that a stock
// minion leaves of a result that it could not encode.
func (t *tracker) searchLog(u *unit) {
	jid := u.jid()
	logFile, known := t.logFiles.Get(u.ID)
	if !known {
		q := question{function: "config.get", args: []any{"log_file"}, priority: verdict}
		t.question(u, q, t.await(u, func(a *answer) {
			if path := a.text(); path != "" && !strings.Contains(path, "://") { // not syslog
				t.logFiles.Add(u.ID, path)
				t.searchLog(u)
			}
		}))
		return
	}
	q := question{function: "file.grep", args: []any{logFile, diagnose.LogPattern(jid), "-F", "-A200", "-m5"}, priority: verdict}
	t.question(u, q, t.await(u, func(a *answer) {
		if a != nil && !u.facts.AbsentSince.IsZero() {
			result, _ := a.value.(value.Map)
			u.facts.Log = diagnose.ReadLog(logFile, u.run.maskText(result.Str("stdout")), jid)
		}
	}))
}
