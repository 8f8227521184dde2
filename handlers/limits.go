package handlers

import (
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"saltgate/handlers/problem"
	"saltgate/internal/config"
	"saltgate/jobs"
)

// ratedUsers bounds the users whose rate is remembered. One who drops out starts afresh.
const ratedUsers = 16384

// limits counts each user's requests and streams, over all of their sessions.
type limits struct {
	settings config.Limits
	rates    *lru.Cache[string, *rate.Limiter]

	mu      sync.Mutex // guards the rest
	streams map[string]int
	total   int
}

func newLimits(settings config.Limits) *limits {
	rates, _ := lru.New[string, *rate.Limiter](ratedUsers) // fails only for a size below 1
	return &limits{settings: settings, rates: rates, streams: map[string]int{}}
}

func (l *limits) allowRequest(user string) error {
	perSecond := l.settings.RequestsPerSecond
	limiter, ok := l.rates.Get(user)
	if !ok {
		limiter = rate.NewLimiter(rate.Limit(perSecond), perSecond)
		if earlier, found, _ := l.rates.PeekOrAdd(user, limiter); found {
			limiter = earlier
		}
	}
	if !limiter.Allow() {
		return problem.Newf(problem.RateLimited, "A user can make %d requests a second (the setting limits.requests_per_second).", perSecond)
	}
	return nil
}

func (l *limits) openStream(user string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if limit := l.settings.StreamsPerUser; l.streams[user] >= limit {
		return problem.Newf(problem.TooManyStreams, "A user can have %d streams and waits open (the setting limits.streams_per_user).", limit).After(retryLater)
	}
	if limit := l.settings.Streams; l.total >= limit {
		return problem.Newf(problem.TooManyStreams, "The gateway has %d streams and waits open (the setting limits.streams).", limit).After(retryLater)
	}
	l.streams[user]++
	l.total++
	return nil
}

func (l *limits) closeStream(user string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.total--
	if l.streams[user]--; l.streams[user] == 0 {
		delete(l.streams, user)
	}
}

// hold counts a request that stays open as a stream of a kind, until release is called.
func (a *API) hold(c *call, kind string) (release func(), err error) {
	if a.draining.Err() != nil {
		return nil, jobs.ErrStopped
	}
	user := c.user.ID()
	if err := a.limits.openStream(user); err != nil {
		return nil, err
	}
	c.held = true
	open := a.metrics.streams.WithLabelValues(kind)
	open.Inc()
	return func() {
		a.limits.closeStream(user)
		open.Dec()
	}, nil
}
