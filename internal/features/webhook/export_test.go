package webhook

import "net/http"

// SetTransport takes the network away.
func (s *Service) SetTransport(t http.RoundTripper) { s.client.Transport = t }

// LeaderWork has the types that travel between gateways.
var LeaderWork = map[string]any{"webhook.receive": hookRequest{}, "webhook.receive result": hookResult{}}
