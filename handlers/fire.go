package handlers

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"saltgate/handlers/request"
	"saltgate/internal/features/reactor"
	"saltgate/jobs"
)

func (a *API) fireEvent(c *call) error {
	body, err := a.object(c)
	if err != nil {
		return err
	}
	fields := request.NewFields(body, "tag", "data", "master")
	fields.Require("tag")
	tag, data, master := fields.String("tag"), fields.Object("data"), fields.String("master")
	if err := fields.Err(); err != nil {
		return err
	}
	if err := errors.Join(c.query.Err(), a.options.Reactor.Check(c.user, master, tag, data)); err != nil {
		return err
	}
	if a.jobs.EventNeedsApproval(tag) {
		return a.start(c, func(ctx context.Context, key string) (jobs.Submitted, error) {
			return a.jobs.Submit(ctx, c.user, jobs.Request{Client: jobs.ClientEvent, Function: tag, Kwargs: data, Masters: strings.Fields(master)}, key)
		})
	}
	return a.deliverReaction(c, http.StatusAccepted, func() (*reactor.Reaction, error) {
		reaction, err := a.options.Reactor.Fire(context.WithoutCancel(c.ctx()), c.user, master, tag, data)
		if err == nil {
			c.Header().Set("Location", "/v1/reactions/"+reaction.ID)
		}
		return reaction, err
	})
}
