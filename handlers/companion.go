package handlers

import (
	"context"

	"saltgate/handlers/request"
	"saltgate/jobs"
)

func (a *API) syncCompanion(c *call) error {
	body, err := a.object(c)
	if err != nil {
		return err
	}
	if err := request.NewFields(body, "target", "target_type", "masters").Err(); err != nil {
		return err
	}
	wanted, err := jobs.ParseTarget(body)
	if err != nil {
		return err
	}
	return a.start(c, func(ctx context.Context, key string) (jobs.Submitted, error) {
		return a.jobs.SyncCompanion(ctx, c.user, wanted, key)
	})
}
