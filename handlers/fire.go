package handlers

import (
	"context"
	"net/http"

	"saltgate/handlers/request"
	"saltgate/internal/reactor"
)

func (a *API) fireEvent(c *call) error {
	body, err := a.object(c)
	if err != nil {
		return err
	}
	fields := request.NewFields(body, "tag", "data")
	fields.Require("tag")
	tag, data := fields.String("tag"), fields.Object("data")
	if err := fields.Err(); err != nil {
		return err
	}
	return a.deliverReaction(c, http.StatusAccepted, func() (*reactor.Reaction, error) {
		reaction, err := a.options.Reactor.Fire(context.WithoutCancel(c.ctx()), c.user, tag, data)
		if err == nil {
			c.Header().Set("Location", "/v1/reactions/"+reaction.ID)
		}
		return reaction, err
	})
}
