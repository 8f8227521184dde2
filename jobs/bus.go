package jobs

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt"
)

// The values of cmd by which the master marks what a minion sent.
const (
	cmdReturn      = "_return"
	cmdMinionEvent = "_minion_event"
)

// hear takes in one bus event.
func (t *tracker) hear(l *link, e salt.Event) {
	l.place, l.lastHeard = e.Position, e.Received
	t.meters.heard(e)
	tag := salt.ParseTag(e.Tag)
	sender, genuine := l.sender(tag, e)
	if sender != "" {
		t.alive(l, sender, e.Received)
	}
	if t.hearProbe(l, tag, e, genuine) || t.hearReport(l, e, sender) || t.hearSyndic(l, e) {
		return
	}
	r := t.hearStep(l, tag, e)
	if r == nil && genuine && tag.JID != "" && tag.Kind != "error" {
		r = t.runOf(l, tag, e)
	}
	masked := t.maskEvent(cmp.Or(r, t.byJID[tag.JID]), e.Data) // another master may repeat the job's secrets
	if r == nil {
		t.emitSalt(l, e, masked, nil, nil)
		if sender != "" && e.Tag == "salt/minion/"+sender+"/start" {
			t.restarted(l, sender, e.Received)
		}
		t.Observer.Observe(l.name, e, masked)
		return
	}
	u := t.unitOf(r, l, tag)
	if r.local() && !r.Staged && (tag.Kind == "new" || tag.Kind == "minions") {
		t.hearMinions(r, r.publishOf(l, tag.JID), e)
	}
	isReturn := tag.Kind == "ret" && u != nil
	if !isReturn {
		t.emitSalt(l, e, masked, r, u)
	}
	switch {
	case isReturn:
		t.hearReturn(u, e, masked)
	case tag.Kind == "new" && !r.local() && u != nil:
		t.seenRunning(u, 0, e.Received)
	case u == nil || u.Status.Ended() || !r.local():
	case tag.Kind == "start":
		t.seenRunning(u, 0, e.Received)
	case tag.Kind == "prog":
		number, _ := strconv.Atoi(e.Tag[strings.LastIndexByte(e.Tag, '/')+1:])
		t.hearProgress(u, number, e)
	}
	t.hearSignal(r, tag, e)
	t.Observer.Observe(l.name, e, masked)
}

// sender returns the minion that an event comes from, if any, and whether the event
// may be taken for what its tag says. A minion can fire any tag, but the master
// then sets cmd and the true id.
func (l *link) sender(tag salt.Tag, e salt.Event) (minion string, genuine bool) {
	cmd, id := e.Data.Str("cmd"), e.Data.Str("id")
	switch {
	case tag.Family == "job" && tag.Kind == "ret":
		// A return that a syndic passes on has no cmd of its own.
		genuine = id == tag.Minion && (cmd == cmdReturn || cmd != cmdMinionEvent && l.Config().OrderMasters)
	case tag.Minion != "":
		genuine = id == tag.Minion && cmd == cmdMinionEvent
	default:
		genuine = cmd != cmdMinionEvent
	}
	if cmd == cmdMinionEvent || tag.Minion != "" && genuine {
		minion = id
	}
	return minion, genuine
}

// unitOf returns the unit that an event is about, or nil. A minion that the master
// did not list is added: with stale cached grains it runs the job all the same.
func (t *tracker) unitOf(r *run, l *link, tag salt.Tag) *unit {
	if !r.local() {
		return r.units[""]
	}
	u := r.units[tag.Minion]
	p := r.publishOf(l, tag.JID)
	if p == nil || u != nil && u.plan != p { // each minion goes by its own publish
		return nil
	}
	if u == nil && !r.Staged && tag.Minion != "" && (tag.Kind == "ret" || !r.Job.Ended) {
		u = t.addUnit(r, p, tag.Minion)
		u.extra = true
		r.Extras++
		if r.Job.Error != nil && r.Job.Error.Code == diagnose.NoMinionsMatched {
			r.Job.Error = nil
		}
	}
	return u
}

// hearMinions takes the minions that a syndic, or a second publish of the jid, adds.
func (t *tracker) hearMinions(r *run, p *publish, e salt.Event) {
	for _, id := range e.Data.Strings("minions") {
		if u := r.units[id]; u != nil && u.plan == p && u.unclaimed && !u.returned {
			u.unclaimed, u.held = false, false
		}
	}
	for _, id := range e.Data.Strings("minions") {
		if p != nil && r.units[id] == nil && !r.Job.Ended {
			t.start(r, p, salt.Published{Minions: e.Data.Strings("minions")}, e.Received)
			return
		}
	}
}

func (t *tracker) hearReturn(u *unit, e salt.Event, masked value.Map) {
	r := u.run
	// The result is most of the event, so it is encoded once for the streams and the store.
	encoded, shown := value.Encoded(t.json(masked.Get("return"))), masked
	if masked.Has("return") {
		shown = masked.With("return", encoded)
	}
	t.emitSalt(u.plan.link, e, shown, r, u)
	if r.Job.Client == ClientWheel && (r.submitting != nil || r.dispatching) {
		return // the reply has the whole result, which the event may lack
	}
	t.callers.answer(u, e.Data)
	result := masked.Get("return")
	if r.Job.Sensitive {
		result, encoded = t.maskResult(r, maskerFor(r, e.Data), e.Data.Get("return")), nil
	}
	if !r.local() {
		t.accept(u, masterReturn(result, e.Data.Get("success") != false), e.Received)
		return
	}
	ret := diagnose.Return{Value: result, Nested: e.Data.Str("out") == "nested"}
	ret.Retcode, ret.Retcodes = salt.ReadRetcode(e.Data)
	ret.Success = ret.Retcode == 0 && e.Data.Get("success") != false
	t.joinCall(u, e.Data)
	t.acceptEncoded(u, ret, encoded, e.Received)
}

func masterReturn(result any, success bool) diagnose.Return {
	if success {
		return diagnose.Return{Value: result, Success: true}
	}
	return diagnose.Return{Value: result, Retcode: 1}
}

// alive notes a sign of life from a minion, whatever it was about.
func (t *tracker) alive(l *link, minion string, at time.Time) {
	t.sightings.see(minion, l.name, at)
	for u := range t.openOn(l, minion) {
		if u.facts.Unanswered > 0 && u.facts.Started.IsZero() {
			u.plan.LastHeard = at
		}
		u.facts.Unanswered, u.facts.SilentSince = 0, time.Time{}
	}
}

// seenRunning notes that the job was there at the given time, which outdates all doubt from before.
func (t *tracker) seenRunning(u *unit, pid int, at time.Time) {
	f := &u.facts
	if f.Started.IsZero() {
		f.Started = at
	}
	if pid != 0 && pid != f.PID {
		if f.PID = pid; !u.reports.heard() {
			f.Activity = nil // of another process
		}
	}
	if at.After(f.LastRunning) {
		f.LastRunning = at
	}
	f.Behind, f.Refusal, f.AbsentSince, f.LastAbsent = "", "", time.Time{}, time.Time{}
	u.watch.examinations = 0
	if at.After(f.Restarted) {
		f.Restarted = time.Time{}
	}
	if at.After(f.Blind) {
		f.Blind = time.Time{}
	}
	if f.Signal != nil && at.Sub(f.Signal.At) > signalPatience {
		f.Signal = nil
	}
	t.judge(u, time.Now())
}

// restarted notes a minion's start event. It also comes when a minion finds its master
// again, and a job can outlive its minion, so a probe has to settle it.
func (t *tracker) restarted(l *link, minion string, at time.Time) {
	t.logFiles.Remove(minion)
	for u := range t.openOn(l, minion) {
		if u.sent() {
			u.facts.Restarted, u.watch.askNow = at, true
		}
	}
}
