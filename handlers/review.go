package handlers

import (
	"net/http"

	"saltgate/handlers/problem"
	"saltgate/internal/base/paging"
	"saltgate/jobs"
	"saltgate/jobs/service"
)

// reviewHandler serves what a person reads before they act on a job. Each reply is for its reader
// alone, which is why none of it is in the job, whose encoded form all readers share.
type reviewHandler struct{ review service.Review }

func (h reviewHandler) request(c *call) error {
	wanted, id, err := h.review.TrueRequest(c.ctx(), c.user, c.param("id"))
	if err != nil {
		return err
	}
	c.job = id
	c.acted(id)
	return c.json(http.StatusOK, struct {
		Request jobs.Request `json:"request"`
	}{wanted})
}

// right says whether an action would be taken, and if not, with which problem it would be refused.
type right struct {
	Allowed bool         `json:"allowed"`
	Code    problem.Code `json:"code,omitempty"`
	Detail  string       `json:"detail,omitempty"`
	// Request is what the action would send, where that is not the job's own.
	Request *jobs.Request `json:"request,omitempty"`
}

func rightOf(refusal error) right {
	if refusal == nil {
		return right{Allowed: true}
	}
	p := problemOf(refusal)
	return right{Code: p.Code, Detail: p.Detail}
}

func (h reviewHandler) rights(c *call) error {
	rights, err := h.review.Rights(c.ctx(), c.user, c.param("id"))
	if err != nil {
		return err
	}
	forReal := rightOf(rights.RunForReal)
	if forReal.Allowed {
		forReal.Request = &rights.RealRequest
	}
	return c.json(http.StatusOK, map[string]right{
		"read_request": rightOf(rights.ReadRequest),
		"approve":      rightOf(rights.Approve),
		"deny":         rightOf(rights.Deny),
		"cancel":       rightOf(rights.Cancel),
		"rerun":        rightOf(rights.Rerun),
		"rerun_failed": rightOf(rights.RerunFailed),
		"run_for_real": forReal,
		"edit":         rightOf(rights.Edit),
	})
}

func (h reviewHandler) decidable(c *call) error {
	cursor, limit := c.query.String("cursor"), c.query.Limit()
	if err := c.query.Err(); err != nil {
		return err
	}
	page, err := h.review.Decidable(c.ctx(), c.user, cursor, limit)
	if err != nil {
		return err
	}
	return sendPage(c, page)
}

func (h reviewHandler) unsent(c *call) error {
	found, err := h.review.Unsent(c.ctx(), c.user)
	if err != nil {
		return err
	}
	return sendPage(c, paging.Page[jobs.Job]{Items: found})
}
