package services

import (
	"io"
	"net"
	"sync"
	"testing"

	"saltgate/internal/lab/process"
)

// Proxy stands between clients and a server, as a firewall or a load balancer does.
type Proxy struct {
	// Address is the host and port for the clients.
	Address string

	mu      sync.Mutex // guards clients
	clients []net.Conn
}

// StartProxy returns a proxy that ends with the test. It never tells the server that a client has gone.
func (s *server) StartProxy(t testing.TB) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", net.JoinHostPort(process.Loopback, "0"))
	must(t, err)
	p := &Proxy{Address: listener.Addr().String()}
	var accepting sync.WaitGroup
	var upstreams []net.Conn
	accepting.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			upstream, err := net.Dial("tcp", s.Address())
			if err != nil {
				_ = client.Close()
				continue
			}
			upstreams = append(upstreams, upstream)
			p.mu.Lock()
			p.clients = append(p.clients, client)
			p.mu.Unlock()
			go func() { _, _ = io.Copy(client, upstream) }()
			go func() { _, _ = io.Copy(upstream, client) }()
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		accepting.Wait()
		p.DropClients()
		for _, upstream := range upstreams {
			_ = upstream.Close()
		}
	})
	return p
}

// DropClients closes the clients' ends of all connections. To the server, they stay open.
func (p *Proxy) DropClients() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, client := range p.clients {
		_ = client.Close()
	}
	p.clients = nil
}
