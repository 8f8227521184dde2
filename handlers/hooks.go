package handlers

import (
	"cmp"
	"errors"
	"net/http"

	"saltgate/handlers/request"
	"saltgate/internal/audit"
	"saltgate/internal/webhook"
)

// receiveHook answers with ids and never with an outcome's details: the sender is no user, and
// shows its replies to whoever administers it.
func (a *API) receiveHook(c *call) error {
	hooks, witness := a.options.Webhooks.Service, witnessOf(c)
	witness.Action = audit.EventFire
	body, err := c.raw(a.options.Limits.Body)
	if err != nil {
		return err
	}
	name := c.param("name")
	message, user, err := hooks.Verify(name, c.r.Header, body)
	if !errors.Is(err, webhook.ErrNotFound) { // a name that is no hook's may hold anything
		witness.Detail = "hook " + name
	}
	if err != nil {
		return err
	}
	c.user = user
	if err := a.limits.allowRequest(user.ID()); err != nil {
		return err
	}
	payload, err := request.Object(message.JSON(), a.options.Limits.Nesting)
	if err != nil {
		return err
	}
	receipt, err := hooks.Receive(c.ctx(), message, payload)
	witness.Detail = cmp.Or(receipt.Tag, witness.Detail)
	if err != nil {
		return err
	}
	status := http.StatusAccepted
	switch {
	case receipt.Job != "":
		c.job = receipt.Job
		c.Header().Set("Location", "/v1/jobs/"+receipt.Job)
	case receipt.Reaction != "":
		c.Header().Set("Location", "/v1/reactions/"+receipt.Reaction)
	case receipt.Outcome == webhook.Ignored:
		status, witness.Action, witness.Detail = http.StatusOK, audit.Request, "hook "+name+" ignored "+receipt.Event
	}
	if receipt.Replayed {
		status = http.StatusOK
		c.Header().Set("Idempotent-Replayed", "true")
	}
	return c.json(status, receipt)
}
