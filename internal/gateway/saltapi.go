package gateway

func (p *parts) addSaltAPI() error { return nil }
