package handlers

import (
	"context"
	"fmt"
	"net/http"

	"saltgate/auth"
	"saltgate/handlers/problem"
	"saltgate/handlers/request"
	"saltgate/internal/features/webhook"
	"saltgate/jobs/service"
)

// offboarded is all that an offboarding did, and what it left to the config.
type offboarded struct {
	auth.Ended
	Jobs     []string `json:"jobs"`
	Webhooks []string `json:"webhooks"`
}

// offboardingHandler takes all access from users who leave, and gives it back.
type offboardingHandler struct {
	offboardings *auth.Offboardings
	jobs         *service.Service
	webhooks     *webhook.Service
}

func (h offboardingHandler) create(c *call) error {
	body, err := c.object()
	if err != nil {
		return err
	}
	fields := request.NewFields(body, "user")
	fields.Require("user")
	user := fields.String("user")
	if err := fields.Err(); err != nil {
		return err
	}
	c.audit.Detail = user
	ctx := context.WithoutCancel(c.ctx())
	ended, err := h.offboardings.Add(ctx, c.user, user)
	if err != nil {
		return err
	}
	c.audit.Subject = user
	c.audit.Detail = fmt.Sprintf("%s: %d sessions, %d keys, %d chat accounts", user, ended.Sessions, len(ended.Keys), len(ended.ChatAccounts))
	withdrawn, err := h.jobs.WithdrawWaiting(ctx, user, c.user.Name())
	if err != nil {
		c.options.log.ErrorContext(ctx, "cannot withdraw the waiting jobs of a user who was offboarded", "user", user, "error", err)
		return problem.New(problemOf(err).Code, "The user's sessions, keys and chat accounts have ended, so their waiting jobs "+
			"cannot run. But those may still show as waiting. Send the request again.").After(retryLater)
	}
	c.audit.Detail += fmt.Sprintf(", %d waiting jobs", len(withdrawn))
	c.acted(user)
	return c.json(http.StatusOK, offboarded{Ended: ended, Jobs: append([]string{}, withdrawn...), Webhooks: h.webhooks.ActingAs(user)})
}

func (h offboardingHandler) list(c *call) error {
	all, err := h.offboardings.List(c.ctx(), c.user)
	if err != nil {
		return err
	}
	return c.json(http.StatusOK, map[string]any{"items": append([]auth.Offboarding{}, all...)})
}

func (h offboardingHandler) remove(c *call) error {
	user := c.param("user")
	if err := h.offboardings.Remove(context.WithoutCancel(c.ctx()), c.user, user); err != nil {
		return err
	}
	c.audit.Detail = user
	c.acted(user)
	c.WriteHeader(http.StatusNoContent)
	return nil
}
