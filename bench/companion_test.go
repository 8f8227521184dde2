package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"saltgate/bench/measure"
	"saltgate/bench/table"
	"saltgate/e2e/harness"
	"saltgate/internal/lab"
)

// BenchmarkCompanion compares a minion that has the companion with a stock one, by the time
// from a job's creation to its end.
func BenchmarkCompanion(b *testing.B) {
	var states strings.Builder
	for n := range 300 {
		fmt.Fprintf(&states, "state-%d: test.succeed_without_changes\n", n)
	}
	for _, version := range []string{lab.Salt3008, lab.Salt3006} {
		runPart(b, version, func(b *testing.B) {
			l := harness.StartLab(b, lab.Options{
				Version: version, Minions: []string{"with", "without"},
				Files: map[string]string{"many.sls": states.String()},
			})
			c := startGateway(b, l, "", "").login(b)
			syncCompanion(b, l, c, "with")

			run := func(minion, fields string) func() time.Duration {
				return func() time.Duration {
					job := c.Run(`{"target":%q,%s}`, minion, fields)
					harness.WantSuccess(b, job, "")
					return job.EndedAt.Sub(job.CreatedAt)
				}
			}
			compare := func(load string, rounds int, with, without string, target table.Target) {
				times := measure.InTurns(sized(rounds), run("with", with), run("without", without))
				report(b, table.Row{
					Load:     fmt.Sprintf("Companion on %s: %s", version, load),
					Saltgate: table.Milliseconds(times[0]), Peer: "stock minion", Against: table.Milliseconds(times[1]), Target: target,
				})
			}
			const ping, apply = `"function":"test.ping"`, `"function":"state.apply","args":["many"]`
			compare("`test.ping`", 121, ping, ping, table.RatioAtMost(1.1))
			compare("`test.ping` with `on_timeout: kill`", 21, ping+`,"on_timeout":"kill"`, ping, table.Target{})
			compare("300 quick states", 11, apply, apply+`,"progress":false`, table.RatioAtMost(1.2))
		})
	}
}
