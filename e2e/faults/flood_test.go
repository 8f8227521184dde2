package faults

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"saltgate/e2e/harness"
	"saltgate/internal/lab"
)

// medianPing runs pings one after the other, all of which must succeed.
func medianPing(c *harness.Client, count int) time.Duration {
	took := make([]time.Duration, count)
	for i := range took {
		began := time.Now()
		c.Until(c.Run(onSteady(`"function":"test.ping"`)).ID, succeeded)
		took[i] = time.Since(began)
	}
	slices.Sort(took)
	return took[count/2].Round(time.Millisecond)
}

// Each guess comes from a new address and under a new name, so no limit of those applies.
func testLoginFlood(t *testing.T, l *lab.Lab) {
	g := harness.StartGateway(t, l, ignoreOthers+"trusted_proxies: [127.0.0.1]")
	c, guesser, pings := g.Login(t, harness.Admin), newCaller(t, g), sized(3, 101)
	before := medianPing(c, pings)

	var tries, checked, refused atomic.Int64
	flooding, stop := context.WithCancel(t.Context())
	var flood sync.WaitGroup
	began := time.Now()
	for range 130 {
		flood.Go(func() {
			for flooding.Err() == nil {
				time.Sleep(sized(time.Second, 100*time.Millisecond))
				n := tries.Add(1)
				response, err := guesser.open(flooding, "POST /v1/login", fmt.Sprintf(`{"username":"user%d","password":"guess"}`, n),
					"X-Forwarded-For", fmt.Sprintf("2001:db8:%x:%x::1", n>>16, n&0xffff))
				if err != nil {
					continue
				}
				_ = response.Body.Close()
				switch {
				case response.StatusCode == http.StatusUnauthorized:
					checked.Add(1)
				case response.StatusCode == http.StatusTooManyRequests && response.Header.Get("Retry-After") != "":
					refused.Add(1)
				default:
					t.Errorf("a guess got %d, with %v", response.StatusCode, response.Header)
				}
			}
		})
	}
	defer flood.Wait()
	defer stop()
	harness.Eventually(t, "the flood has spent its burst", func() bool { return checked.Load() >= 5 && refused.Load() > 0 })
	during := medianPing(c, pings)
	g.Login(t, harness.Admin) // who is known at this address

	if !regexp.MustCompile(`msg="login refused" .* request=r_`).MatchString(g.Log()) {
		t.Error("the log does not tie a refusal to its request")
	}

	// An upper bound, which a slow machine only makes easier to keep.
	spent := scrape(t, g)[`saltgate_master_request_duration_seconds_count{lane="logins"}`] - 3
	length := time.Since(began).Seconds()
	if limit := 3 + (5+0.15*length)/0.75; spent > limit { // Salt sleeps for at least 0.75 s
		t.Errorf("%.0f guesses reached the master in %.0f s, want at most %.0f", spent, length, limit)
	}
	t.Logf("%.0f of %d guesses reached the master in %.0f s; a ping took %v, and %v before", spent, tries.Load(), length, during, before)
}

// The master is frozen, so that submits pile up however fast the machine is.
func testOverload(t *testing.T, l *lab.Lab) {
	submits, held := sized(60, 4000), sized(3, 8)
	// The long burst would use up its user's requests, which the checks after it need.
	g, m := harness.StartGateway(t, l, sized("limits: {in_flight: 6}", "limits: {requests_per_second: 100000}")), newMarks(t)
	c, load := g.Login(t, harness.Admin), newCaller(t, g)
	medianPing(c, 1)
	harness.Must(t, l.StopMaster(t.Context(), syscall.SIGSTOP))
	type result struct {
		name string
		answer
	}
	results := make(chan result, submits)
	for n := range submits {
		go func() {
			name := fmt.Sprint("burst", n)
			results <- result{name, load.do("POST /v1/jobs", onSteady(m.job(name, "true")))}
		}()
	}
	ids, codes := map[string]string{}, map[string]int{}
	for n := range submits {
		if n == submits-held {
			harness.Must(t, l.StartMaster(t.Context()))
		}
		r := <-results
		codes[fmt.Sprint(r.status, r.code())]++
		if !r.refused() && r.status != http.StatusAccepted {
			t.Errorf("%s got %d: %s", r.name, r.status, r.body)
		}
		ids[r.name] = r.job().ID
	}
	t.Logf("%d submits: %v", submits, codes)
	wantOnce(t, c, m, ids)
}
