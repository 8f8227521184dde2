package bench

import (
	"bytes"
	"fmt"
	"net/http"
	"testing"
	"time"

	"saltgate/bench/measure"
	"saltgate/bench/table"
	"saltgate/e2e/harness"
	"saltgate/internal/lab"
)

// BenchmarkRead counts the reads of one finished job. Each reply must equal the first.
func BenchmarkRead(b *testing.B) { eachBuild(b, loadRead) }

func loadRead(b *testing.B) {
	l := harness.StartLab(b, lab.Options{Minions: []string{"web1"}})
	g := startGateway(b, l, "", "")
	c := g.login(b)
	job := c.Run(`{"target":"web1","function":"test.ping"}`)
	harness.WantSuccess(b, job, "true")
	path := "/v1/jobs/" + job.ID
	body := []byte(c.Get(path).Want(http.StatusOK).Body)

	// turn also adds up what the server's CPU has done, which the client's share does not blur.
	type work struct{ reads, seconds float64 }
	turn := func(e endpoint, process measure.Process, path string, total *work) func() float64 {
		return func() float64 {
			before := process.CPU(b)
			reads, perSecond := hammerReads(b, e, path, body, time.Second)
			total.reads, total.seconds = total.reads+float64(reads), total.seconds+(process.CPU(b)-before).Seconds()
			return perSecond
		}
	}
	bare, bareServer := startBareHandler(b, body)
	var ownWork, bareWork work
	e := g.as(b, harness.Admin)
	rates := measure.InTurns(5,
		turn(e, g.Process, path, &ownWork), turn(bare, bareServer.Process, "/body", &bareWork),
		turn(e, g.Process, "/v1/jobs/"+*job.JID, new(work)))
	g.Stop()

	api, _ := startSaltAPI(b, l)
	first, err := api.caller(b, http.MethodGet, "/jobs/"+*job.JID, "").call(http.StatusOK)
	harness.Must(b, err)
	if results, err := returned[map[string]any](first); err != nil || results["web1"] != true {
		b.Fatalf("salt-api does not have the job's result: %s", first)
	}
	_, slow := hammerReads(b, api, "/jobs/"+*job.JID, first, 6*time.Second)

	const load = "Reads of a finished job"
	own := table.PerSecond(rates[0])
	report(b,
		table.Row{Load: load, Saltgate: own, Peer: peerHandler, Against: table.PerSecond(rates[1]), Target: table.RatioAtLeast(0.5)},
		table.Row{Load: load, Saltgate: own, Peer: peerSaltAPI, Against: table.PerSecond(slow), Target: table.RatioAtLeast(3000)},
		table.Row{
			Load: load, Saltgate: perCPUSecond(ownWork.reads / ownWork.seconds), Peer: peerHandler,
			Against: perCPUSecond(bareWork.reads / bareWork.seconds),
		},
		table.Row{
			Load: "Reads by jid, which go to the database", Saltgate: table.PerSecond(rates[2]), Peer: peerSaltAPI,
			Against: table.PerSecond(slow),
		})
}

// hammerReads checks each reply.
func hammerReads(b *testing.B, e endpoint, path string, want []byte, duration time.Duration) (reads int, perSecond float64) {
	return hammer(b, sized(duration), func() func() error {
		c := e.caller(b, http.MethodGet, path, "")
		return func() error {
			got, err := c.call(http.StatusOK)
			if err == nil && !bytes.Equal(got, want) {
				return fmt.Errorf("read %.500s, want %.500s", got, want)
			}
			return err
		}
	})
}

func perCPUSecond(rate float64) table.Figure { return table.Figure{Value: rate, Unit: "/CPU s"} }
