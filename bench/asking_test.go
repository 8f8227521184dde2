package bench

import (
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"saltgate/bench/measure"
	"saltgate/bench/table"
	"saltgate/e2e/harness"
	"saltgate/internal/base/value"
	"saltgate/internal/lab"
)

// ignorePeers keeps Saltgate from recording and probing the jobs of the peers that it is compared with.
const ignorePeers = `history: {ignore_functions: ["*"]}`

// syncCompanion gives one minion the companion.
func syncCompanion(b *testing.B, l *lab.Lab, c *harness.Client, minion string) {
	measuredBuild(b).Output(b, "companion", "write", l.FileRoot())
	synced := c.Post("/v1/companion/sync?wait=true", fmt.Sprintf(`{"target":%q}`, minion))
	harness.WantSuccess(b, synced.Want(http.StatusOK).Job(), "")
}

// BenchmarkProbes counts what minions are asked during a healthy job.
func BenchmarkProbes(b *testing.B) { eachBuild(b, loadProbes) }

func loadProbes(b *testing.B) {
	l := harness.StartLab(b, lab.Options{Minions: []string{"with", "without", "outside", "plain"}})
	g := startGateway(b, l, "", "")
	syncCompanion(b, l, g.login(b), "with")
	own, bare, bus := g.as(b, harness.Admin), newWaitingClient(b, l), harness.NewBusTally(b, l)
	seconds := max(sized(120), 10) // or nobody would ask anything

	var all errgroup.Group
	for _, minion := range []string{"with", "without"} {
		run := own.waiter(b, minion, "test.sleep", seconds)
		all.Go(func() error { return wantTrue(run()) })
	}
	all.Go(func() error { return wantTrue(bare.waiter(b, "outside", "test.sleep", seconds)()) })
	all.Go(func() error {
		_, err := l.Run(b.Context(), "salt", "plain", "test.sleep", strconv.Itoa(seconds))
		return err
	})
	harness.Must(b, all.Wait())
	if len(bus.Probes("without")) == 0 {
		b.Fatal("no probe was seen on the bus, so none was counted")
	}

	row := func(load, minion string, limit float64) table.Row {
		return table.Row{
			Load: load, Saltgate: table.Probes(len(bus.Probes(minion))),
			Peer: "the `salt` command", Against: table.Probes(bus.FindJobs("plain")), Target: table.AtMost(limit),
		}
	}
	report(b,
		row(fmt.Sprintf("Probes during a healthy job of %d s: with the companion", seconds), "with", 2),
		row("The same, on a stock minion", "without", 10),
		row("The same, for a job from outside", "outside", 3))
}

// BenchmarkBurst times many short jobs that are sent to one minion at once.
func BenchmarkBurst(b *testing.B) { eachBuild(b, loadBurst) }

func loadBurst(b *testing.B) {
	l := harness.StartLab(b, lab.Options{Minions: []string{"with", "without"}})
	g := startGateway(b, l, "", ignorePeers)
	syncCompanion(b, l, g.login(b), "with")
	own, bare, jobs := g.as(b, harness.Admin), newWaitingClient(b, l), sized(50)

	burst := func(prepare func() runJob) func() time.Duration {
		harness.Must(b, wantTrue(prepare()())) // Salt loads its modules at their first use
		return func() time.Duration {
			runs := make([]runJob, jobs)
			for i := range runs {
				runs[i] = prepare()
			}
			time.Sleep(time.Second) // for the last burst's processes to end
			var all errgroup.Group
			start := time.Now()
			for _, run := range runs {
				all.Go(func() error { return wantTrue(run()) })
			}
			harness.Must(b, all.Wait())
			return time.Since(start)
		}
	}
	times := measure.InTurns(sized(5),
		burst(func() runJob { return bare.waiter(b, "without", "test.sleep", 3) }),
		burst(func() runJob { return own.waiter(b, "without", "test.sleep", 3) }),
		burst(func() runJob { return own.waiter(b, "with", "test.sleep", 3) }))

	row := func(load string, took time.Duration, limit float64) table.Row {
		return table.Row{
			Load: load, Saltgate: table.Milliseconds(took),
			Peer: peerClient, Against: table.Milliseconds(times[0]), Target: table.RatioAtMost(limit),
		}
	}
	report(b,
		row(fmt.Sprintf("%d × `test.sleep 3` at once on one minion", jobs), times[1], 1.2),
		row("The same, with the companion", times[2], 1.4))
}

// BenchmarkQuick times quick functions other than test.ping, from the request to the result.
func BenchmarkQuick(b *testing.B) { eachBuild(b, loadQuick) }

func loadQuick(b *testing.B) {
	l := harness.StartLab(b, lab.Options{Minions: []string{"web1"}})
	own, bare := startGateway(b, l, "", ignorePeers).as(b, harness.Admin), newWaitingClient(b, l)
	for _, call := range []struct{ function, argument, result string }{
		{"test.echo", "hello", "hello"},
		{"grains.get", "id", "web1"},
		{"cmd.run", "echo hello", "hello"},
	} {
		want := string(value.JSON(call.result))
		times := measure.InTurns(sized(31),
			timed(b, own.waiter(b, "web1", call.function, call.argument), want),
			timed(b, bare.waiter(b, "web1", call.function, call.argument), want))
		report(b, table.Row{
			Load: fmt.Sprintf("`%s` and wait", call.function), Saltgate: table.Milliseconds(times[0]),
			Peer: peerClient, Against: table.Milliseconds(times[1]), Target: table.RatioAtMost(1.1),
		})
	}
}
