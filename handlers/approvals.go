package handlers

import (
	"context"

	"saltgate/handlers/request"
	"saltgate/jobs"
)

func (a *API) approveJob(c *call) error { return a.decide(c, true) }

func (a *API) denyJob(c *call) error { return a.decide(c, false) }

func (a *API) decide(c *call, approve bool) error {
	how := readDelivery(c)
	if err := c.query.Err(); err != nil {
		return err
	}
	body, err := a.object(c)
	if err != nil {
		return err
	}
	fields := request.NewFields(body, "comment")
	comment := fields.String("comment")
	if err := fields.Err(); err != nil {
		return err
	}
	how.format = wholeFormat(c)
	return a.act(c, how, func(ctx context.Context) (jobs.Submitted, error) {
		job, err := a.jobs.Decide(ctx, c.user, c.param("id"), approve, comment)
		return jobs.Submitted{Job: job}, err
	})
}
