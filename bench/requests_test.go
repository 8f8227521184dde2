package bench

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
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
func BenchmarkPing(b *testing.B) {
	l := harness.StartLab(b, lab.Options{Minions: []string{"web1"}})
	// Saltgate would otherwise slow its peers down by recording their jobs.
	g := startGateway(b, l.ConfigDir(), "", "history: {ignore_functions: [test.ping]}")
	api, _ := startSaltAPI(b, l)
	bare, returns := newBareClient(b, l), make(chan salt.Event, 1000)
	bare.listen(b, func(e salt.Event) {
		if salt.ParseTag(e.Tag).Kind == "ret" {
			returns <- e
		}
	})
	timed := func(ping func() (result any)) func() time.Duration {
		sample := func() time.Duration {
			time.Sleep(50 * time.Millisecond) // for the last job's process to end
			start := time.Now()
			if result := ping(); fmt.Sprint(result) != "true" {
				b.Fatalf("a ping returned %v", result)
			}
			return time.Since(start)
		}
		sample() // Salt loads its modules at their first use
		return sample
	}
	viaGateway := g.as(b, harness.Admin).caller(b, http.MethodPost, "/v1/jobs?wait=true", `{"target":"web1","function":"test.ping"}`)
	viaSaltAPI := api.caller(b, http.MethodPost, "/", `[{"client":"local","tgt":"web1","fun":"test.ping"}]`)
	times := measure.InTurns(sized(61),
		timed(func() any {
			reply, err := viaGateway.call(http.StatusOK)
			harness.Must(b, err)
			var job jobs.Job
			harness.Must(b, json.Unmarshal(reply, &job))
			harness.WantSuccess(b, job, "true")
			return string(job.Minions[0].Result)
		}),
		timed(func() any {
			jid, err := bare.ping(b.Context(), "web1")
			harness.Must(b, err)
			for patience := time.After(harness.Patience); ; {
				select {
				case e := <-returns:
					if e.Data.Str("jid") == jid {
						return e.Data.Get("return")
					}
				case <-patience:
					return "nothing"
				}
			}
		}),
		timed(func() any {
			reply, err := viaSaltAPI.call(http.StatusOK)
			harness.Must(b, err)
			results, err := returned[map[string]any](reply)
			harness.Must(b, err)
			return results["web1"]
		}))
	const load = "`test.ping` and wait, median"
	own := table.Milliseconds(times[0])
	report(b,
		table.Row{Load: load, Saltgate: own, Peer: peerClient, Against: table.Milliseconds(times[1]), Target: table.RatioAtMost(1.1)},
		table.Row{Load: load, Saltgate: own, Peer: peerSaltAPI, Against: table.Milliseconds(times[2])})
}

// BenchmarkSubmit counts the jobs that are accepted for a minion that is offline.
func BenchmarkSubmit(b *testing.B) {
	l := harness.StartLab(b, lab.Options{})
	harness.Must(b, l.AddOfflineMinion("away"))
	api, _ := startSaltAPI(b, l)
	bare := newBareClient(b, l)

	// rate checks that each submit made a job of its own in the master's cache.
	var seen sync.Map
	rate := func(duration time.Duration, connect func() (submit func() (jid string, err error))) (int, float64) {
		return hammer(b, sized(duration), func() func() error {
			submit := connect()
			return func() error {
				jid, err := submit()
				if _, twice := seen.LoadOrStore(jid, true); err == nil && (twice || !isCached(bare.Config(), jid)) {
					return fmt.Errorf("the master has no new job %q", jid)
				}
				return err
			}
		})
	}
	direct := func() func() (string, error) {
		own := bareClient{salt.New(bare.Config(), nil), bare.credentials} // with a connection of its own
		b.Cleanup(own.Close)
		return func() (string, error) { return own.ping(b.Context(), "away") }
	}
	rate(time.Second, direct) // each of the master's workers loads its modules
	master := measure.Process(l.MasterPID())
	var ownCPU, masterCPU []time.Duration // for each submit
	rates := measure.InTurns(3,
		func() float64 {
			// It runs only for its own turn, or it would track and probe the peers' jobs.
			g := startGateway(b, l.ConfigDir(), "", "")
			defer g.Stop()
			e := g.as(b, harness.Admin)
			ownBefore, masterBefore := g.CPU(b), master.CPU(b)
			submits, perSecond := rate(4*time.Second, func() func() (string, error) {
				c := e.caller(b, http.MethodPost, "/v1/jobs", `{"target":"away","function":"test.ping"}`)
				return func() (string, error) {
					var job struct{ JID string }
					reply, err := c.call(http.StatusAccepted)
					if err == nil {
						err = json.Unmarshal(reply, &job)
					}
					return job.JID, err
				}
			})
			ownCPU = append(ownCPU, (g.CPU(b)-ownBefore)/time.Duration(submits))
			masterCPU = append(masterCPU, (master.CPU(b)-masterBefore)/time.Duration(submits))
			return perSecond
		},
		func() float64 {
			_, perSecond := rate(4*time.Second, direct)
			return perSecond
		},
		func() float64 {
			_, perSecond := rate(4*time.Second, func() func() (string, error) {
				c := api.caller(b, http.MethodPost, "/", `[{"client":"local_async","tgt":"away","fun":"test.ping"}]`)
				return func() (string, error) {
					reply, err := c.call(http.StatusOK)
					if err != nil {
						return "", err
					}
					job, err := returned[struct{ JID string }](reply)
					return job.JID, err
				}
			})
			return perSecond
		})
	const load = "Submits"
	own := table.PerSecond(rates[0])
	report(b,
		table.Row{Load: load, Saltgate: own, Peer: peerClient, Against: table.PerSecond(rates[1]), Target: table.RatioAtLeast(0.8)},
		table.Row{Load: load, Saltgate: own, Peer: peerSaltAPI, Against: table.PerSecond(rates[2]), Target: table.RatioAtLeast(10)},
		table.Row{
			Load: "CPU time for each submit", Saltgate: table.Milliseconds(measure.Median(ownCPU)),
			Peer: "the master", Against: table.Milliseconds(measure.Median(masterCPU)),
		})
}

func isCached(master *salt.Config, jid string) bool {
	digest := fmt.Sprintf("%x", sha256.Sum256([]byte(jid)))
	_, err := os.Stat(filepath.Join(master.CacheDir, "jobs", digest[:2], digest[2:]))
	return err == nil
}

// BenchmarkRead counts the reads of one finished job. Each reply must equal the first.
func BenchmarkRead(b *testing.B) {
	l := harness.StartLab(b, lab.Options{Minions: []string{"web1"}})
	g := startGateway(b, l.ConfigDir(), "", "")
	c := g.login(b)
	job := c.Run(`{"target":"web1","function":"test.ping"}`)
	harness.WantSuccess(b, job, "true")
	path := "/v1/jobs/" + job.ID
	body := []byte(c.Get(path).Want(http.StatusOK).Body)

	read := func(e endpoint, path string, want []byte, duration time.Duration) (int, float64) {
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
	// turn also adds up what the server's CPU has done, which the client's share does not blur.
	type work struct{ reads, seconds float64 }
	turn := func(e endpoint, process measure.Process, path string, total *work) func() float64 {
		return func() float64 {
			before := process.CPU(b)
			reads, perSecond := read(e, path, body, time.Second)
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
	_, slow := read(api, "/jobs/"+*job.JID, first, 6*time.Second)

	const load = "Reads of a finished job"
	own := table.PerSecond(rates[0])
	report(b,
		table.Row{Load: load, Saltgate: own, Peer: peerHandler, Against: table.PerSecond(rates[1]), Target: table.RatioAtLeast(0.5)},
		table.Row{Load: load, Saltgate: own, Peer: peerSaltAPI, Against: table.PerSecond(slow), Target: table.RatioAtLeast(3000)},
		table.Row{Load: load, Saltgate: perCPUSecond(ownWork.reads / ownWork.seconds), Peer: peerHandler, Against: perCPUSecond(bareWork.reads / bareWork.seconds)},
		table.Row{Load: "Reads by jid, which go to the database", Saltgate: table.PerSecond(rates[2]), Peer: peerSaltAPI, Against: table.PerSecond(slow)})
}

func perCPUSecond(rate float64) table.Figure { return table.Figure{Value: rate, Unit: "/CPU s"} }
