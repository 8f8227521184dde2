package jobs

import (
	"cmp"
	"context"
	"slices"
	"time"

	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt"
)

// lookSize bounds the returns that one look in the job cache brings into memory.
const lookSize = 200

// consultCache looks in the master's job cache for the units that want it, one look at a
// time for each publish.
func (t *tracker) consultCache(r *run) {
	var wanting map[*publish][]*unit
	for _, u := range r.order {
		if !u.wantsCache || u.jid() == "" || u.plan.cacheBusy || !u.plan.link.HasJobCache() {
			continue
		}
		// A cache that only a runner can read gives all returns for each look.
		if len(wanting[u.plan]) == lookSize && !u.plan.link.Config().JobCacheElsewhere() {
			continue
		}
		if wanting == nil {
			wanting = map[*publish][]*unit{}
		}
		u.wantsCache, wanting[u.plan] = false, append(wanting[u.plan], u)
	}
	for p, units := range wanting {
		t.lookInCache(r, p, units)
	}
}

func (t *tracker) lookInCache(r *run, p *publish, units []*unit) {
	var minions []string
	for _, u := range units {
		if r.local() {
			minions = append(minions, u.ID)
		}
	}
	p.cacheBusy = true
	r.looks++
	jid, began := p.JID, time.Now()
	t.background(func(context.Context) func() {
		var returns map[string]salt.Return
		var err error
		select {
		case t.cacheTurns <- struct{}{}:
			ctx, cancel := context.WithTimeout(t.ctx, backgroundTime) // from now, however long the turn took
			returns, err = p.link.CachedReturns(ctx, jid, minions)
			cancel()
			<-t.cacheTurns
		case <-t.ctx.Done():
		}
		return func() {
			if err != nil {
				t.Log.Warn("cannot read the master's job cache", "job", r.Job.ID, "jid", jid, "error", err)
			}
			p.cacheBusy, p.CacheFailed = false, err != nil
			if r.looks--; t.runs[r.Job.ID] == r {
				t.takeCached(r, units, returns, began)
				t.consultCache(r)
			}
		}
	})
}

func (t *tracker) takeCached(r *run, units []*unit, returns map[string]salt.Return, began time.Time) {
	now := time.Now()
	for _, u := range units {
		u.cacheChecked, u.wantsCache = now, u.facts.Blind.After(began) // a gap since then needs a look of its own
		ret, ok := returns[u.ID]
		if !r.local() {
			for _, ret = range returns { // under the master's id, whatever that is
				ok = true
			}
		}
		if ok && !u.returned {
			t.callers.answerFromCache(u, ret)
			u.noteCached(ret.Time, now)
			t.accept(u, diagnose.Return{Value: t.maskResult(r, r.masker, ret.Value), Retcode: ret.Retcode, Retcodes: ret.Retcodes, Success: ret.Success}, now)
		}
		t.judge(u, now)
	}
}

// noteCached keeps a return's time between those that are sure, since a file's time is coarse
// and may be from another machine's clock.
func (u *unit) noteCached(at, now time.Time) {
	if !at.IsZero() && at.Before(now) {
		u.cachedAt = slices.MaxFunc([]time.Time{at, u.plan.Published, u.facts.Started}, time.Time.Compare)
	}
}

// endTime is when the job ended. That is earlier than now if its last returns came unheard.
func (r *run) endTime(now time.Time) time.Time {
	if r.Staged || !slices.ContainsFunc(r.order, func(u *unit) bool { return !u.cachedAt.IsZero() }) {
		return now
	}
	var last time.Time
	for _, u := range r.order {
		if u.EndedAt != nil && u.EndedAt.After(last) {
			last = *u.EndedAt
		}
	}
	return cmp.Or(last, now)
}
