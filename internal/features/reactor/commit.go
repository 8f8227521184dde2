package reactor

import (
	"time"

	"saltgate/events"
)

const (
	// storeRetry spaces the tries of a store that fails.
	storeRetry = time.Second
	// maxUnsaved bounds the reactions that wait for such a store. Further events begin none.
	maxUnsaved = 1000
)

// markDirty notes that a record's facts have changed.
func (t *tracker) markDirty(r *Record) {
	t.remember(r)
	if !t.isDirty[r] {
		t.isDirty[r] = true
		t.dirty = append(t.dirty, r)
	}
}

// hasRoom reports whether one more reaction may begin.
func (t *tracker) hasRoom() bool { return t.commitFailedAt.IsZero() || len(t.dirty) < maxUnsaved }

// commitIfDue is commit, unless the store has just failed.
func (t *tracker) commitIfDue(now time.Time) {
	if now.Sub(t.commitFailedAt) >= storeRetry {
		t.commit(now)
	}
}

// commit stores what has changed, and only then tells streams and waiters. After a failure
// the changes stay for the next try.
func (t *tracker) commit(now time.Time) {
	if len(t.dirty) == 0 && !t.gapPending {
		return
	}
	snapshots := make([]Record, len(t.dirty))
	for i, r := range t.dirty {
		wasEnded := r.Ended
		r.judge(now)
		if r.Ended && !wasEnded {
			t.metrics.countEnded(r)
		}
		r.Revision++
		snapshots[i] = r.snapshot()
	}
	if err := t.Store.CommitReactions(t.ctx, snapshots, t.eventsFor(snapshots)); err != nil {
		if t.commitFailedAt.IsZero() {
			t.Log.Error("cannot store reactions; trying again", "error", err)
		}
		t.commitFailedAt = time.Now()
		return
	}
	t.dirty, t.commitFailedAt, t.gapPending = nil, time.Time{}, false
	clear(t.isDirty)
	for i := range snapshots {
		t.waiters.wake(snapshots[i].ID)
	}
}

// eventsFor returns the events that tell of changed records, and of skipped ones.
func (t *tracker) eventsFor(records []Record) []events.Event {
	list := make([]events.Event, len(records))
	for i := range records {
		r := &records[i]
		list[i] = events.Event{
			Type: events.TypeReaction, Tag: r.Tag, Master: r.Master,
			Subject: t.newAudience(r), SubjectBytes: len(r.Event) + 512*(1+len(r.Calls)),
		}
	}
	if t.gapPending {
		const reason = "Reactions were lost: the bus brought more than the gateway could follow or store."
		list = append(list, events.Gap(events.GapOverload, reason))
	}
	return list
}
