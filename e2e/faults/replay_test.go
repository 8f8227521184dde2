package faults

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"saltgate/bench/replay"
	"saltgate/e2e/harness"
	"saltgate/events"
	"saltgate/internal/lab"
	"saltgate/internal/rules/diagnose"
)

// A real master is too slow for these, so the real binary runs in front of replayed frames.
func startReplay(t *testing.T, minions int, config string) (*replay.Master, *harness.Gateway) {
	t.Parallel()
	if testing.Short() {
		t.Skip("runs the binary")
	}
	master := replay.Start(t, replay.Options{Minions: minions, Users: []lab.User{harness.Admin}})
	return master, harness.StartGateway(t, master,
		config+"\nlog: {level: warn}\nlimits: {requests_per_second: 1000000, logins_per_minute: 1000000}")
}

// inParallel calls work once for each number below count.
func inParallel(count int, work func(n int)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range 8 {
		workers.Go(func() {
			for n := int(next.Add(1)) - 1; n < count; n = int(next.Add(1)) - 1 {
				work(n)
			}
		})
	}
	workers.Wait()
}

func TestSilentMinionsAndOpenJobsAreProbedWithinTheLimit(t *testing.T) {
	minions, small, rate := sized(1100, 60_000), sized(50, 5000), sized(2.0, 10)
	master, g := startReplay(t, minions, fmt.Sprintf("jobs: {connect_timeout: 2}\nprobes: {per_second: %v}", rate))
	var probes, asked atomic.Int64
	began := time.Now()
	master.OnPublish(func(job replay.Job) {
		if job.Function == "test.sleep" {
			return
		}
		// Upper bounds, which a slow machine only makes easier to keep: a burst, and then the rate.
		count, total, elapsed := probes.Add(1), asked.Add(int64(len(job.Minions))), time.Since(began).Seconds()
		if float64(count) > rate*(1+elapsed) || float64(total) > 20*rate*(5+elapsed) {
			t.Errorf("%d probes have gone to %d minions in %.1f s", count, total, elapsed)
		}
	})
	c, load := g.Login(t, harness.Admin), newCaller(t, g)
	crowd := c.Submit(`{"target":"*","function":"test.sleep"}`)
	inParallel(small, func(n int) {
		load.persist("POST /v1/jobs", fmt.Sprintf(`{"target":%q,"function":"test.sleep"}`, replay.MinionID(n)))
	})
	for range sized(1, 10) {
		crowd = load.do("GET /v1/jobs/"+crowd.ID+"?wait=110", "").job()
		if crowd.Ended {
			break
		}
	}
	if len(crowd.Causes) != 1 || crowd.Causes[0].Code != diagnose.Unreachable || crowd.Causes[0].Count != minions {
		t.Fatalf("want all to be unreachable: %s", harness.Show(crowd.Causes))
	}
	harness.Eventually(t, "the metrics have every job and probe", func() bool {
		metrics := scrape(t, g)
		return metrics[`saltgate_job_causes_total{cause="unreachable"}`] == float64(1+small) &&
			metrics[`saltgate_minion_causes_total{cause="unreachable"}`] == float64(minions+small) &&
			metrics[`saltgate_probes_total{kind="liveness"}`] == float64(probes.Load()) &&
			metrics["saltgate_probed_minions_total"] == float64(asked.Load())
	})
	t.Logf("%d silent minions and %d more jobs took %d probes to %d minions, in %.0f s", minions,
		small, probes.Load(), asked.Load(), time.Since(began).Seconds())
}

// visit makes one of a hundred requests, among which are those that fail and those that are abandoned.
func visit(c *caller, n int, job string) {
	want := func(status int, line, body string, headers ...string) answer {
		a := c.do(line, body, headers...)
		if a.status != status {
			c.t.Errorf("%s got %d, want %d: %.300s", line, a.status, status, a.body)
		}
		return a
	}
	const ping = `{"target":"*","function":"test.ping"}`
	switch serial, n := n, n%100; {
	case n < 1:
		id := want(http.StatusAccepted, "POST /v1/jobs", ping, "Idempotency-Key", fmt.Sprint(time.Now().UnixNano(), serial)).job().ID
		c.follow(c.t.Context(), "/v1/jobs/"+id+"/events?type=job.ended", func(e events.Event) bool { return e.Type == events.TypeJobEnded })
	case serial%1000 == 1:
		token := want(http.StatusOK, "POST /v1/login", fmt.Sprintf(`{"username":%q,"password":%q}`, harness.Admin.Name, harness.Admin.Password))
		want(http.StatusOK, "GET /v1/me", "", "Authorization", "Bearer "+strings.Split(string(token.body), `"`)[3])
	case n < 6:
		if conn := c.socket(websocket.DefaultDialer); conn != nil {
			_ = conn.Close()
		}
	case n < 12:
		if response, err := c.open(c.t.Context(), "GET /v1/events", ""); err == nil {
			_ = response.Body.Close()
		}
	case n < 15:
		want(http.StatusOK, "GET /v1/jobs?limit=5", "")
	case n < 25:
		want(http.StatusBadRequest, "POST /v1/jobs", `{"target":`)
	case n < 35:
		want(http.StatusUnauthorized, "GET /v1/me", "", "Authorization", fmt.Sprint("Bearer ", time.Now().UnixNano()))
	case n < 45:
		want(http.StatusNotFound, fmt.Sprint("GET /v1/jobs/j_", time.Now().UnixNano()), "")
	case n < 50:
		want(http.StatusNotFound, fmt.Sprint("GET /", time.Now().UnixNano()), "")
	default:
		want(http.StatusOK, "GET /v1/jobs/"+job, "")
	}
}

type footprint struct{ goroutines, descriptors, series, heap, resident float64 }

func (f footprint) String() string {
	return fmt.Sprintf("%.0f goroutines, %.0f descriptors, %.0f series, %.1f MB of live heap, %.0f MB resident",
		f.goroutines, f.descriptors, f.series, f.heap/1e6, f.resident/1e6)
}

// measure waits for two collections, the second of which has emptied the pools.
func measure(t *testing.T, g *harness.Gateway, c *caller) footprint {
	c.client.CloseIdleConnections()
	const collections = "go_gc_duration_seconds_count"
	metrics := scrape(t, g)
	first := metrics[collections]
	for metrics[collections] < first+2 {
		metrics = scrape(t, g)
	}
	return footprint{
		metrics["go_goroutines"], metrics["process_open_fds"], float64(len(metrics)),
		metrics["go_gc_heap_live_bytes"], metrics["process_resident_memory_bytes"],
	}
}

func TestRequestsLeaveNothingBehind(t *testing.T) {
	master, g := startReplay(t, 2, "events: {buffer: 64KiB}")
	master.OnPublish(func(job replay.Job) { job.Answer(true) })
	c, requests := newCaller(t, g), sized(2000, 100_000)
	job := g.Login(t, harness.Admin).Run(`{"target":"*","function":"test.ping"}`).ID
	inParallel(requests/5, func(n int) { visit(c, n, job) })
	before := measure(t, g, c)
	inParallel(requests, func(n int) { visit(c, n, job) })

	// The allowances are for connections that pools open, and for the bounded caches of sessions and
	// jids, which are not full yet. Ended jobs stay in memory for a while.
	var after footprint
	defer func() { t.Logf("before %d requests: %v; after: %v", requests, before, after) }()
	harness.Eventually(t, "the gateway is as small as it was", func() bool {
		after = measure(t, g, c)
		return after.goroutines <= before.goroutines+5 && after.descriptors <= before.descriptors+24 && after.series <= before.series+5 &&
			after.heap <= before.heap+512<<10+8*float64(requests)
	})
}
