package handlers

// WebhookOptions are what the webhook routes need.
type WebhookOptions struct{}

func (a *API) webhookRoutes() []route { return nil }
