package bench

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"saltgate/bench/measure"
	"saltgate/bench/replay"
	"saltgate/bench/table"
	"saltgate/internal/base/value"
)

// commandResult is 1 KB of what cmd.run_all returns. One minion in 100 fails.
func commandResult(minion int) (result value.Map, retcode int) {
	var out strings.Builder
	for line := 0; out.Len() < 960; line++ {
		fmt.Fprintf(&out, "Dec 25 03:55:%02d %s app[%d]: served /items/%d in %d ms\n", line,
			replay.MinionID(minion), 1000+minion, minion*31+line, line*7)
	}
	if minion%100 == 50 {
		retcode = 1
	}
	return value.MapOf("pid", 1000+minion, "retcode", retcode, "stdout", out.String(), "stderr", ""), retcode
}

type bigJobCost struct {
	submit, returns, cpu time.Duration
	memory               int64
}

// BenchmarkBigJob has a whole fleet answer one job at once, in a random order.
func BenchmarkBigJob(b *testing.B) { eachBuild(b, loadBigJob) }

func loadBigJob(b *testing.B) {
	minions := sized(60_000)
	few := max(minions/10, 2)
	tenth, _ := runBigJob(b, few)
	full, reads := runBigJob(b, minions)

	load, peer := fmt.Sprintf("One job of %s minions, 1 KB returns (replayed): ", count(minions)), count(few)+" minions"
	each := func(d time.Duration, n int) table.Figure {
		return table.Figure{Value: d.Seconds() * 1e6 / float64(n), Unit: "µs"}
	}
	rate := func(c bigJobCost, n int) table.Figure { return table.PerSecond(float64(n) / c.returns.Seconds()) }
	report(b,
		table.Row{
			Load: load + "returns tracked and stored", Saltgate: rate(full, minions), Peer: peer,
			Against: rate(tenth, few), Target: table.AtLeast(20_000),
		},
		table.Row{
			Load: "The same: peak memory", Saltgate: table.Megabytes(full.memory), Peer: peer,
			Against: table.Megabytes(tenth.memory), Target: table.AtMost(500),
		},
		table.Row{Load: "The same: CPU for each minion", Saltgate: each(full.cpu, minions), Peer: peer, Against: each(tenth.cpu, few)},
		table.Row{Load: "The same: submit, for each minion", Saltgate: each(full.submit, minions), Peer: peer, Against: each(tenth.submit, few)},
	)
	report(b, reads...)
}

func runBigJob(b *testing.B, minions int) (cost bigJobCost, reads []table.Row) {
	f, results, retcodes := startFleet(b, minions), make([]value.Map, minions), make([]int, minions)
	for n := range results {
		results[n], retcodes[n] = commandResult(n)
	}
	small, published := f.submit(`{"target":["web000000","web000001"],"function":"cmd.run_all","args":["journalctl -n 15"]}`)
	answer := func(n int) []byte { return published.Return(replay.MinionID(n), results[n], retcodes[n]) }
	f.master.Send(answer(0), answer(1))
	f.await(small)

	began, cpu := time.Now(), f.CPU(b)
	id, published := f.submit(`{"target":"*","function":"cmd.run_all","args":["journalctl -n 15"]}`)
	cost.submit = time.Since(began)
	frames := make([][]byte, minions) // made beforehand, since the stand-in shares the cores
	for i, n := range rand.New(rand.NewPCG(1, 2)).Perm(minions) {
		frames[i] = answer(n)
	}
	began = time.Now()
	f.master.Stream(b.Context(), minions, 0, func(n int) []byte { return frames[n] })
	job := f.await(id)
	cost.returns, cost.cpu, cost.memory = time.Since(began), f.CPU(b)-cpu, f.PeakMemory(b)
	f.SaveProfile()
	if failed := (minions + 49) / 100; job.Counts.Failed != failed || job.Counts.Succeeded != minions-failed {
		b.Fatalf("the job ended with %+v", job.Counts)
	}

	read := func(load string, as *reader, rounds int, target table.Target) table.Row {
		times := measure.InTurns(rounds, as.timer("/v1/jobs/"+id), as.timer("/v1/jobs/"+small))
		return table.Row{
			Load: load, Saltgate: table.Milliseconds(times[0]), Peer: "2 minions", Against: table.Milliseconds(times[1]),
			Target: target,
		}
	}
	reads = []table.Row{
		read("The same: its summary read", f.admin, 301, table.RatioAtMost(10)),
		read("The same: by a user who may see only some of its minions", newReader(b, f.gateway, partOwner), 3, table.Target{}),
	}
	f.verify(id, func(n int) json.RawMessage { return value.JSON(results[n]) })
	return cost, reads
}
