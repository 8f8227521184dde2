package handlers

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"

	"saltgate/handlers/problem"
	"saltgate/internal/base/ratelimit"
	"saltgate/internal/config"
)

// ratedUsers bounds the users whose rate is remembered. One who drops out starts afresh.
const ratedUsers = 16384

// limits counts each user's requests and streams, over all of their sessions.
type limits struct {
	settings config.Limits
	rates    *ratelimit.PerKey
	inFlight prometheus.Gauge

	requests, streams occupancy
}

func newLimits(settings config.Limits, inFlight prometheus.Gauge) *limits {
	rates := ratelimit.New(ratedUsers, rate.Limit(settings.RequestsPerSecond), settings.RequestsPerSecond)
	return &limits{settings: settings, rates: rates, inFlight: inFlight}
}

func (l *limits) allowRequest(user string) error {
	if !l.rates.Allow(user) {
		return problem.Newf(problem.RateLimited,
			"A user can make %d requests a second (the setting limits.requests_per_second).", l.settings.RequestsPerSecond)
	}
	return nil
}

// enter counts a request against its user's rate, and as in flight until leave is called. A request
// of several commands calls it for each. Strangers are not counted, so that they cannot take
// the places of users.
func (l *limits) enter(c *call) error {
	user := c.user.ID()
	if err := l.allowRequest(user); err != nil || c.inFlightFor != "" {
		return err
	}
	perUser, inAll := l.settings.InFlight/2, l.settings.InFlight
	room := l.requests.add(user, perUser, inAll)
	switch room {
	case userIsFull:
		return problem.Newf(problem.RateLimited,
			"A user can have %d requests in flight (half of the setting limits.in_flight).", perUser)
	case allAreFull:
		return problem.Newf(problem.Overloaded,
			"The gateway has %d requests in flight (the setting limits.in_flight). Nothing was done.", inAll)
	}
	c.inFlightFor = user
	l.inFlight.Inc()
	return nil
}

// leave is for a request that has ended, or that goes on as a stream or a wait.
func (l *limits) leave(c *call) {
	if c.inFlightFor != "" {
		l.requests.remove(c.inFlightFor)
		l.inFlight.Dec()
		c.inFlightFor = ""
	}
}

func (l *limits) openStream(user string) error {
	perUser, inAll := l.settings.StreamsPerUser, l.settings.Streams
	room := l.streams.add(user, perUser, inAll)
	switch room {
	case userIsFull:
		return problem.Newf(problem.TooManyStreams,
			"A user can have %d streams and waits open (the setting limits.streams_per_user).", perUser).After(retryLater)
	case allAreFull:
		return problem.Newf(problem.TooManyStreams,
			"The gateway has %d streams and waits open (the setting limits.streams).", inAll).After(retryLater)
	}
	return nil
}

func (l *limits) closeStream(user string) { l.streams.remove(user) }

// occupancy counts what users have open.
type occupancy struct {
	mu     sync.Mutex // guards the rest
	byUser map[string]int
	total  int
}

type room int

const (
	hasRoom room = iota
	userIsFull
	allAreFull
)

// add counts one more, if there is room.
func (o *occupancy) add(user string, perUser, inAll int) room {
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
	o.byUser[user]--
	if o.byUser[user] == 0 {
		delete(o.byUser, user)
	}
}
