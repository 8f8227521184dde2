package faults

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"saltgate/e2e/harness"
	"saltgate/events"
	"saltgate/internal/base/retry"
	"saltgate/jobs"
)

// caller is a client that outlives a gateway that is gone, and can be used from any
// goroutine. It fails the test for a reply that no fault excuses.
type caller struct {
	t          *testing.T
	url, token string
	client     *http.Client
}

func newCaller(t *testing.T, g *harness.Gateway) *caller {
	transport := &http.Transport{MaxIdleConnsPerHost: 16}
	t.Cleanup(transport.CloseIdleConnections)
	return &caller{t, g.URL, g.Login(t, harness.Admin).Token, &http.Client{Transport: transport}}
}

// answer has the status 0 if no whole reply came.
type answer struct {
	status int
	header http.Header
	body   []byte
}

func (a answer) refused() bool {
	return a.status == http.StatusTooManyRequests || a.status == http.StatusServiceUnavailable
}

func (a answer) code() string {
	var problem struct{ Code string }
	_ = json.Unmarshal(a.body, &problem)
	return problem.Code
}

func (a answer) job() (job jobs.Job) {
	_ = json.Unmarshal(a.body, &job)
	return job
}

// open sends "METHOD /path". headers are names and values in turn.
func (c *caller) open(ctx context.Context, line, body string, headers ...string) (*http.Response, error) {
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	return c.client.Do(request)
}

func (c *caller) do(line, body string, headers ...string) answer {
	ctx, cancel := context.WithTimeout(c.t.Context(), harness.Timeout)
	defer cancel()
	response, err := c.open(ctx, line, body, headers...)
	if err != nil {
		return answer{}
	}
	defer response.Body.Close()
	a := answer{status: response.StatusCode, header: response.Header}
	a.body, err = io.ReadAll(response.Body)
	if err != nil {
		return answer{}
	}
	if a.status != http.StatusNoContent && !json.Valid(a.body) || a.status == http.StatusInternalServerError ||
		a.refused() && a.header.Get("Retry-After") == "" {
		c.t.Errorf("%s got %d, with %v: %.500s", line, a.status, a.header, a.body)
	}
	return a
}

// persist repeats a request until it is neither lost nor refused.
func (c *caller) persist(line, body string, headers ...string) answer {
	end := time.Now().Add(2 * harness.Timeout)
	for time.Now().Before(end) && c.t.Context().Err() == nil {
		if a := c.do(line, body, headers...); a.status != 0 && !a.refused() {
			return a
		}
		time.Sleep(100 * time.Millisecond)
	}
	c.t.Errorf("%s was never taken", line)
	return answer{}
}

// follow reads a stream, and resumes it whenever it breaks, until ctx ends or it ends after
// an event for which see returned true. path has a query.
func (c *caller) follow(ctx context.Context, path string, see func(events.Event) (last bool)) {
	cursor, over := "", false
	for {
		c.readStream(ctx, path+"&after="+cursor, func(e events.Event) {
			cursor = e.ID
			over = see(e) || over
		})
		if over || !retry.Sleep(ctx, 100*time.Millisecond) {
			return
		}
	}
}

// readStream returns when the stream ends or breaks, or if it cannot be opened.
func (c *caller) readStream(ctx context.Context, path string, see func(events.Event)) {
	response, err := c.open(ctx, "GET "+path, "", "Accept", "application/x-ndjson")
	if err != nil {
		return
	}
	defer response.Body.Close()
	lines := bufio.NewReader(response.Body)
	for response.StatusCode == http.StatusOK {
		var e events.Event
		line, err := lines.ReadBytes('\n')
		if err != nil || json.Unmarshal(line, &e) != nil {
			return
		}
		see(e)
	}
}

// socket opens a WebSocket that has subscribed to all events. It returns nil after failing the test.
func (c *caller) socket(dialer *websocket.Dialer) *websocket.Conn {
	conn, response, err := dialer.Dial("ws"+strings.TrimPrefix(c.url, "http")+"/v1/ws", http.Header{"Authorization": {"Bearer " + c.token}})
	if err == nil {
		_ = response.Body.Close()
		_ = conn.SetReadDeadline(time.Now().Add(harness.Timeout))
		err = conn.WriteJSON(map[string]string{"op": "subscribe", "ref": "all"})
	}
	if err == nil {
		_, _, err = conn.ReadMessage()
	}
	if err != nil {
		c.t.Errorf("open a WebSocket: %v", err)
		return nil
	}
	return conn
}

// scrape returns the gateway's metrics, by their names with labels.
func scrape(t *testing.T, g *harness.Gateway) map[string]float64 {
	t.Helper()
	all := map[string]float64{}
	for line := range strings.Lines(g.Anonymous(t).Get("/metrics").Want(http.StatusOK).Body) {
		if i := strings.LastIndexByte(line, ' '); line[0] != '#' {
			all[line[:i]], _ = strconv.ParseFloat(strings.TrimSpace(line[i:]), 64)
		}
	}
	return all
}
