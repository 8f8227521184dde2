package bus

import (
	"context"
	"errors"
	"time"

	"saltgate/events"
	"saltgate/internal/salt"
	"saltgate/jobs"
)

const (
	// lateWindow is how long an ended job's missing returns are looked for after a gap. It is
	// as long as Salt keeps them by default.
	lateWindow = 24 * time.Hour
	// gapMargin covers a job that the master had stored, and not yet announced, when the gap began.
	gapMargin = 5 * time.Second
)

// gapState follows the times in which a master's events were missed.
type gapState struct {
	lastEvent time.Time
	// since is when a gap began that has yet to be searched for jobs from outside, or zero.
	since     time.Time
	searching bool
	// unended means that streams have been told of a gap, and not yet of its end.
	unended bool
	// silent means that streams have been told of a silence, which may yet turn out to have lost nothing.
	silent bool
	// catchUpFailed means that the store could not list the jobs that lack returns.
	catchUpFailed bool
}

func (g *gapState) begin() {
	if g.since.IsZero() {
		g.since = g.lastEvent
	}
}

// StartAfter takes the time of the last sign of the run before this one. hadGap is false if the
// bus was kept meanwhile, as a cluster does for its next leader.
func (h *Handler) StartAfter(lastSign time.Time, hadGap bool) {
	h.gap.lastEvent = lastSign
	if hadGap {
		h.gap.begin()
	}
}

func (h *Handler) connected() {
	now := time.Now()
	h.conn.SetConnected(now)
	h.gap.silent = false
	if h.gap.unended {
		h.gap.unended = false
		h.Table.Outbox.AddGap(h.conn, events.GapBusLost,
			"The master's bus is connected again. What it carried meanwhile is lost; returns are collected from the job cache.")
	}
	if h.gap.lastEvent.IsZero() {
		h.gap.lastEvent = now
	}
	h.Observer.ConnectionChanged(h.conn.Name(), true)
	h.catchUp()
}

// suspended stops the verdicts that rest on silence. It loses no event.
func (h *Handler) suspended() {
	h.conn.SetDisconnected(time.Now())
	h.Observer.ConnectionChanged(h.conn.Name(), false)
}

// fellSilent admits a loss as soon as it is likely. Only the connector's return can show whether there was one.
func (h *Handler) fellSilent() {
	h.suspended()
	if !h.gap.silent && !h.gap.unended {
		h.gap.silent = true
		h.Table.Outbox.AddGap(h.conn, events.GapBusLost, "The master's connector has fallen silent. Its events are late, or lost if it has died.")
	}
}

func (h *Handler) disconnected(reason string) {
	h.suspended()
	h.gap.unended = true
	h.gap.begin()
	if !h.gap.silent {
		h.Table.Outbox.AddGap(h.conn, events.GapBusLost, "Saltgate is disconnected from the master's bus: "+reason+".")
	}
}

// HandleOverload implements [loop.EventHandler].
func (h *Handler) HandleOverload() {
	h.missed(events.GapOverload, "Events were lost: the bus brought more than Saltgate could take in.")
}

// missed admits a loss of events while the bus stays connected.
func (h *Handler) missed(reason, message string) {
	h.Table.Outbox.AddGap(h.conn, reason, message)
	h.Observer.Missed(h.conn.Name())
	h.gap.begin()
	h.catchUp()
}

// catchUp looks for the returns and the jobs that a gap may have swallowed.
func (h *Handler) catchUp() {
	now := time.Now()
	h.gap.catchUpFailed = h.loadUnsettled(now.Add(-lateWindow)) != nil
	for job := range h.Table.All() {
		h.Cache.AfterGap(job, h.conn, now)
	}
	h.searchGap()
}

func (h *Handler) loadUnsettled(since time.Time) error {
	var ids []string
	err := h.Table.Read(func(reader jobs.Reader) (err error) {
		ids, err = reader.Unsettled(since)
		return err
	})
	for _, id := range ids {
		if _, err := h.Table.Load(id); errors.Is(err, jobs.ErrStorage) {
			return err
		}
	}
	return err
}

// searchGap reads the job cache for the jobs from outside that a gap has hidden. Gaps that
// come during one search share the next.
func (h *Handler) searchGap() {
	if h.gap.since.IsZero() || h.gap.searching || !h.conn.IsConnected() {
		return
	}
	settings, now := h.Table.Settings, time.Now()
	gap := jobs.Gap{Since: h.gap.since.Add(-gapMargin), Until: now, Ignore: settings.IgnoreFunctions}
	if oldest := now.Add(-min(lateWindow, settings.Retention)); gap.Since.Before(oldest) {
		gap.Since = oldest
	}
	h.gap.since = time.Time{}
	if !h.conn.HasJobCache() {
		return
	}
	h.gap.searching = true
	h.Table.Loop.Background(func(ctx context.Context) func() {
		found, err := h.conn.FindMissed(ctx, gap)
		return func() {
			if err != nil && !errors.Is(err, salt.ErrNoJobCache) {
				h.Table.Log.Warn("the history may lack jobs from a time in which the bus was disconnected", "since", gap.Since, "error", err)
			}
			for _, cached := range found {
				h.beginMissed(cached)
			}
			h.gap.searching = false
			h.searchGap()
		}
	})
}

func (h *Handler) beginMissed(cached salt.CachedJob) {
	if known, err := h.Table.LoadByJID(h.conn, cached.JID); known != nil || err != nil || h.Committer.Failing() {
		return
	}
	o := outsideJob{
		client: jobs.ClientLocal, origin: jobs.OriginMaster, load: cached.Call.With("metadata", cached.Metadata),
		published: cached.Published, at: cached.Time, wasMissed: true,
	}
	if cached.ByMinion {
		o.origin, o.minion = jobs.OriginMinion, cached.Minions[0]
	}
	h.Cache.AfterGap(h.begin(o), h.conn, time.Now())
}
