package jobs

import (
	"time"

	"saltgate/events"
)

// lateWindow is how long an ended job's missing returns are looked for after a gap. It is
// as long as Salt keeps them by default.
const lateWindow = 24 * time.Hour

func (t *tracker) connected(l *link) {
	if l.cutOff = (time.Time{}); l.lost {
		t.admitGap(l, events.GapBusLost, "The master's bus is heard again. What it carried meanwhile is lost; returns are collected from the job cache.")
	}
	if l.lost, l.heardSince = false, time.Now(); l.lastHeard.IsZero() {
		l.lastHeard = l.heardSince
	}
	t.Observer.Link(l.name, true)
	t.catchUp(l)
}

// suspended stops the verdicts that rest on silence. It loses no event.
func (t *tracker) suspended(l *link) {
	if l.heard() {
		l.cutOff = time.Now()
	}
	l.outages++
	t.Observer.Link(l.name, false)
}

func (t *tracker) disconnected(l *link, reason string) {
	t.suspended(l)
	l.lost = true
	l.beginGap()
	t.admitGap(l, events.GapBusLost, "Saltgate no longer hears the master's bus: "+reason+".")
}

// missed admits a loss of events while the bus stays connected.
func (t *tracker) missed(l *link, reason, message string) {
	t.admitGap(l, reason, message)
	t.Observer.Missed(l.name)
	l.beginGap()
	t.catchUp(l)
}

func (t *tracker) admitGap(l *link, reason, message string) {
	gap := events.Gap(reason, message)
	gap.Master = l.name
	t.outbox = append(t.outbox, gap)
}

// catchUp looks for the returns and the jobs that a gap may have swallowed.
func (t *tracker) catchUp(l *link) {
	now := time.Now()
	var ids []string
	if err := t.Store.Read(t.ctx, func(reader Reader) (err error) {
		ids, err = reader.Unsettled(now.Add(-lateWindow))
		return err
	}); err != nil && t.ctx.Err() == nil {
		t.Log.Error("cannot list the jobs that lack returns", "error", err)
	}
	for _, id := range ids {
		t.load(id)
	}
	for _, r := range t.runs {
		t.blind(r, l, now)
	}
	t.collectMissed(l)
}

func (t *tracker) blind(r *run, l *link, now time.Time) {
	for _, u := range r.order {
		if u.awaited() && u.plan.link == l {
			u.wantsCache, u.watch.askNow = true, true
			u.facts.Blind, u.facts.Unanswered, u.facts.SilentSince = now, 0, time.Time{}
		}
	}
	t.consultCache(r)
}
