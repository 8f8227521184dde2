// Package bench holds the benchmarks. Each reports a ratio to a peer in the same run, on real Salt.
package bench

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"saltgate/companion"
	"saltgate/e2e/harness"
	"saltgate/internal/lab"
)

func TestMain(m *testing.M) { harness.Main(m) }

// BenchmarkCompanion compares a minion that has the companion with a stock one.
func BenchmarkCompanion(b *testing.B) {
	var states strings.Builder
	for n := range 300 {
		fmt.Fprintf(&states, "state-%d: test.succeed_without_changes\n", n)
	}
	for _, version := range []string{lab.Salt3008, lab.Salt3006} {
		b.Run(version, func(b *testing.B) {
			l := harness.StartLab(b, lab.Options{Version: version, Minions: []string{"with", "without"}, Files: map[string]string{"many.sls": states.String()}})
			_, err := companion.Write(l.FileRoot(), companion.Minion)
			harness.Must(b, err)
			c := harness.StartGateway(b, l, "").Login(b, harness.Admin)
			harness.WantSuccess(b, c.Post("/v1/companion/sync?wait=true", `{"target":"with"}`).Want(http.StatusOK).Job(), "")

			b.Run("ping", func(b *testing.B) {
				compare(b, c, 201, `{"target":"with","function":"test.ping"}`, `{"target":"without","function":"test.ping"}`)
			})
			// The peer reports no progress at all.
			const apply = `{"target":%q,"function":"state.apply","args":["many"]%s}`
			b.Run("300 states", func(b *testing.B) {
				compare(b, c, 21, fmt.Sprintf(apply, "with", ""), fmt.Sprintf(apply, "without", `,"progress":false`))
			})
		})
	}
}

// compare runs two jobs in turn, and reports the medians of the times from their creation to their end.
func compare(b *testing.B, c *harness.Client, rounds int, with, without string) {
	times := map[string][]time.Duration{}
	for range rounds * b.N {
		for _, body := range []string{with, without} {
			job := c.For(b).Run("%s", body)
			harness.WantSuccess(b, job, "")
			times[body] = append(times[body], job.EndedAt.Sub(job.CreatedAt))
		}
	}
	median := func(body string) float64 {
		return slices.Sorted(slices.Values(times[body]))[len(times[body])/2].Seconds() * 1000
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(with), "ms-with")
	b.ReportMetric(median(without), "ms-without")
	b.ReportMetric(median(with)/median(without), "ratio")
}
