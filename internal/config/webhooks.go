package config

// Webhooks names the hooks that go out and come in.
type Webhooks struct{}

func defaultWebhooks() Webhooks { return Webhooks{} }

func (Webhooks) check() []error { return nil }
