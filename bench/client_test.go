package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"saltgate/e2e/harness"
)

// connections is how many requests are in flight in a load that measures a rate.
const connections = 16

// endpoint is an HTTP server, with the headers that it wants.
type endpoint struct {
	url    string
	header http.Header
}

// caller sends one request again and again, on one connection. It shares the machine with the
// server, so it is leaner than [http.Client], whose cost would bring every ratio closer to 1.
type caller struct {
	address string
	request []byte
	conn    net.Conn // nil until the first call, and after the server has closed it
	reader  *bufio.Reader
	body    bytes.Buffer
}

func (e endpoint) caller(b *testing.B, method, path, body string) *caller {
	b.Helper()
	request, err := http.NewRequest(method, e.url+path, strings.NewReader(body))
	harness.Must(b, err)
	request.Header = e.header
	var wire bytes.Buffer
	harness.Must(b, request.Write(&wire))
	c := &caller{address: request.Host, request: wire.Bytes()}
	b.Cleanup(c.close)
	return c
}

func (c *caller) close() {
	if c.conn != nil {
		_ = c.conn.Close()
		c.conn = nil
	}
}

// open sends the request and reads the head of the reply.
func (c *caller) open() (*http.Response, error) {
	if c.conn == nil {
		conn, err := net.Dial("tcp", c.address)
		if err != nil {
			return nil, err
		}
		c.conn, c.reader = conn, bufio.NewReader(conn)
		if err := conn.SetDeadline(time.Now().Add(2 * harness.Timeout)); err != nil {
			return nil, err
		}
	}
	if _, err := c.conn.Write(c.request); err != nil {
		return nil, err
	}
	return http.ReadResponse(c.reader, nil)
}

// call returns the body, which is valid until the next call. Any other status is an error.
func (c *caller) call(status int) ([]byte, error) {
	response, err := c.open()
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	c.body.Reset()
	if _, err := c.body.ReadFrom(response.Body); err != nil {
		return nil, err
	}
	if response.Close {
		c.close()
	}
	if response.StatusCode != status {
		return nil, fmt.Errorf("got the status %d, want %d: %.500s", response.StatusCode, status, c.body.Bytes())
	}
	return c.body.Bytes(), nil
}

// hammer keeps each of the connections busy for a time, and ends the load at the first error.
// Calls in flight at the end are waited for, and count.
func hammer(b *testing.B, duration time.Duration, connect func() (call func() error)) (calls int, perSecond float64) {
	b.Helper()
	workers := make([]func() error, connections)
	for i := range workers {
		workers[i] = connect()
	}
	var done atomic.Int64
	var group errgroup.Group
	start := time.Now()
	for _, call := range workers {
		group.Go(func() (err error) {
			for err == nil && time.Since(start) < duration {
				err = call()
				done.Add(1)
			}
			return err
		})
	}
	harness.Must(b, group.Wait())
	return int(done.Load()), float64(done.Load()) / time.Since(start).Seconds()
}
