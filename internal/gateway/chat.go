package gateway

func (p *parts) addChat() error { return nil }
