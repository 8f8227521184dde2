package bench

import (
	"encoding/json"
	"fmt"
	"regexp"
	"testing"
	"time"

	"saltgate/bench/replay"
	"saltgate/bench/table"
	"saltgate/e2e/harness"
	"saltgate/internal/base/value"
)

var overloaded = regexp.MustCompile(`saltgate_gaps_total\{reason="overload"\} [1-9]`)

type highstateCost struct {
	cpu             time.Duration
	memory, results int64
	overflowed      bool
}

// BenchmarkHighstate has minions return 200 states each: at a steady rate, and then all at
// once, when any that Saltgate cannot hold in memory must come from the job cache.
func BenchmarkHighstate(b *testing.B) { eachBuild(b, loadHighstate) }

func loadHighstate(b *testing.B) {
	const perSecond = 250
	minions := sized(5000)
	few := max(minions/10, 1)
	tenth, burst, full := runHighstate(b, few, perSecond), runHighstate(b, minions, 0), runHighstate(b, minions, perSecond)

	load := fmt.Sprintf("Highstates of 200 states from %s minions, %v in all (replayed): peak memory at %d/s",
		count(minions), table.Megabytes(full.results), perSecond)
	peer := count(few) + " minions"
	each := func(c highstateCost, n int) table.Figure { return table.Milliseconds(c.cpu / time.Duration(n)) }
	atOnce := "The same: peak memory if all come at once"
	if burst.overflowed {
		atOnce += ", and some from the job cache"
	}
	report(b,
		table.Row{
			Load: load, Saltgate: table.Megabytes(full.memory), Peer: peer, Against: table.Megabytes(tenth.memory),
			Target: table.RatioAtMost(2),
		},
		table.Row{Load: "The same: CPU for each minion", Saltgate: each(full, minions), Peer: peer, Against: each(tenth, few)},
		table.Row{Load: atOnce, Saltgate: table.Megabytes(burst.memory)},
	)
}

func runHighstate(b *testing.B, minions int, perSecond float64) (cost highstateCost) {
	f := startFleet(b, minions)
	states := f.master.States(200)
	result := func(n int) value.Map { // its last state tells it from the others
		last := states[len(states)-1]
		state, _ := last.Value.(value.Map)
		return states.With(last.Key, state.With("comment", "Done on "+replay.MinionID(n)))
	}
	cpu := f.CPU(b)
	id, published := f.submit(`{"target":"*","function":"state.apply"}`)
	frames := make([][]byte, minions)
	for n := range frames {
		frames[n] = published.Return(replay.MinionID(n), result(n), 0)
		if perSecond == 0 {
			harness.Must(b, published.Cache(replay.MinionID(n), result(n), 0))
		}
	}
	f.master.Stream(b.Context(), minions, perSecond, func(n int) []byte { return frames[n] })
	if job := f.await(id); job.Counts.Succeeded != minions || job.Counts.Changed != minions {
		b.Fatalf("the job ended with %+v", job.Counts)
	}
	cost.cpu, cost.memory = f.CPU(b)-cpu, f.PeakMemory(b)
	f.SaveProfile()
	cost.overflowed = overloaded.MatchString(f.login(b).Get("/metrics").Body)
	f.verify(id, func(n int) json.RawMessage {
		text := value.JSON(result(n))
		cost.results += int64(len(text))
		return text
	})
	return cost
}
