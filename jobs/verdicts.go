package jobs

import (
	"cmp"
	"slices"
	"time"

	"saltgate/events"
	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
)

// judge asks for an open unit's verdict, and acts on it.
func (t *tracker) judge(u *unit, now time.Time) {
	if u.Status.Ended() || u.held || !u.sent() {
		return
	}
	r := u.run
	v := t.verdict(u, now)
	if v.Status.Ended() && !u.returned && u.facts.Key == "" {
		// The return may have passed unheard. Nothing else is said until the cache has been asked.
		if !u.plan.NoCache && u.jid() != "" && now.Sub(u.cacheChecked) > cacheFreshness {
			u.wantsCache = true
			return
		}
		if t.killsAtDeadline(u, v) {
			t.beginStop(u, diagnose.Stop{Cause: v.Error}, r.Job.User, now)
			return
		}
	}
	if v.Status.Ended() {
		t.end(u, v, now)
		return
	}
	if v.Status == diagnose.Running && u.Status == diagnose.Pending {
		u.Status, u.StartedAt = v.Status, moment(u.facts.Started)
		t.save(u)
		t.emitMinion(u, events.TypeMinionStarted, u.Minion, u.public())
	}
	if u.facts.Stop == nil { // a stall has not cleared just because the job is being ended
		t.warn(u, v.Warnings)
	}
}

func (t *tracker) verdict(u *unit, now time.Time) diagnose.Verdict {
	plan := &u.plan.Job
	plan.CutOff, plan.NoCache = u.plan.link.cutOff, !u.plan.link.HasJobCache()
	return diagnose.Judge(plan, &u.facts, now)
}

func (t *tracker) killsAtDeadline(u *unit, v diagnose.Verdict) bool {
	overdue := v.Error != nil && (v.Error.Code == diagnose.Timeout || v.Error.Code == diagnose.Hung)
	return overdue && u.facts.Stop == nil && u.run.Job.Request.OnTimeout == OnTimeoutKill
}

// warn brings an open unit's warnings up to date. Streams hear when one comes or
// goes, not each time that its figures grow.
func (t *tracker) warn(u *unit, warnings []*diagnose.Finding) {
	find := func(list []*diagnose.Finding, w *diagnose.Finding) int {
		return slices.IndexFunc(list, func(other *diagnose.Finding) bool { return other.Code == w.Code })
	}
	changed := false
	for _, old := range u.Warnings {
		if find(warnings, old) < 0 {
			changed = true
			t.emitWarning(u, old, true)
		}
	}
	for _, w := range warnings {
		i := find(u.Warnings, w)
		if i < 0 || u.Warnings[i].Certainty != w.Certainty {
			t.emitWarning(u, w, false)
		}
		changed = changed || i < 0 || u.Warnings[i].Message != w.Message
	}
	if changed {
		u.Warnings = warnings
		t.save(u)
	}
}

// end gives a unit its verdict, or replaces the one that it had.
func (t *tracker) end(u *unit, v diagnose.Verdict, now time.Time) {
	late := u.Status.Ended()
	if late {
		earlier := string(u.Status)
		if u.Error != nil {
			earlier = string(u.Error.Code)
		}
		v.Warnings = append(v.Warnings, diagnose.NewFinding(diagnose.LateReturn, diagnose.Confirmed, diagnose.Yes,
			"The result came after the verdict "+earlier+", and replaced it.", "replaced", earlier))
	}
	u.Status, u.Changed, u.EndedAt = v.Status, v.Changed, moment(cmp.Or(u.cachedAt, now))
	u.Error, u.Warnings, u.Termination, u.MayBeRunning = v.Error, v.Warnings, v.Termination, v.MayBeRunning
	if u.Progress != nil && u.Progress.Running != "" {
		u.Progress = &Progress{Done: u.Progress.Done, Total: u.Progress.Total, Last: u.Progress.Last}
	}
	if u.returned {
		u.facts.Return = &diagnose.Return{} // the result itself belongs to the store now
		u.stopper = nil
	}
	t.close(u)
	if late || u.run.Job.Ended {
		t.restate(u)
		return
	}
	t.save(u)
	var public any
	if u.run.Job.Sensitive {
		public = u.public()
	}
	t.emitMinion(u, events.TypeMinionEnded, u.withResult(), public)
}

// withResult is the unit as its job's owner sees it in an event.
func (u *unit) withResult() Minion {
	m := u.Minion
	if m.ResultOmitted = m.ResultBytes > 0 && (u.result == nil || m.ResultBytes > inlineResultBytes); !m.ResultOmitted {
		m.Result = u.result
	}
	if u.run.withholdsResults() {
		m.Result, m.ResultOmitted = nil, m.ResultBytes > 0
	}
	return m.complete()
}

// public is the unit with nothing that comes from the arguments or the result.
func (u *unit) public() Minion {
	m := u.Minion
	if !u.run.Job.Sensitive {
		return m
	}
	m.Error, m.ResultOmitted, m.Progress = m.Error.Generic(), m.ResultBytes > 0, m.Progress.public()
	m.Warnings = make([]*diagnose.Finding, len(u.Warnings))
	for i, w := range u.Warnings {
		m.Warnings[i] = w.Generic()
	}
	m.Termination = m.Termination.WithoutProcesses()
	return m
}

func (p *Progress) public() *Progress {
	if p == nil {
		return nil
	}
	return &Progress{Done: p.Done, Total: p.Total}
}

// withholdsResults reports a sensitive job that has no owner to read its results.
func (r *run) withholdsResults() bool { return r.Job.Sensitive && r.Owner == "" }

// complete fills the lists that the API never gives as null.
func (m Minion) complete() Minion {
	if m.Warnings == nil {
		m.Warnings = []*diagnose.Finding{}
	}
	return m
}

// accept records a return, which must be masked already. The first one stands.
func (t *tracker) accept(u *unit, ret diagnose.Return, now time.Time) {
	t.acceptEncoded(u, ret, nil, now)
}

// acceptEncoded takes the JSON of the return's value, if that is at hand.
func (t *tracker) acceptEncoded(u *unit, ret diagnose.Return, encoded value.Encoded, now time.Time) {
	if u.returned {
		return
	}
	r := u.run
	if encoded == nil || u.reports != nil { // the companion may have sent more than Salt did
		ret.Value = t.untrim(u, ret.Value)
		encoded = t.json(ret.Value)
	}
	u.returned, u.held, u.facts.Key, u.facts.Return = true, false, "", &ret
	u.result, u.Retcode, u.ResultBytes = encoded, new(ret.Retcode), len(encoded)
	u.plan.LastHeard = now
	t.finalProgress(u, ret.Value)
	t.readPlaceholders(u, ret.Value)
	t.finishSteps(u, ret.Value)
	if r.SyncsCompanion && ret.Retcode == 0 && !u.Status.Ended() && !r.Job.Ended {
		u.held = true // until the minion has said which version it now has
	}
	if u.stopper != nil && u.facts.Stop.Signalled && u.hasCompanion(t) && !u.Status.Ended() {
		u.held = true // until the companion has said whether it cut the job short
	}
	if !u.Status.Ended() {
		t.judge(u, now)
		return
	}
	v := t.verdict(u, now)
	if !v.Status.Ended() { // the effect of a signal that is still being followed up
		u.facts.Return = &diagnose.Return{}
		t.save(u)
		return
	}
	t.end(u, v, now)
}
