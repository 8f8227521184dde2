package gateway

func (p *parts) addWebhooks() error { return nil }
