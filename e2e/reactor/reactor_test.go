// Package reactor_test fires events at real masters: first with Salt's own reactor, then with the traced engine.
package reactor_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"saltgate/e2e/harness"
	"saltgate/internal/base/paging"
	"saltgate/internal/features/reactor"
	"saltgate/internal/lab"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt"
	"saltgate/jobs"
)

func TestMain(m *testing.M) { harness.Main(m) }

const config = harness.AllowSlowMinions + `
events:
  grants:
    - {user: "file:admin", fire: [fault/, salt/, saltgate/]}
    - {user: "file:tester", fire: [fault/orch/, fault/local]}
`

type world struct {
	lab     *lab.Lab
	gateway *harness.Gateway
	admin   *harness.Client
}

func TestReactor(t *testing.T)   { testReactor(t, lab.Salt3008) }
func TestOlder3006(t *testing.T) { testReactor(t, lab.Salt3006) }

func testReactor(t *testing.T, version string) {
	l := harness.StartLab(t, lab.Options{Version: version, Minions: []string{"web1", "web2"}, Reactor: true})
	w := &world{lab: l, gateway: harness.StartGateway(t, l, config)}
	w.admin = w.gateway.Login(t, harness.Admin)
	for _, stage := range []struct {
		name string
		run  func(*testing.T, *world)
	}{
		{"stock", func(t *testing.T, w *world) { w.awaitStock(t); harness.Together(t, "faults", w, stockTests()) }},
		{"a stock burst lists every event and job, and confirms no link", stockBurst},
		{"the root key of reactor.list reaches no client and no record", rootKeyStaysHidden},
		{"the engine is installed as the manual says, while the stock master is stopped in a burst", install},
		{"traced", func(t *testing.T, w *world) { harness.Together(t, "faults", w, tracedTests()) }},
		{"odd rules are named, and leave the engine running", oddRules},
		{"a traced burst joins each event to its own return", tracedBurst},
		{"a reaction survives the gateway's death", gatewayDies},
		{"SIGTERM of the master ends every reaction", masterTerminated},
		{"SIGKILL of the master ends every reaction", masterKilled},
		{"a full queue is named", queueOverflows},
		{"SIGTERM of the engine reports what it cut short", engineTerminated},
		{"an unknown release of Salt gets the stock reactor", fallsBack},
	} {
		if !t.Run(stage.name, func(t *testing.T) { stage.run(t, w) }) {
			log := l.Logs("master")
			t.Log("the master's log ends:\n", log[max(0, len(log)-4000):])
			return
		}
	}
}

func (w *world) fire(t *testing.T, tag string, n int) (r reactor.Reaction) {
	t.Helper()
	w.admin.For(t).Post("/v1/events", fmt.Sprintf(`{"tag":%q,"data":{"n":%d}}`, tag, n)).Want(http.StatusAccepted).Into(&r)
	return r
}

func (w *world) get(t *testing.T, id, query string) (r reactor.Reaction) {
	t.Helper()
	w.admin.For(t).Get("/v1/reactions/" + id + query).Want(http.StatusOK).Into(&r)
	return r
}

func (w *world) wait(t *testing.T, r reactor.Reaction) reactor.Reaction {
	t.Helper()
	return w.get(t, r.ID, "?wait=true")
}

func (w *world) run(t *testing.T, tag string) reactor.Reaction {
	t.Helper()
	return w.wait(t, w.fire(t, tag, 7))
}

func (w *world) list(t *testing.T, query string) []reactor.Reaction {
	t.Helper()
	var page paging.Page[reactor.Reaction]
	w.admin.For(t).Get("/v1/reactions?limit=1000&" + query).Want(http.StatusOK).Into(&page)
	return page.Items
}

// burst fires events at once, numbered from first.
func (w *world) burst(t *testing.T, tag string, first, count int) []reactor.Reaction {
	t.Helper()
	fired := make([]reactor.Reaction, count)
	var group sync.WaitGroup
	for i := range fired {
		group.Go(func() { fired[i] = w.fire(t, tag, first+i) })
	}
	group.Wait()
	return fired
}

func (w *world) state(t *testing.T) (state reactor.State) {
	t.Helper()
	w.admin.For(t).Get("/v1/reactor").Want(http.StatusOK).Into(&state)
	return state
}

func (w *world) awaitMode(t *testing.T, mode reactor.Mode) {
	t.Helper()
	w.gateway.AwaitReady(t, true)
	harness.Eventually(t, "the mode is "+string(mode), func() bool { return w.state(t).Mode == mode })
}

// awaitStock fires until something reacts, as Salt's own reactor does not say when it listens.
func (w *world) awaitStock(t *testing.T) {
	t.Helper()
	harness.Eventually(t, "the stock reactor reacts", func() bool { return w.run(t, "fault/local").Status == diagnose.Succeeded })
}

func (w *world) saltConfig(t *testing.T) *salt.Config {
	t.Helper()
	cfg, err := salt.LoadConfig(w.lab.ConfigDir())
	harness.Must(t, err)
	return cfg
}

func install(t *testing.T, w *world) {
	dir := filepath.Join(w.lab.Dir(), "saltgate")
	harness.Output(t, "companion", "write", "--reactor", dir)
	harness.Must(t, w.lab.SetMasterConfig(map[string]any{"engines_dirs": []string{filepath.Join(dir, "_engines")}}))
	stopInBurst(t, w, "fault/slow", syscall.SIGTERM, false)
	w.awaitMode(t, reactor.Traced)
}

func want(t *testing.T, r reactor.Reaction, status diagnose.Status, certainty diagnose.Certainty, jobCount int) {
	t.Helper()
	if !r.Ended || r.Status != status || r.Certainty != certainty || len(r.Jobs) != jobCount || r.Fine() && r.Error != nil {
		t.Fatalf("want %s, %s, with %d jobs; got %s", status, certainty, jobCount, harness.Show(r))
	}
	for _, job := range r.Jobs {
		if job.Parent == nil && (job.Reaction == nil || *job.Reaction != jobs.ReactionLink{ID: r.ID, Certainty: certainty} ||
			job.Origin != jobs.OriginReactor) {
			t.Errorf("a job does not lead back to %s: %s", r.ID, harness.Show(job))
		}
	}
}
