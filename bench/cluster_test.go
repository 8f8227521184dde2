package bench

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	"saltgate/bench/measure"
	"saltgate/bench/replay"
	"saltgate/bench/table"
	"saltgate/e2e/harness"
	"saltgate/internal/base/value"
	"saltgate/internal/lab"
	"saltgate/internal/lab/services"
	"saltgate/internal/salt"
	"saltgate/jobs"
)

const peerAlone = "one gateway on SQLite"

// BenchmarkCluster gives the cost of a cluster beside the default. Each mode has the master to
// itself, since either would slow the other down by recording its jobs.
func BenchmarkCluster(b *testing.B) {
	if missing := services.Missing(); missing != "" {
		leaveOut(b, "it needs "+missing)
	}
	runPart(b, "Requests", loadClusterRequests)
	runPart(b, "Returns", loadClusterReturns)
}

// startCluster runs two gateways and a connector, set as [startGateway] sets one.
func startCluster(b *testing.B, master harness.Master) *harness.Cluster {
	return harness.StartCluster(b, harness.ClusterOptions{
		Masters: []harness.NamedMaster{{Name: "east", Master: master}}, Gateways: 2,
		Build: measuredBuild(b), Config: gatewayConfig, Postgres: services.PostgresOptions{Sync: true},
	})
}

func loadClusterRequests(b *testing.B) {
	l := harness.StartLab(b, lab.Options{Minions: []string{"web1"}})
	harness.Must(b, l.AddOfflineMinion("away"))
	master, err := salt.LoadConfig(l.ConfigDir())
	harness.Must(b, err)

	g := startGateway(b, l, "", "")
	alone := measureRequests(b, master, g)[0]
	g.Stop()
	cluster := startCluster(b, l)
	leader := cluster.Leader(b)
	costs := measureRequests(b, master, measured(b, leader), measured(b, cluster.Follower(b)))
	if !leader.IsLeader(b) {
		b.Fatal("the leader changed during the load")
	}

	add := func(load string, figure func(requestCost) table.Figure) {
		for i, way := range []string{"Cluster: " + load + ", through the leader", "The same, through the other gateway"} {
			report(b, table.Row{Load: way, Saltgate: figure(costs[i]), Peer: peerAlone, Against: figure(alone)})
		}
	}
	add("`test.ping` and wait", func(c requestCost) table.Figure { return table.Milliseconds(c.ping) })
	add("submits", func(c requestCost) table.Figure { return table.PerSecond(c.submits) })
	add("reads of a finished job", func(c requestCost) table.Figure { return table.PerSecond(c.reads) })
}

type requestCost struct {
	ping           time.Duration
	reads, submits float64 // a second
}

// measureRequests has the gateways take turns. Submits come last, since their jobs stay open.
func measureRequests(b *testing.B, master *salt.Config, gateways ...*gateway) (costs []requestCost) {
	var pings []func() time.Duration
	var reads, submits []func() float64
	for _, g := range gateways {
		e := g.as(b, harness.Admin)
		ping, last := pinger(b, e)
		ping() // Salt loads its modules at their first use
		pings, reads, submits = append(pings, ping), append(reads, rereader(b, e, "/v1/jobs/"+last.ID)), append(submits, submitter(b, e, master))
	}
	pingTimes, readRates := measure.InTurns(sized(15), pings...), measure.InTurns(3, reads...)
	submits[0]() // and so does each of the master's workers
	for i, rate := range measure.InTurns(3, submits...) {
		costs = append(costs, requestCost{pingTimes[i], readRates[i], rate})
	}
	return costs
}

// pinger also returns where it keeps its last job.
func pinger(b *testing.B, e endpoint) (ping func() time.Duration, last *jobs.Job) {
	c, last := e.caller(b, http.MethodPost, "/v1/jobs?wait=true", `{"target":"web1","function":"test.ping"}`), new(jobs.Job)
	return func() time.Duration {
		time.Sleep(100 * time.Millisecond) // for the last job's process to end
		start := time.Now()
		reply, err := c.call(http.StatusOK)
		took := time.Since(start)
		harness.Must(b, err)
		*last = jobs.Job{}
		harness.Must(b, json.Unmarshal(reply, last))
		harness.WantSuccess(b, *last, "true")
		return took
	}, last
}

func rereader(b *testing.B, e endpoint, path string) func() float64 {
	return func() float64 {
		first, err := e.caller(b, http.MethodGet, path, "").call(http.StatusOK)
		harness.Must(b, err)
		_, perSecond := hammerReads(b, e, path, first, 700*time.Millisecond)
		return perSecond
	}
}

// submitter puts off the probes of its jobs, which would fall into another's turn.
func submitter(b *testing.B, e endpoint, master *salt.Config) func() float64 {
	return func() float64 {
		_, perSecond := hammerSubmits(b, master, 1500*time.Millisecond,
			submitsTo(b, e, `{"target":"away","function":"test.ping","connect_timeout":240}`))
		return perSecond
	}
}

func loadClusterReturns(b *testing.B) {
	minions := max(sized(10_000), 2)
	f := startFleet(b, minions)
	alone := f.returnRate()
	f.Stop()
	f.gateway = measured(b, startCluster(b, f.master).Leader(b))
	f.admin = newReader(b, f.gateway, harness.Admin)
	report(b, table.Row{
		Load:     fmt.Sprintf("Cluster: one job of %s minions, 1 KB returns (replayed): returns tracked and stored", count(minions)),
		Saltgate: f.returnRate(), Peer: peerAlone, Against: alone,
	})
}

// returnRate has every minion answer one job, and reads the results back.
func (f *fleet) returnRate() table.Figure {
	id, published := f.submit(`{"target":"*","function":"cmd.run_all","args":["journalctl -n 15"]}`)
	frames, results := make([][]byte, len(f.master.Minions())), make([]json.RawMessage, len(f.master.Minions()))
	for n := range frames {
		result, retcode := commandResult(n)
		frames[n], results[n] = published.Return(replay.MinionID(n), result, retcode), value.JSON(result)
	}
	began := time.Now()
	f.master.Stream(f.b.Context(), len(frames), 0, func(n int) []byte { return frames[n] })
	f.await(id)
	took := time.Since(began)
	f.readBack(id, func(n int) json.RawMessage { return results[n] })
	return table.PerSecond(float64(len(frames)) / took.Seconds())
}
