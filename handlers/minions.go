package handlers

import (
	"net/http"

	"saltgate/handlers/request"
	"saltgate/internal/features/fleet"
	"saltgate/jobs"
)

const lastJobs = 10

// checkFleetAccess holds the routes on minions to netapi_enable_clients. They tell
// what a ping or a listing of keys would, so either client opens them.
func (a *API) checkFleetAccess() error {
	if a.jobs.CheckClient(jobs.ClientWheel) == nil {
		return nil
	}
	return a.jobs.CheckClient(jobs.ClientLocal)
}

func (a *API) listMinions(c *call) error {
	q := c.query
	filter := fleet.Filter{ID: q.String("id"), Key: q.Choice("key", fleet.KeyStates()...), Cursor: q.String("cursor"), Limit: q.Limit()}
	if err := q.Err(); err != nil {
		return err
	}
	if err := a.checkFleetAccess(); err != nil {
		return err
	}
	page, err := a.options.Fleet.List(c.ctx(), c.user, filter)
	if err != nil {
		return err
	}
	return sendPage(c, page)
}

func (a *API) getMinion(c *call) error {
	if err := a.checkFleetAccess(); err != nil {
		return err
	}
	minion, err := a.options.Fleet.Get(c.ctx(), c.user, c.param("id"))
	if err != nil {
		return err
	}
	recent, err := a.jobs.List(c.ctx(), c.user, jobs.Filter{Minion: minion.ID, Limit: lastJobs})
	if err != nil {
		return err
	}
	return c.json(http.StatusOK, struct {
		fleet.Minion
		LastJobs []jobs.Job `json:"last_jobs"`
	}{minion, append([]jobs.Job{}, recent.Items...)})
}

func (a *API) previewTarget(c *call) error {
	body, err := a.object(c)
	if err != nil {
		return err
	}
	fields := request.NewFields(body, "target", "target_type", "function", "args", "kwargs", "masters")
	if body.Get("function") == nil && (body.Get("args") != nil || body.Get("kwargs") != nil) {
		fields.Fault("/function", "function is required with args or kwargs.")
	}
	if err := fields.Err(); err != nil {
		return err
	}
	var wanted jobs.Request
	if body.Get("function") != nil {
		wanted, err = jobs.ParseRequest(body)
	} else {
		wanted, err = jobs.ParseTarget(body)
	}
	if err == nil {
		wanted.Masters, err = a.jobs.Chosen(c.user, wanted)
	}
	if err != nil {
		return err
	}
	if err := a.checkFleetAccess(); err != nil {
		return err
	}
	preview, err := a.options.Fleet.Preview(c.ctx(), c.user, wanted)
	if err != nil {
		return err
	}
	if preview.Allowed != nil && a.jobs.CheckClient(jobs.ClientLocal) != nil {
		preview.Allowed = new(false)
	}
	return c.json(http.StatusOK, preview)
}
