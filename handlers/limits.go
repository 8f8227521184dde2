package handlers

import (
	"sync"

	"golang.org/x/time/rate"

	"saltgate/handlers/problem"
	"saltgate/internal/base/ratelimit"
	"saltgate/internal/config"
	"saltgate/jobs"
)

// ratedUsers bounds the users whose rate is remembered. One who drops out starts afresh.
const ratedUsers = 16384

// limits counts each user's requests and streams, over all of their sessions.
type limits struct {
	settings config.Limits
	rates    *ratelimit.PerKey

	requests, streams occupancy
}

func newLimits(settings config.Limits) *limits {
	rates := ratelimit.New(ratedUsers, rate.Limit(settings.RequestsPerSecond), settings.RequestsPerSecond)
	return &limits{settings: settings, rates: rates}
}

// occupancy counts what users have open.
type occupancy struct {
	mu     sync.Mutex // guards the rest
	byUser map[string]int
	total  int
}

type admission int

const (
	hasRoom admission = iota
	userIsFull
	allAreFull
)

// add counts one more, if there is room.
func (o *occupancy) add(user string, perUser, inAll int) admission {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.byUser[user] >= perUser:
		return userIsFull
	case o.total >= inAll:
		return allAreFull
	case o.byUser == nil:
		o.byUser = map[string]int{}
	}
	o.byUser[user]++
	o.total++
	return hasRoom
}

func (o *occupancy) remove(user string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.total--
	if o.byUser[user]--; o.byUser[user] == 0 {
		delete(o.byUser, user)
	}
}

func (l *limits) allowRequest(user string) error {
	perSecond := l.settings.RequestsPerSecond
	if !l.rates.Allow(user) {
		return problem.Newf(problem.RateLimited, "A user can make %d requests a second (the setting limits.requests_per_second).", perSecond)
	}
	return nil
}

func (l *limits) openStream(user string) error {
	switch perUser, inAll := l.settings.StreamsPerUser, l.settings.Streams; l.streams.add(user, perUser, inAll) {
	case userIsFull:
		return problem.Newf(problem.TooManyStreams, "A user can have %d streams and waits open (the setting limits.streams_per_user).", perUser).After(retryLater)
	case allAreFull:
		return problem.Newf(problem.TooManyStreams, "The gateway has %d streams and waits open (the setting limits.streams).", inAll).After(retryLater)
	}
	return nil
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
	a.leave(c)
	c.held = true
	open := a.metrics.streams.WithLabelValues(kind)
	open.Inc()
	return func() {
		a.limits.streams.remove(user)
		open.Dec()
	}, nil
}
