package audit

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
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
	sources          *simplelru.LRU[string, *rate.Limiter]
	users, strangers *rate.Limiter
	suppressed       int
	last             Entry
}

func newFloodGate() *floodGate {
	sources, _ := simplelru.NewLRU[string, *rate.Limiter](rememberedSources, nil) // fails only for a size below 1
	return &floodGate{sources: sources, users: rate.NewLimiter(totalRate, totalBurst), strangers: rate.NewLimiter(totalRate, totalBurst)}
}

func (g *floodGate) admit(e Entry) bool {
	// Without a credential, the user is only whom a failed login named.
	source, total := e.Address, g.strangers
	if e.Credential != "" {
		source, total = e.User, g.users
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	own, found := g.sources.Get(source)
	if !found {
		own = rate.NewLimiter(sourceRate, sourceBurst)
		g.sources.Add(source, own)
	}
	if own.Allow() && total.Allow() {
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
