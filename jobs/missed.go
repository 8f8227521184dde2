package jobs

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"saltgate/internal/salt"
)

const (
	// Of the jobs from outside that one gap hid, the newest are taken up, within these bounds.
	missedJobs    = 1000
	missedMinions = 100_000
	// missedSlack covers a job that the master had stored, and not yet announced, when the gap began.
	missedSlack = 5 * time.Second
)

// Gap is a time in which a master's bus was not heard.
type Gap struct {
	Since, Until time.Time
	// Ignore has the globs of functions whose jobs are not wanted.
	Ignore []string
}

// Find lists, oldest first, the jobs from outside Saltgate that began in the gap. each is
// [salt.Master.EachCachedJob].
func (g Gap) Find(ctx context.Context, each func(context.Context, time.Time, func(salt.CachedJob) bool) error) ([]salt.CachedJob, error) {
	var found []salt.CachedJob
	minions := 0
	err := each(ctx, g.Since, func(job salt.CachedJob) bool {
		client, function, _ := busCall(job.Call)
		if client == ClientLocal && function != "" && !job.Metadata.Has(metadataKey) && !job.Time.After(g.Until) && !matchesAny(g.Ignore, function) {
			found, minions = append(found, job), minions+len(job.Minions)
		}
		return len(found) < missedJobs && minions < missedMinions
	})
	slices.SortFunc(found, func(a, b salt.CachedJob) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.JID, b.JID)) })
	return found, err
}

// recallLastHeard takes the newest job for the last sign of the run before this one. An empty
// history has no gap: it begins now.
func (t *tracker) recallLastHeard(reader Reader) error {
	newest, err := reader.Jobs(Query{Limit: 1})
	if len(newest) == 0 {
		return err
	}
	for _, l := range t.links {
		if l.lastHeard = newest[0].Job.CreatedAt; t.Leader == nil { // a cluster keeps the bus for its next leader
			l.beginGap()
		}
	}
	return nil
}

func (l *link) beginGap() {
	if l.gapSince.IsZero() {
		l.gapSince = l.lastHeard
	}
}

// collectMissed reads the job cache for the jobs from outside that a gap has hidden. Gaps that
// come during one search share the next.
func (t *tracker) collectMissed(l *link) {
	if l.gapSince.IsZero() || l.collecting || !l.heard() {
		return
	}
	now := time.Now()
	gap := Gap{Since: l.gapSince.Add(-missedSlack), Until: now, Ignore: t.Settings.IgnoreFunctions}
	if oldest := now.Add(-min(lateWindow, t.Settings.Retention)); gap.Since.Before(oldest) {
		gap.Since = oldest
	}
	if l.gapSince = (time.Time{}); !l.HasJobCache() {
		return
	}
	l.collecting = true
	t.background(func(ctx context.Context) func() {
		found, err := l.FindMissed(ctx, gap)
		return func() {
			if err != nil && !errors.Is(err, salt.ErrNoJobCache) {
				t.Log.Warn("the history may lack jobs from a time in which the bus was not heard", "since", gap.Since, "error", err)
			}
			for _, job := range found {
				t.takeMissed(l, job)
			}
			l.collecting = false
			t.collectMissed(l)
		}
	})
}

func (t *tracker) takeMissed(l *link, job salt.CachedJob) {
	if known, err := t.loadByJID(l, job.JID); known != nil || err != nil || !t.storeFailed.IsZero() {
		return
	}
	s := outsideJob{client: ClientLocal, origin: OriginMaster, call: job.Call, published: job.Published, at: job.Time}
	if job.ByMinion {
		s.origin, s.minion = OriginMinion, job.Minions[0]
	}
	t.blind(t.beginForeign(l, s), l, time.Now())
}
