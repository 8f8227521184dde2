package jobs

import (
	"time"

	"saltgate/events"
)

// lateWindow is how long an ended job's missing returns are looked for after a gap. It is
// as long as Salt keeps them by default.
const lateWindow = 24 * time.Hour

func (t *tracker) connected() {
	t.cutOff = time.Time{}
	if t.heardOnce {
		t.outbox = append(t.outbox, events.Gap(events.GapBusLost, "The master's bus is heard again. What it carried meanwhile is lost; returns are collected from the job cache."))
	}
	t.heardOnce = true
	t.Observer.Link(true)
	t.catchUp()
}

func (t *tracker) disconnected(reason string) {
	t.cutOff = time.Now()
	t.outages++
	t.Observer.Link(false)
	t.outbox = append(t.outbox, events.Gap(events.GapBusLost, "Saltgate no longer hears the master's bus: "+reason+"."))
}

// missed admits a loss of events while the bus stays connected.
func (t *tracker) missed(reason, message string) {
	t.outbox = append(t.outbox, events.Gap(reason, message))
	t.Observer.Missed()
	t.catchUp()
}

// catchUp looks for the returns that a gap may have swallowed.
func (t *tracker) catchUp() {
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
		t.blind(r, now)
	}
}

func (t *tracker) blind(r *run, now time.Time) {
	for _, u := range r.order {
		if u.awaited() {
			u.wantsCache, u.watch.askNow = true, true
			u.facts.Blind, u.facts.Unanswered, u.facts.SilentSince = now, 0, time.Time{}
		}
	}
	t.consultCache(r)
}
