package auth

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"
)

const (
	defaultLoginsPerMinute = 60
	failuresPerMinute      = 10 // for one user name
	rememberedLimits       = 20_000

	// A wrong password holds one of the master's few workers for a second, and jobs queue
	// behind it. So only some logins go to the master at once, and the others wait briefly.
	concurrentLogins = 2
	longestQueueing  = 20 * time.Second
)

// loginLimits slows the guessing of passwords, by address and by user name.
//
// All strangers share one budget of failures for a name, and it refills within seconds. An
// address from which that user has logged in has a budget of its own, which no stranger can spend.
type loginLimits struct {
	perMinute int
	slots     chan struct{}

	mu        sync.Mutex // guards the caches; the limiters in them lock themselves
	addresses *simplelru.LRU[string, *rate.Limiter]
	strangers *simplelru.LRU[string, *rate.Limiter] // by name
	familiar  *simplelru.LRU[string, *rate.Limiter] // by address and name
}

func newLoginLimits(perMinute int) *loginLimits {
	if perMinute == 0 {
		perMinute = defaultLoginsPerMinute
	}
	return &loginLimits{
		perMinute: perMinute,
		slots:     make(chan struct{}, concurrentLogins),
		addresses: newLRU[*rate.Limiter](rememberedLimits),
		strangers: newLRU[*rate.Limiter](rememberedLimits),
		familiar:  newLRU[*rate.Limiter](rememberedLimits),
	}
}

// attempt is a login that may go to the master. Its holder must call done.
type attempt struct {
	limits        *loginLimits
	name, address string
}

func (l *loginLimits) begin(ctx context.Context, login Login) (attempt, error) {
	// Many backends ignore case and outer spaces, which must not buy more guesses.
	a := attempt{l, login.Eauth + ":" + strings.ToLower(strings.TrimSpace(login.Username)), network(login.Address)}
	if err := l.allowAddress(login.Address); err != nil {
		return attempt{}, err
	}
	timer := time.NewTimer(longestQueueing)
	defer timer.Stop()
	select {
	case l.slots <- struct{}{}:
	case <-timer.C:
		return attempt{}, &RateLimitError{RetryAfter: time.Second}
	case <-ctx.Done():
		return attempt{}, fmt.Errorf("wait to log in: %w", ctx.Err())
	}
	// Only now, so that guesses sent all at once see the failures of those ahead of them.
	if failures := a.failures(); failures.Tokens() < 1 {
		a.done()
		return attempt{}, refusal(failures)
	}
	return a, nil
}

func (l *loginLimits) allowAddress(address string) error {
	if l.perMinute > 0 {
		if limiter := l.limiter(l.addresses, network(address), l.perMinute); !limiter.Allow() {
			return refusal(limiter)
		}
	}
	return nil
}

func (a attempt) done()      { <-a.limits.slots }
func (a attempt) failed()    { a.failures().Reserve() }
func (a attempt) succeeded() { a.limits.limiter(a.limits.familiar, a.pair(), failuresPerMinute) }

func (a attempt) pair() string { return a.address + " " + a.name }

func (a attempt) failures() *rate.Limiter {
	a.limits.mu.Lock()
	own, familiar := a.limits.familiar.Get(a.pair())
	a.limits.mu.Unlock()
	if familiar {
		return own
	}
	return a.limits.limiter(a.limits.strangers, a.name, failuresPerMinute)
}

func (l *loginLimits) limiter(cache *simplelru.LRU[string, *rate.Limiter], key string, perMinute int) *rate.Limiter {
	l.mu.Lock()
	defer l.mu.Unlock()
	limiter, found := cache.Get(key)
	if !found {
		limiter = rate.NewLimiter(rate.Limit(float64(perMinute)/time.Minute.Seconds()), perMinute)
		cache.Add(key, limiter)
	}
	return limiter
}

// refusal rounds the wait up to whole seconds, which is what Retry-After takes.
func refusal(limiter *rate.Limiter) error {
	wait := time.Duration((1 - limiter.Tokens()) / float64(limiter.Limit()) * float64(time.Second))
	return &RateLimitError{RetryAfter: max(time.Second, (wait + time.Second - 1).Truncate(time.Second))}
}

// network names the client behind an address. One IPv6 client commands a whole /64.
func network(address string) string {
	ip, err := netip.ParseAddr(address)
	if withPort, portErr := netip.ParseAddrPort(address); portErr == nil {
		ip, err = withPort.Addr(), nil
	}
	if err != nil {
		return address[:min(len(address), longestName)]
	}
	if ip = ip.Unmap(); ip.Is4() {
		return ip.String()
	}
	return netip.PrefixFrom(ip, 64).Masked().String()
}
