// Package ratelimit gives each user, address or other key a rate limit of its own, in bounded memory.
package ratelimit

import (
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"
)

// PerKey holds a limiter for each key that was used lately. Past its size it forgets the key that
// was used longest ago, which then starts again with a full burst. It is safe for concurrent use.
type PerKey struct {
	limit rate.Limit
	burst int

	mu       sync.Mutex // guards the cache; the limiters in it lock themselves
	limiters *simplelru.LRU[string, *rate.Limiter]
}

// New returns limiters for up to size keys, or for one if size is smaller than that.
func New(size int, limit rate.Limit, burst int) *PerKey {
	limiters, _ := simplelru.NewLRU[string, *rate.Limiter](max(size, 1), nil) // fails only for a size below 1
	return &PerKey{limit: limit, burst: burst, limiters: limiters}
}

// PerMinute returns the limit of so many events a minute.
func PerMinute(events int) rate.Limit { return rate.Limit(events) / 60 }

// Allow reports whether the key may have an event now, and counts it if so.
func (p *PerKey) Allow(key string) bool { return p.For(key).Allow() }

// For returns the key's limiter, which it makes if there is none.
func (p *PerKey) For(key string) *rate.Limiter {
	p.mu.Lock()
	defer p.mu.Unlock()
	limiter, found := p.limiters.Get(key)
	if !found {
		limiter = rate.NewLimiter(p.limit, p.burst)
		p.limiters.Add(key, limiter)
	}
	return limiter
}

// Lookup returns the key's limiter only if it has one.
func (p *PerKey) Lookup(key string) (limiter *rate.Limiter, found bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.limiters.Get(key)
}
