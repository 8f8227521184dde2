package audit

import (
	"cmp"
	"fmt"
	"sync"

	"saltgate/internal/base/ratelimit"

	"golang.org/x/time/rate"
)

const (
	rememberedSources = 10_000

	sourceRate, sourceBurst = 1, 60
	totalRate, totalBurst   = 10, 600
)

// floodGate limits the refusals of each source, and of all together. Strangers have a total
// of their own, so that they cannot hide what users were refused.
type floodGate struct {
	mu               sync.Mutex // guards the rest
	sources          *ratelimit.PerKey
	users, strangers *rate.Limiter
	suppressed       int
	last             Entry
}

func newFloodGate() *floodGate {
	return &floodGate{
		sources:   ratelimit.New(rememberedSources, sourceRate, sourceBurst),
		users:     rate.NewLimiter(totalRate, totalBurst),
		strangers: rate.NewLimiter(totalRate, totalBurst),
	}
}

func (g *floodGate) admit(e Entry) bool {
	// Without a credential, the user is only whom a failed login named.
	source, total := e.Address, g.strangers
	if e.Credential != "" {
		source, total = e.User, g.users
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.sources.Allow(source) && total.Allow() {
		return true
	}
	g.suppressed++
	g.last = e
	return false
}

// tally returns an entry for what was suppressed since the last call, if anything was.
func (g *floodGate) tally() (Entry, bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	count := g.suppressed
	g.suppressed = 0
	return Entry{
		Action: Suppressed, Outcome: Refused, Address: g.last.Address, Code: g.last.Code,
		Detail: fmt.Sprintf("%d refusals were not recorded; the last was of %s", count, cmp.Or(g.last.User, "a stranger")),
	}, count > 0
}
