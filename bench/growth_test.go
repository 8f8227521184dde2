package bench

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"saltgate/bench/measure"
	"saltgate/bench/replay"
	"saltgate/bench/table"
	"saltgate/internal/base/value"
)

const (
	growthFactor = 10
	// growthAllowed leaves room for caches and for the collector. A square would give 100.
	growthAllowed = 15
	growthMinions = 1000
)

// growingInput is one kind of input. prepare returns what sends it once, at a size, and awaits the answer.
type growingInput struct {
	name    string // with a place for the size
	usual   int
	prepare func(f *fleet, size int) (send func())
}

var growingInputs = []growingInput{
	{"A result of %s states", 300, func(f *fleet, size int) func() {
		return oneReturn(f, `{"target":"web000000","function":"state.apply"}`, f.master.States(size))
	}},
	{"A result of %s secret headers", 5600, func(f *fleet, size int) func() {
		return oneReturn(f, `{"target":"web000000","function":"cmd.run","args":["true"]}`, strings.Repeat(`"authorization:x`, size))
	}},
	{"A pcre target of %s optional groups", 300, func(f *fleet, size int) func() {
		return onePreview(f, "pcre", strings.Repeat("(a|b)?", size)+"web")
	}},
	{"A compound target of %s globs", 300, func(f *fleet, size int) func() {
		return onePreview(f, "compound", strings.Repeat("*-db? or ", size)+"web*")
	}},
	{"A list of %s arguments", 1000, func(f *fleet, size int) func() {
		args := make([]any, size)
		for n := range args {
			args[n] = fmt.Sprintf("sync --depot /srv/%d --password Zq7-%d", n, n)
		}
		return oneReturn(f, string(value.JSON(value.MapOf("target", "web000000", "function", "test.arg", "args", args))), true)
	}},
}

func oneReturn(f *fleet, request string, result any) func() {
	return func() {
		id, published := f.submit(request)
		f.master.Send(published.Return(replay.MinionID(0), result, 0))
		if job := f.await(id); job.Counts.Succeeded != 1 {
			f.b.Fatalf("the job ended with %+v", job.Counts)
		}
		f.admin.get("/v1/jobs/"+id+"/minions/"+replay.MinionID(0), nil)
	}
}

func onePreview(f *fleet, kind, target string) func() {
	body := string(value.JSON(value.MapOf("target", target, "target_type", kind)))
	return func() {
		var preview struct{ Minions []string }
		f.admin.do(http.MethodPost, "/v1/targets/preview", body, &preview)
		if len(preview.Minions) != growthMinions {
			f.b.Fatalf("the target matched %d minions", len(preview.Minions))
		}
	}
}

// BenchmarkGrowth sends a result, a target and a list of arguments at a usual size, and at ten times that.
func BenchmarkGrowth(b *testing.B) { eachBuild(b, loadGrowth) }

func loadGrowth(b *testing.B) {
	for _, input := range growingInputs {
		usual := sized(input.usual)
		usualTime, usualMemory := runGrowth(b, input, usual)
		largeTime, largeMemory := runGrowth(b, input, growthFactor*usual)
		report(b,
			table.Row{
				Load: fmt.Sprintf(input.name, count(growthFactor*usual)) + " (replayed): time", Saltgate: table.Milliseconds(largeTime),
				Peer: "a tenth", Against: table.Milliseconds(usualTime), Target: table.RatioAtMost(growthAllowed),
			},
			table.Row{
				Load: "The same: peak memory above idle", Saltgate: table.Megabytes(largeMemory),
				Peer: "a tenth", Against: table.Megabytes(usualMemory), Target: table.RatioAtMost(growthAllowed),
			},
		)
	}
}

// runGrowth starts a gateway for one size, since a process's peak memory never falls.
func runGrowth(b *testing.B, input growingInput, size int) (median time.Duration, memory int64) {
	f := startFleet(b, growthMinions)
	defer f.Stop()
	send, idle := input.prepare(f, size), f.Memory(b)
	times := make([]time.Duration, max(sized(9), 3))
	for i := range times {
		began := time.Now()
		send()
		times[i] = time.Since(began)
	}
	return measure.Median(times), f.PeakMemory(b) - idle
}
