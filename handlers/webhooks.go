package handlers

import (
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"saltgate/handlers/problem"
	"saltgate/internal/base/paging"
	"saltgate/internal/features/webhook"
)

// WebhookOptions are what the webhook routes need.
type WebhookOptions struct{ Service *webhook.Service }

func (a *API) webhookRoutes() []route {
	const get, post = http.MethodGet, http.MethodPost
	var reading atomic.Int64
	routes := []route{
		{post, "/v1/hooks/{name}", byAnyone, "", func(c *call) error { return a.receiveHook(c, &reading) }},
		{get, "/v1/webhooks", byToken, "", a.listWebhooks},
		{get, "/v1/webhooks/deliveries", byToken, "destination status type job since until cursor limit", a.listDeliveries},
		{get, "/v1/webhooks/deliveries/{id}", byToken, "", a.getDelivery},
		{post, "/v1/webhooks/deliveries/{id}/redeliver", byToken, "", a.redeliver},
		{post, "/v1/webhooks/{name}/ping", byToken, "", a.pingDestination},
		{post, "/v1/webhooks/{name}/resume", byToken, "failed_since", a.resumeDestination},
	}
	for i, r := range routes {
		routes[i].serve = func(c *call) error { return webhookProblem(r.serve(c)) }
	}
	return routes
}

func webhookProblem(err error) error {
	switch {
	case errors.Is(err, webhook.ErrNotFound):
		return problem.New(problem.WebhookNotFound, "No destination or hook that you may use has this name. The setting webhooks names them, and GET /v1/webhooks lists them.")
	case errors.Is(err, webhook.ErrDeliveryNotFound):
		return problem.New(problem.DeliveryNotFound, "No delivery that you may see has this id. GET /v1/webhooks/deliveries lists them.")
	case errors.Is(err, webhook.ErrSignature):
		return problem.New(problem.SignatureInvalid, sentence(err))
	case errors.Is(err, webhook.ErrQueueFull):
		return problem.New(problem.RateLimited, sentence(err)).After(retryLater)
	}
	return err
}

func (a *API) listWebhooks(c *call) error {
	overview, err := a.options.Webhooks.Service.Overview(c.ctx(), c.user)
	if err != nil {
		return err
	}
	return c.json(http.StatusOK, overview)
}

func (a *API) listDeliveries(c *call) error {
	q, now := c.query, time.Now()
	query := webhook.Query{
		Status: q.Choice("status", webhook.Pending, webhook.Delivered, webhook.Failed), Type: q.Choice("type", webhook.Types()...),
		Job: q.String("job"), Since: q.Time("since", now), Until: q.Time("until", now), Limit: q.Limit() + 1,
	}
	if name := q.String("destination"); name != "" {
		query.Destinations = []string{name}
	}
	cursor := q.String("cursor")
	err := q.Err()
	if err != nil {
		return err
	}
	if query.Before, err = paging.Position.Parse(cursor); err != nil {
		return err
	}
	deliveries, err := a.options.Webhooks.Service.Deliveries(c.ctx(), c.user, query)
	if err != nil {
		return err
	}
	return c.json(http.StatusOK, paging.Cut(deliveries, query.Limit-1, func(d webhook.Delivery) string { return paging.Position.Format(d.Position) }))
}

func (a *API) getDelivery(c *call) error {
	delivery, err := a.options.Webhooks.Service.Delivery(c.ctx(), c.user, c.param("id"))
	if err != nil {
		return err
	}
	return c.json(http.StatusOK, delivery)
}

func (a *API) redeliver(c *call) error {
	return a.queueDelivery(c, func() (webhook.Delivery, error) {
		return a.options.Webhooks.Service.Redeliver(c.ctx(), c.user, c.param("id"))
	})
}

func (a *API) pingDestination(c *call) error {
	return a.queueDelivery(c, func() (webhook.Delivery, error) {
		return a.options.Webhooks.Service.Ping(c.ctx(), c.user, c.param("name"))
	})
}

func (a *API) queueDelivery(c *call, queue func() (webhook.Delivery, error)) error {
	if err := a.noFields(c); err != nil {
		return err
	}
	delivery, err := queue()
	if err != nil {
		return err
	}
	c.Header().Set("Location", "/v1/webhooks/deliveries/"+delivery.ID)
	return c.json(http.StatusAccepted, delivery)
}

func (a *API) resumeDestination(c *call) error {
	failedSince := c.query.Time("failed_since", time.Now())
	if err := errors.Join(c.query.Err(), a.noFields(c)); err != nil {
		return err
	}
	info, err := a.options.Webhooks.Service.Resume(c.ctx(), c.user, c.param("name"), failedSince)
	if err != nil {
		return err
	}
	witnessOf(c).Subject = info.Name
	return c.json(http.StatusOK, info)
}
