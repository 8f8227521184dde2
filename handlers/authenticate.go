package handlers

import "saltgate/handlers/problem"

// enter counts a request against its user's rate, and as in flight until [API.leave]. A request
// of several commands calls it for each. Strangers are not counted, so that they cannot take
// the places of users.
func (a *API) enter(c *call) error {
	user := c.user.ID()
	if err := a.limits.allowRequest(user); err != nil || c.admitted != "" {
		return err
	}
	switch limit := a.limits.settings.InFlight; a.limits.requests.add(user, limit/2, limit) {
	case userIsFull:
		return problem.Newf(problem.RateLimited, "A user can have %d requests in flight (half of the setting limits.in_flight).", limit/2)
	case allAreFull:
		return problem.Newf(problem.Overloaded, "The gateway has %d requests in flight (the setting limits.in_flight). Nothing was done.", limit)
	}
	c.admitted = user
	a.metrics.inFlight.Inc()
	return nil
}

// leave is for a request that has ended, or that goes on as a stream or a wait.
func (a *API) leave(c *call) {
	if c.admitted != "" {
		a.limits.requests.remove(c.admitted)
		a.metrics.inFlight.Dec()
		c.admitted = ""
	}
}
