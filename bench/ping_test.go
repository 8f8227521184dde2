package bench

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	"saltgate/bench/measure"
	"saltgate/bench/table"
	"saltgate/e2e/harness"
	"saltgate/internal/lab"
	"saltgate/internal/salt"
	"saltgate/jobs"
)

// BenchmarkPing times a test.ping from its request to its result.
func BenchmarkPing(b *testing.B) { eachBuild(b, loadPing) }

func loadPing(b *testing.B) {
	l := harness.StartLab(b, lab.Options{Minions: []string{"web1"}})
	// Saltgate would otherwise slow its peers down by recording their jobs.
	g := startGateway(b, l, "", "history: {ignore_functions: [test.*]}")
	api, _ := startSaltAPI(b, l)
	bare, returns := newBareClient(b, l), make(chan salt.Event, 1000)
	bare.listen(b, func(e salt.Event) {
		if salt.ParseTag(e.Tag).Kind == "ret" {
			returns <- e
		}
	})
	timed := func(ping func() (result any)) func() time.Duration {
		sample := func() time.Duration {
			time.Sleep(100 * time.Millisecond) // for the last job's process to end
			start := time.Now()
			if result := ping(); fmt.Sprint(result) != "true" {
				b.Fatalf("a job returned %v", result)
			}
			return time.Since(start)
		}
		sample() // Salt loads its modules at their first use
		return sample
	}
	own := g.as(b, harness.Admin)
	viaGateway := func(function string) func() time.Duration {
		c := own.caller(b, http.MethodPost, "/v1/jobs?wait=true", fmt.Sprintf(`{"target":"web1","function":%q}`, function))
		return timed(func() any {
			reply, err := c.call(http.StatusOK)
			harness.Must(b, err)
			var job jobs.Job
			harness.Must(b, json.Unmarshal(reply, &job))
			harness.WantSuccess(b, job, "true")
			return string(job.Minions[0].Result)
		})
	}
	direct := func(function string) func() time.Duration {
		return timed(func() any {
			jid, err := bare.submit(b.Context(), "web1", function)
			harness.Must(b, err)
			timeout := time.After(harness.Timeout)
			for {
				select {
				case e := <-returns:
					if e.Data.Str("jid") == jid {
						return e.Data.Get("return")
					}
				case <-timeout:
					return "nothing"
				}
			}
		})
	}
	viaSaltAPI := api.caller(b, http.MethodPost, "/", `[{"client":"local","tgt":"web1","fun":"test.ping"}]`)
	pings := measure.InTurns(sized(41), viaGateway("test.ping"), direct("test.ping"), timed(func() any {
		reply, err := viaSaltAPI.call(http.StatusOK)
		harness.Must(b, err)
		results, err := returned[map[string]any](reply)
		harness.Must(b, err)
		return results["web1"]
	}))
	// For any other function Saltgate asks the minion for a start event, and the bare client does not.
	others := measure.InTurns(sized(15), viaGateway("test.true"), direct("test.true"))

	const load = "`test.ping` and wait"
	ms := table.Milliseconds
	report(b,
		table.Row{Load: load, Saltgate: ms(pings[0]), Peer: peerClient, Against: ms(pings[1]), Target: table.RatioAtMost(1.1)},
		table.Row{Load: load, Saltgate: ms(pings[0]), Peer: peerSaltAPI, Against: ms(pings[2])},
		table.Row{Load: "`test.true` and wait, with a start event", Saltgate: ms(others[0]), Peer: peerClient, Against: ms(others[1])})
}
