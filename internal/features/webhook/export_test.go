package webhook

import "net/http"

// SetTransport takes the network away.
func (s *Service) SetTransport(t http.RoundTripper) { s.client.Transport = t }
