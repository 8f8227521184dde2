package jobcache

import (
	"bytes"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/salt"
	"saltgate/jobs/track/open"
)

// A return reaches the bus a moment before the job cache. So a claim is looked for several times,
// and each pause is twice as long as the last.
const (
	firstClaimPause = 10 * time.Millisecond
	maxClaimLooks   = 9
)

// CanConfirm reports whether the master itself writes each of the publish's returns where Saltgate can read it.
func CanConfirm(p *open.Publish) bool {
	verbatim := p.Owner.Request.Verbatim
	skipsCache := verbatim != nil && verbatim.Options.Has("nocache")
	return p.HasJobCache() && !p.Conn.Config().JobCacheElsewhere() && !skipsCache
}

// Confirm holds a return back until the job cache has it too. Where the two differ, the cache's counts.
func (r *Reader) Confirm(m *open.Minion, claim *open.Claim) {
	m.Cache.Claim, m.Cache.Wanted = claim, true
	if !m.Publish.ReadingCache {
		r.ReadWanted(m.Job)
	}
}

// claimPause is how long to wait before a read for these minions.
func claimPause(minions []*open.Minion) time.Duration {
	looks := maxClaimLooks
	for _, m := range minions {
		if m.Cache.Claim == nil || m.Cache.Claim.Looks == maxClaimLooks {
			return 0
		}
		looks = min(looks, m.Cache.Claim.Looks)
	}
	return firstClaimPause << looks
}

// settleClaim takes what a read has found for a minion.
func settleClaim(m *open.Minion, cached salt.Return, found bool) {
	claim := m.Cache.Claim
	if claim == nil {
		return
	}
	// A cache that cannot be written or read must not cost the minion its result.
	cacheIsNoHelp := m.Publish.CacheFailed || claim.HasSecret && !m.Facts.AbsentSince.IsZero() && claim.Looks == maxClaimLooks
	switch {
	case found:
		m.Cache.Claim = nil
		if cached.Retcode == claim.Retcode && bytes.Equal(value.JSON(cached.Value), value.JSON(claim.Value)) {
			claim.Accept()
		}
	case cacheIsNoHelp:
		m.Cache.Claim = nil
		claim.Accept()
	case claim.Looks < maxClaimLooks:
		claim.Looks++
		m.Cache.Wanted = true
	}
}
