package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"saltgate/e2e/harness"
	"saltgate/events"
	"saltgate/internal/lab"
)

// outage is when a fault held.
type outage struct {
	fault
	from, until time.Time
}

type chaos struct {
	t       *testing.T
	random  *rand.Rand
	lab     *lab.Lab
	gateway *harness.Gateway
	caller  *caller
	marks   marks

	requests []*jobRequest
	outages  []outage
	clients  sync.WaitGroup
}

// The seed fixes the jobs, the faults and the delays between them, but not how long Salt takes.
func testChaos(t *testing.T, l *lab.Lab, seed uint64) {
	c := &chaos{t: t, random: rand.New(rand.NewPCG(seed, 0)), lab: l, gateway: harness.StartGateway(t, l, ""), marks: newMarks(t)}
	c.caller = newCaller(t, c.gateway)
	t.Cleanup(c.clients.Wait)
	watching, stopWatching := context.WithCancel(t.Context())
	defer stopWatching()
	ends, watched := map[string]int{}, make(chan struct{})
	go func() {
		defer close(watched)
		c.caller.follow(watching, "/v1/events?type=job.ended", func(e events.Event) bool { ends[e.Job]++; return false })
	}()

	plan := sized(slices.Clone(shortFaults), slices.Concat(longFaults, longFaults, shortFaults))
	c.random.Shuffle(len(plan), func(i, j int) { plan[i], plan[j] = plan[j], plan[i] })
	for len(plan) > 0 {
		together := 1
		if len(plan) > 1 && plan[0].part == theMaster && plan[1].part != theMaster && plan[1].part != theClients {
			together += c.random.IntN(2)
		}
		c.round(plan[:together])
		plan = plan[together:]
	}
	c.round([]fault{stallClients})
	c.clients.Wait()
	harness.Eventually(t, "no job is open, the stalled streams have been cut, and the large events are counted", func() bool {
		metrics := scrape(t, c.gateway)
		return metrics["saltgate_jobs_open"] == 0 && metrics[`saltgate_streams_closed_total{reason="slow_client"}`] >= 2 &&
			metrics[`saltgate_reactions_ended_total{status="unknown"}`] >= largeEvents
	})
	c.judge()
	stopWatching()
	<-watched
	for _, o := range c.requests {
		// A gateway that is killed between its commit and its streams tells only the job's own.
		if o.id != "" && (o.ends != 1 || ends[o.id] > 1) {
			t.Errorf("%s had job.ended %d times on its own stream, and %d times on that of all events", o.name, o.ends, ends[o.id])
		}
	}
}

// round starts jobs, injects faults while they are on their way, starts more, and ends the faults.
func (c *chaos) round(faults []fault) {
	c.startJobs(sized(3, 5))
	time.Sleep(c.upTo(1500 * time.Millisecond))
	var repairs []func()
	for _, f := range faults {
		c.t.Logf("%s: %s", time.Now().UTC().Format("15:04:05.000"), f.name)
		from, repair := time.Now(), f.inject(c)
		repairs = append(repairs, func() {
			repair()
			c.outages = append(c.outages, outage{f, from, time.Now()})
		})
	}
	c.startJobs(sized(1, 3))
	time.Sleep(c.upTo(sized(time.Second, 12*time.Second)))
	for _, repair := range repairs {
		repair()
	}
}

func (c *chaos) upTo(limit time.Duration) time.Duration {
	return time.Duration(c.random.Int64N(int64(limit)))
}

// jobRequest is a job that a client asks for.
type jobRequest struct {
	name, body string
	minions    []string
	fails      bool // by its own exit code
	canceled   bool
	// once means that the client gives up if it is refused.
	once bool

	id   string // empty unless it was acknowledged
	ends int
}

func (c *chaos) startJobs(count int) {
	for range count {
		o := &jobRequest{
			name: fmt.Sprint("job", len(c.requests)), minions: [][]string{{steady}, {steady, frail}, {steady, frail}}[c.random.IntN(3)],
			fails: c.random.IntN(5) == 0, canceled: c.random.IntN(8) == 0, once: c.random.IntN(4) == 0,
		}
		command := fmt.Sprintf("sleep %.1f; %t", c.upTo(sized(3*time.Second, 8*time.Second)).Seconds()*float64(c.random.IntN(2)), !o.fails)
		rollout := []string{"", "", "", `,"rollout":{"batch":1,"max_errors":2}`}[c.random.IntN(4)]
		// Without a deadline, a return that Salt has lost is waited for for half a minute or more.
		timeout := sized(10, []int{10, 60, 3600}[c.random.IntN(3)])
		o.body = fmt.Sprintf(`{"target":%s,"timeout":%d,%s%s}`, harness.Show(o.minions), timeout, c.marks.job(o.name, command), rollout)
		c.requests = append(c.requests, o)
		submitAfter, cancelAfter := c.upTo(time.Second), c.upTo(2*time.Second)
		c.clients.Go(func() {
			time.Sleep(submitAfter)
			c.submit(o, cancelAfter)
		})
	}
}

func (c *chaos) submit(o *jobRequest, cancelAfter time.Duration) {
	a := c.caller.do("POST /v1/jobs", o.body, "Idempotency-Key", o.name)
	if a.refused() && o.once {
		return
	}
	if a.status == 0 || a.refused() {
		a = c.caller.persist("POST /v1/jobs", o.body, "Idempotency-Key", o.name)
	}
	o.id = a.job().ID
	if a.status != http.StatusAccepted {
		c.t.Errorf("%s got %d: %s", o.name, a.status, a.body)
		return
	}
	if o.canceled {
		c.clients.Go(func() {
			time.Sleep(cancelAfter)
			c.caller.persist("POST /v1/jobs/"+o.id+"/cancel", "")
		})
	}
	ctx, cancel := context.WithTimeout(c.t.Context(), sized(2*harness.Timeout, 10*harness.Timeout))
	defer cancel()
	c.caller.follow(ctx, "/v1/jobs/"+o.id+"/events?type=job.*", func(e events.Event) bool {
		if e.Type == events.TypeJobEnded {
			o.ends++
		}
		return o.ends > 0
	})
}
