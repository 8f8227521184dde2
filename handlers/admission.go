package handlers

// enter counts a request against its user.
func (a *API) enter(c *call) error { return a.limits.allowRequest(c.user.ID()) }
