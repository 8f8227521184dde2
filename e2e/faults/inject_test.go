package faults

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"syscall"

	"github.com/gorilla/websocket"

	"saltgate/e2e/harness"
)

// What a fault affects.
const (
	theGateway = "gateway"
	theMaster  = "master"
	theClients = "clients"
)

// A fault's inject returns the function that ends it.
type fault struct {
	name, part string
	inject     func(c *chaos) (repair func())
}

var (
	shortFaults = []fault{
		{"kill the gateway", theGateway, func(c *chaos) func() {
			c.gateway.Kill()
			return func() { c.gateway.Start(c.t) }
		}},
		{"kill the master", theMaster, stopMaster(syscall.SIGKILL)},
		{"kill a minion", frail, stopMinion(syscall.SIGKILL)},
	}
	stallClients = fault{"stall clients", theClients, (*chaos).stallClients}
	longFaults   = append(slices.Clone(shortFaults), stallClients,
		fault{"stop the gateway", theGateway, func(c *chaos) func() {
			c.gateway.Stop(c.t)
			return func() { c.gateway.Start(c.t) }
		}},
		fault{"freeze the gateway", theGateway, func(c *chaos) func() {
			harness.Must(c.t, syscall.Kill(c.gateway.PID(), syscall.SIGSTOP))
			return func() { harness.Must(c.t, syscall.Kill(c.gateway.PID(), syscall.SIGCONT)) }
		}},
		fault{"stop the master", theMaster, stopMaster(syscall.SIGTERM)},
		fault{"freeze the master", theMaster, stopMaster(syscall.SIGSTOP)},
		fault{"freeze a minion", frail, stopMinion(syscall.SIGSTOP)},
	)
)

func stopMaster(signal syscall.Signal) func(*chaos) func() {
	return func(c *chaos) func() {
		harness.Must(c.t, c.lab.StopMaster(c.t.Context(), signal))
		return func() { harness.Must(c.t, c.lab.StartMaster(c.t.Context())) }
	}
}

func stopMinion(signal syscall.Signal) func(*chaos) func() {
	return func(c *chaos) func() {
		harness.Must(c.t, c.lab.StopMinion(c.t.Context(), frail, signal))
		return func() {
			ctx, cancel := context.WithTimeout(c.t.Context(), harness.Timeout/2)
			defer cancel()
			// A minion of 3007 can stay deaf after it was frozen.
			if err := c.lab.StartMinion(ctx, frail); err != nil {
				c.t.Logf("restarting the minion: %.100v", err)
				harness.Must(c.t, c.lab.StopMinion(c.t.Context(), frail, syscall.SIGKILL))
				harness.Must(c.t, c.lab.StartMinion(c.t.Context(), frail))
			}
		}
	}
}

// largeEvents is enough to fill the buffers of a socket.
const largeEvents = 7

// stallClients opens streams that nobody reads, and then puts more on the bus than sockets buffer.
func (c *chaos) stallClients() func() {
	dial := func(network, address string) (net.Conn, error) {
		conn, err := net.Dial(network, address)
		if err == nil {
			c.t.Cleanup(func() { _ = conn.Close() })
			err = conn.(*net.TCPConn).SetReadBuffer(4096)
		}
		return conn, err
	}
	c.caller.socket(&websocket.Dialer{NetDial: dial})
	for _, request := range []string{"GET /v1/events HTTP/1.1\r\n", "POST /v1/jobs HTTP/1.1\r\nContent-Length: 100\r\n"} {
		conn, err := dial("tcp", strings.TrimPrefix(c.gateway.URL, "http://"))
		harness.Must(c.t, err)
		_, err = fmt.Fprintf(conn, "%sHost: localhost\r\nAuthorization: Bearer %s\r\n\r\n", request, c.caller.token)
		harness.Must(c.t, err)
		if strings.HasPrefix(request, "GET") {
			_, err = conn.Read(make([]byte, 1)) // it has subscribed
			harness.Must(c.t, err)
		}
	}
	for range largeEvents {
		c.caller.persist("POST /v1/events", fmt.Sprintf(`{"tag":"saltgate/user/large","data":{"text":%q}}`, strings.Repeat("-", 900<<10)))
	}
	return func() {}
}
