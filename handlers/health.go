package handlers

import (
	"cmp"
	"net/http"
	"time"
)

func (a *API) live(c *call) error {
	return c.json(http.StatusOK, struct {
		Status  string `json:"status"`
		Version string `json:"version"`
	}{"ok", a.options.Version})
}

type readiness struct {
	Ready         bool       `json:"ready"`
	BusHeard      bool       `json:"bus_heard"`
	MasterAnswers bool       `json:"master_answers"`
	LastEvent     *time.Time `json:"last_event"`
	Problem       string     `json:"problem,omitempty"`
}

func (a *API) ready(c *call) error {
	health := a.options.Health()
	state := readiness{BusHeard: health.BusConnected, MasterAnswers: health.MasterAnswers}
	if !health.LastEvent.IsZero() {
		state.LastEvent = new(health.LastEvent.UTC())
	}
	switch {
	case a.draining.Err() != nil:
		state.Problem = "the gateway is shutting down"
	case !health.BusConnected:
		state.Problem = cmp.Or(health.Problem, "the master's event bus is not heard")
	case !health.MasterAnswers:
		state.Problem = cmp.Or(health.Problem, "the master does not answer requests")
	default:
		state.Ready = true
		return c.json(http.StatusOK, state)
	}
	c.Header().Set("Retry-After", "1")
	return c.json(http.StatusServiceUnavailable, state)
}
