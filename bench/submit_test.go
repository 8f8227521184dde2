package bench

import (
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
)

// BenchmarkSubmit counts the jobs that are accepted for a minion that is offline.
func BenchmarkSubmit(b *testing.B) { eachBuild(b, loadSubmit) }

func loadSubmit(b *testing.B) {
	l := harness.StartLab(b, lab.Options{})
	harness.Must(b, l.AddOfflineMinion("away"))
	api, _ := startSaltAPI(b, l)
	bare := newBareClient(b, l)

	direct := func() submitFunc {
		own := bareClient{salt.New(bare.Config(), nil), bare.credentials} // with a connection of its own
		b.Cleanup(own.Close)
		return func() (string, error) { return own.submit(b.Context(), "away", "test.ping") }
	}
	hammerSubmits(b, bare.Config(), time.Second, direct) // each of the master's workers loads its modules
	const round = 2 * time.Second
	master := measure.Process(l.MasterPID())
	var ownCPU, masterCPU []time.Duration // for each submit
	rates := measure.InTurns(7,
		func() float64 {
			// It runs only for its own turn, or it would track and probe the peers' jobs.
			g := startGateway(b, l, "", "")
			defer g.Stop()
			e := g.as(b, harness.Admin)
			ownBefore, masterBefore := g.CPU(b), master.CPU(b)
			submits, perSecond := hammerSubmits(b, bare.Config(), round, submitsTo(b, e, `{"target":"away","function":"test.ping"}`))
			ownCPU = append(ownCPU, (g.CPU(b)-ownBefore)/time.Duration(submits))
			masterCPU = append(masterCPU, (master.CPU(b)-masterBefore)/time.Duration(submits))
			return perSecond
		},
		func() float64 {
			_, perSecond := hammerSubmits(b, bare.Config(), round, direct)
			return perSecond
		},
		func() float64 {
			_, perSecond := hammerSubmits(b, bare.Config(), round, func() submitFunc {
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

// submitted holds the jids of all loads, which are times.
var submitted sync.Map

// A submitFunc makes one job, on a connection of its own.
type submitFunc = func() (jid string, err error)

// hammerSubmits checks that each submit made a job of its own in the master's cache.
func hammerSubmits(b *testing.B, master *salt.Config, duration time.Duration, connect func() submitFunc) (int, float64) {
	return hammer(b, sized(duration), func() func() error {
		submit := connect()
		return func() error {
			jid, err := submit()
			if _, twice := submitted.LoadOrStore(jid, true); err == nil && (twice || !isCached(master, jid)) {
				return fmt.Errorf("the master has no new job %q", jid)
			}
			return err
		}
	})
}

// submitsTo connects to a gateway, for [hammerSubmits].
func submitsTo(b *testing.B, e endpoint, body string) func() submitFunc {
	return func() submitFunc {
		c := e.caller(b, http.MethodPost, "/v1/jobs", body)
		return func() (string, error) {
			var job struct{ JID string }
			reply, err := c.call(http.StatusAccepted)
			if err == nil {
				err = json.Unmarshal(reply, &job)
			}
			return job.JID, err
		}
	}
}

func isCached(master *salt.Config, jid string) bool {
	digest := fmt.Sprintf("%x", sha256.Sum256([]byte(jid)))
	_, err := os.Stat(filepath.Join(master.CacheDir, "jobs", digest[:2], digest[2:]))
	return err == nil
}
