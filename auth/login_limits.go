package auth

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"saltgate/internal/base/ratelimit"
	"saltgate/internal/base/retry"
	"saltgate/internal/base/waitqueue"
)

const (
	defaultLoginsPerMinute = 60
	failuresPerMinute      = 10 // for one user name
	rememberedLimits       = 20_000

	// A wrong password holds one of the master's few workers for a second, and jobs queue
	// behind it. So only some logins go to the master at once, and the others wait briefly.
	concurrentLogins = 2
	queuedLogins     = 100
	longestQueueing  = 20 * time.Second
	// Past a burst, failed logins get only this share of one worker's time.
	failureShare   = 0.15
	failureBurst   = 5 * time.Second
	longestFailure = 2 * time.Second // what takes longer is the backend's trouble
)

// loginLimits slows the guessing of passwords, by address and by user name, and keeps a flood
// of wrong ones from the master.
//
// All strangers share one budget of failures for a name, and it refills within seconds. An
// address from which that user has logged in has a budget of its own, which no stranger can
// spend, and does not queue with strangers.
type loginLimits struct {
	perMinute   int
	slots       *waitqueue.Queue
	loginQueue  *waitqueue.Queue // that strangers pass one at a time
	failureTime *rate.Limiter    // the master's time that failures may take, in milliseconds

	addresses *ratelimit.PerKey // all logins, by address
	guessers  *ratelimit.PerKey // strangers' failures, by address
	strangers *ratelimit.PerKey // strangers' failures, by name
	known     *ratelimit.PerKey // the other failures, by address and name
}

func newLoginLimits(perMinute int) *loginLimits {
	if perMinute == 0 {
		perMinute = defaultLoginsPerMinute
	}
	return &loginLimits{
		perMinute:   perMinute,
		slots:       waitqueue.New(concurrentLogins, queuedLogins, longestQueueing),
		loginQueue:  waitqueue.New(1, queuedLogins, longestQueueing),
		failureTime: rate.NewLimiter(failureShare*1000, int(failureBurst.Milliseconds())),
		addresses:   ratelimit.New(rememberedLimits, ratelimit.PerMinute(perMinute), perMinute),
		guessers:    ratelimit.New(rememberedLimits, ratelimit.PerMinute(max(perMinute/10, 1)), max(perMinute/3, failuresPerMinute)),
		strangers:   ratelimit.New(rememberedLimits, ratelimit.PerMinute(failuresPerMinute), failuresPerMinute),
		known:       ratelimit.New(rememberedLimits, ratelimit.PerMinute(failuresPerMinute), failuresPerMinute),
	}
}

// attempt is a login that may go to the master. Its holder must call done.
type attempt struct {
	limits        *loginLimits
	name, address string
	// budgets are those that a failure counts against.
	budgets []*rate.Limiter
	began   time.Time
	inQueue bool
}

func (l *loginLimits) begin(ctx context.Context, login Login) (*attempt, error) {
	if !login.Routine { // whose failures count all the same
		if err := l.allowAddress(login.Address); err != nil {
			return nil, err
		}
	}
	// Many backends ignore case and outer spaces, which must not buy more guesses.
	name := login.Eauth + ":" + strings.ToLower(strings.TrimSpace(login.Username))
	a := &attempt{limits: l, name: name, address: network(login.Address)}
	stranger := a.findBudgets()
	err := a.check()
	if err == nil && stranger {
		err = a.waitInQueue(ctx)
	}
	if err == nil {
		err = queueError(l.slots.Enter(ctx))
	}
	// While failures are rare, the next stranger need not wait for this one's outcome.
	if err != nil || l.failureTime.Tokens() > float64(l.failureTime.Burst())/2 {
		a.leaveQueue()
	}
	if err != nil {
		return nil, err
	}
	// Again, so that guesses sent all at once see the failures of those ahead of them.
	if err := a.check(); err != nil {
		a.done()
		return nil, err
	}
	a.began = time.Now()
	return a, nil
}

func (a *attempt) findBudgets() (stranger bool) {
	l := a.limits
	if own, known := l.known.Lookup(a.pair()); known {
		a.budgets = []*rate.Limiter{own}
		return false
	}
	a.budgets = []*rate.Limiter{l.strangers.For(a.name)}
	if l.perMinute > 0 { // so that one address cannot use up the failures of all
		a.budgets = append(a.budgets, l.guessers.For(a.address))
	}
	return true
}

func (a *attempt) check() error {
	for _, budget := range a.budgets {
		if budget.Tokens() < 1 {
			return rateLimitError(budget)
		}
	}
	return nil
}

// waitInQueue holds a stranger back until earlier failures are within their share of the master's time.
func (a *attempt) waitInQueue(ctx context.Context) error {
	l := a.limits
	if err := l.loginQueue.Enter(ctx); err != nil {
		return queueError(err)
	}
	a.inQueue = true
	if err := a.check(); err != nil || l.failureTime.Tokens() > 0 {
		return err
	}
	rest := time.Duration(-l.failureTime.Tokens() / float64(l.failureTime.Limit()) * float64(time.Second))
	if rest > longestQueueing {
		return rateLimitError(l.failureTime)
	}
	if !retry.Sleep(ctx, rest) {
		return queueError(ctx.Err())
	}
	return nil
}

func (a *attempt) leaveQueue() {
	if a.inQueue {
		a.inQueue = false
		a.limits.loginQueue.Leave()
	}
}

func queueError(err error) error {
	if errors.Is(err, waitqueue.ErrBusy) {
		return &RateLimitError{RetryAfter: 5 * time.Second}
	} else if err != nil {
		return fmt.Errorf("wait to log in: %w", err)
	}
	return nil
}

func (l *loginLimits) allowAddress(address string) error {
	if l.perMinute > 0 {
		if limiter := l.addresses.For(network(address)); !limiter.Allow() {
			return rateLimitError(limiter)
		}
	}
	return nil
}

func (a *attempt) done() {
	a.limits.slots.Leave()
	a.leaveQueue()
}

func (a *attempt) failed() {
	for _, budget := range a.budgets {
		budget.Reserve()
	}
	a.limits.failureTime.ReserveN(time.Now(), int(min(time.Since(a.began), longestFailure).Milliseconds()))
}

func (a *attempt) succeeded() {
	a.limits.known.For(a.pair())
}

func (a *attempt) pair() string { return a.address + " " + a.name }

// rateLimitError rounds the wait up to whole seconds, which is what Retry-After takes.
func rateLimitError(limiter *rate.Limiter) error {
	wait := time.Duration((1 - limiter.Tokens()) / float64(limiter.Limit()) * float64(time.Second))
	return &RateLimitError{RetryAfter: max(time.Second, (wait + time.Second - 1).Truncate(time.Second))}
}

// network names the client behind an address. One IPv6 client has a whole /64.
func network(address string) string {
	ip, err := netip.ParseAddr(address)
	if withPort, portErr := netip.ParseAddrPort(address); portErr == nil {
		ip, err = withPort.Addr(), nil
	}
	if err != nil {
		return address[:min(len(address), longestName)]
	}
	ip = ip.Unmap()
	if ip.Is4() {
		return ip.String()
	}
	return netip.PrefixFrom(ip, 64).Masked().String()
}
