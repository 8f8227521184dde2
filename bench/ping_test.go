package bench

import (
	"fmt"
	"net/http"
	"testing"

	"saltgate/bench/measure"
	"saltgate/bench/table"
	"saltgate/e2e/harness"
	"saltgate/internal/lab"
)

// BenchmarkPing times a test.ping from its request to its result.
func BenchmarkPing(b *testing.B) { eachBuild(b, loadPing) }

func loadPing(b *testing.B) {
	l := harness.StartLab(b, lab.Options{Minions: []string{"web1"}})
	own := startGateway(b, l, "", ignorePeers).as(b, harness.Admin)
	api, _ := startSaltAPI(b, l)
	bare := newWaitingClient(b, l)
	apiCaller := api.caller(b, http.MethodPost, "/", `[{"client":"local","tgt":"web1","fun":"test.ping"}]`)
	viaSaltAPI := func() (string, error) {
		reply, err := apiCaller.call(http.StatusOK)
		if err != nil {
			return "", err
		}
		results, err := returned[map[string]any](reply)
		return fmt.Sprint(results["web1"]), err
	}
	pings := measure.InTurns(sized(41),
		timed(b, own.waiter(b, "web1", "test.ping"), "true"),
		timed(b, bare.waiter(b, "web1", "test.ping"), "true"),
		timed(b, viaSaltAPI, "true"))

	const load = "`test.ping` and wait"
	ms := table.Milliseconds
	report(b,
		table.Row{Load: load, Saltgate: ms(pings[0]), Peer: peerClient, Against: ms(pings[1]), Target: table.RatioAtMost(1.1)},
		table.Row{Load: load, Saltgate: ms(pings[0]), Peer: peerSaltAPI, Against: ms(pings[2])})
}
