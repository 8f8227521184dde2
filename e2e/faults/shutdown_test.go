package faults

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"saltgate/e2e/harness"
	"saltgate/events"
	"saltgate/internal/lab"
)

func testShutdown(t *testing.T, l *lab.Lab) {
	g, m := harness.StartGateway(t, l, ignoreOthers), newMarks(t)
	c, load := g.Login(t, harness.Admin), newCaller(t, g)
	command, open := m.gate(t, "open")
	job := c.Started(c.Submit(onSteady(m.job("open", command))))

	var clients sync.WaitGroup
	defer clients.Wait()
	defer g.Kill() // or a failure would wait for the clients for ever
	const each = 5
	for range each {
		for _, format := range []string{"text/event-stream", "application/x-ndjson", "text/plain"} {
			clients.Go(func() { wantReason(load, "/v1/jobs/"+job.ID, format) })
		}
		clients.Go(func() { wantReason(load, "/v1/events", "text/event-stream") })
		if conn := load.socket(websocket.DefaultDialer); conn != nil {
			clients.Go(func() { wantCloseFrame(t, conn) })
		}
		clients.Go(func() {
			if a := load.do("GET /v1/jobs/"+job.ID+"?wait=true", ""); a.status != http.StatusServiceUnavailable || a.code() != "shutting_down" {
				t.Errorf("a wait got %d: %s", a.status, a.body)
			}
		})
		clients.Go(func() {
			for load.do("GET /v1/jobs/"+job.ID, "").status == http.StatusOK {
				time.Sleep(20 * time.Millisecond)
			}
		})
	}
	harness.Eventually(t, "all streams are open", func() bool {
		metrics := scrape(t, g)
		kind := func(name string) float64 { return metrics[`saltgate_open_streams{kind="`+name+`"}`] }
		return kind("sse")+kind("ndjson")+kind("text") == 4*each && kind("wait") == each
	})

	var mu sync.Mutex // guards ids
	ids, sent := map[string]string{"open": job.ID}, make(chan struct{}, 1000)
	for client := range 3 {
		clients.Go(func() {
			for n, id := 0, "none"; id != ""; n++ {
				name := fmt.Sprint("load", client, "-", n)
				sent <- struct{}{}
				id = load.do("POST /v1/jobs?wait=0.2", onSteady(m.job(name, "true"))).job().ID
				mu.Lock()
				ids[name] = id
				mu.Unlock()
			}
		})
	}
	for range 5 {
		<-sent
	}
	g.Stop(t)
	clients.Wait()
	open()
	g.Start(t)
	// So a request that got no answer was not begun either.
	wantOnce(t, c, m, ids)
}

func wantReason(c *caller, path, format string) {
	response, err := c.open(c.t.Context(), "GET "+path, "", "Accept", format)
	if err != nil {
		c.t.Error(err)
		return
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	if last := lines[len(lines)-1]; err != nil || !strings.Contains(last, "Saltgate is shutting down") {
		c.t.Errorf("%s as %s ended with %v after %q", path, format, err, last)
	}
}

func wantCloseFrame(t *testing.T, conn *websocket.Conn) {
	defer conn.Close()
	var last events.Event
	for {
		var next events.Event
		if err := conn.ReadJSON(&next); err != nil {
			if !websocket.IsCloseError(err, websocket.CloseGoingAway) || last.Type != events.TypeStreamClosed ||
				!strings.Contains(string(last.Data), `"shutdown"`) {
				t.Errorf("a WebSocket ended with %v after %s", err, harness.Show(last))
			}
			return
		}
		last = next
	}
}
