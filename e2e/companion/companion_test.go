// Package companion tests the minion companion through the gateway.
package companion

import (
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"saltgate/e2e/harness"
	"saltgate/internal/lab"
	"saltgate/internal/rules/diagnose"
)

func TestMain(m *testing.M) { harness.Main(m) }

// stack has minions with the companion, and stock1, which never syncs.
type stack struct {
	lab     *lab.Lab
	gateway *harness.Gateway
	admin   *harness.Client
}

// files are what the tests add to the lab's file root.
func files(t *testing.T) map[string]string {
	found, root := map[string]string{}, os.DirFS("testdata")
	harness.Must(t, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(root, name)
		found[name] = string(text)
		return err
	}))
	return found
}

func TestCompanion(t *testing.T) { testCompanion(t, lab.Salt3008) }
func TestOlder3006(t *testing.T) { testCompanion(t, lab.Salt3006) }

func testCompanion(t *testing.T, version string) {
	harness.Binary(t)
	l := harness.StartLab(t, lab.Options{
		Version: version, Minions: []string{"web1", "web2", "stock1"}, Files: files(t),
		MasterConfig: map[string]any{"unique_jid": true}, // these tests send many jobs at once to one minion
	})
	harness.Must(t, l.AddMinion(t.Context(), "odd1", map[string]any{
		"multiprocessing": false, "module_executors": []string{"splay", "direct_call"}, "splaytime": 1,
	}))
	gateway := harness.StartGateway(t, l, harness.AllowSlowMinions)
	s := &stack{l, gateway, gateway.Login(t, harness.Admin)}
	if !t.Run("delivery", func(t *testing.T) { testDelivery(t, s) }) {
		return
	}
	// These are timed, so the burst of the others must not hold up the minions.
	harness.Together(t, "at once", s, map[string]func(*testing.T, *stack){"encode": testEncodeFailures, "deaths": testDeaths})
	harness.Together(t, "faults", s, map[string]func(*testing.T, *stack){
		"hangs":     testHangs,
		"stall":     testStallClears,
		"lingering": testLingering,
	})
	harness.Together(t, "use", s, map[string]func(*testing.T, *stack){
		"output":      testOutput,
		"flood":       testFlood,
		"large":       testLargeResult,
		"mixed fleet": testMixedFleet,
		"odd minion":  testOddMinion,
		"cancel":      testCancel,
	})
	harness.Together(t, "ending", s, map[string]func(*testing.T, *stack){
		"finished work": testFinishedWorkStays,
		"stubborn":      testStubbornCommand,
		"clean-up":      testCleanUp,
		"threads":       testThreadedMinion,
		"reused pid":    testReusedPID,
		"heartbeat":     testHeartbeat,
	})
	t.Run("pillar", func(t *testing.T) { testPillarSecret(t, s) })
	t.Run("onfail", func(t *testing.T) { testHandledFailure(t, s) })
	harness.Together(t, "progress and outside jobs", s, map[string]func(*testing.T, *stack){
		"counts":         testCounts,
		"canceled run":   testCanceledRun,
		"own retcode":    testOwnRetcode,
		"outside faults": testOutsideFaults,
		"outside":        testHealthyOutsideJob,
	})
	t.Run("same as stock", func(t *testing.T) { testSameAsStock(t, s) })
	t.Run("cleared cache", func(t *testing.T) { testClearedCache(t, s) })
	if version != lab.Salt3008 {
		t.Run("proxies", func(t *testing.T) { testProxies(t, s) })
		return
	}
	t.Run("deadline without a master", func(t *testing.T) { testDeadlineWithoutMaster(t, s) })
	t.Run("restart", func(t *testing.T) { testRestartIsNoKill(t, s) })
	t.Run("inherited marker", func(t *testing.T) { testInheritedMarker(t, s) })
	t.Run("always on", func(t *testing.T) { testAlwaysOn(t, s) })
	t.Run("broken and removed", func(t *testing.T) { testBrokenAndRemoved(t, s) })
}

// The companion's own unit tests need a Python that has Salt.
func TestPython(t *testing.T) {
	harness.NeedSalt(t)
	venv, err := lab.Install(t.Context(), lab.Salt3008, nil)
	harness.Must(t, err)
	command := exec.Command(filepath.Join(venv, "bin", "python"), "-B", "-m", "unittest", "discover", "-s", "companion/tests")
	command.Dir = "../.."
	if out, err := command.CombinedOutput(); err != nil || strings.Contains(string(out), "Ran 0 tests") {
		t.Errorf("%v\n%s", err, out)
	}
}

func testDelivery(t *testing.T, s *stack) {
	c := s.admin.For(t)
	harness.Output(t, "companion", "write", s.lab.FileRoot())
	job := c.Post("/v1/companion/sync?wait=true", `{"target":["web1","web2","odd1"]}`).Want(http.StatusOK).Job()
	harness.WantSuccess(t, job, "")
	var minion struct{ Companion string }
	c.Get("/v1/minions/web1").Want(http.StatusOK).Into(&minion)
	if minion.Companion == "" || harness.Minion(t, job, "web2").Companion != minion.Companion {
		t.Errorf("the sync did not learn the version: %s", harness.Show(job))
	}
	s.gateway.Login(t, harness.Limited).Post("/v1/companion/sync", `{"target":"web1"}`).Problem(http.StatusForbidden, "forbidden")
}

func testBrokenAndRemoved(t *testing.T, s *stack) {
	c := s.admin.For(t)
	runsOnce := func() {
		t.Helper()
		tally := filepath.Join(t.TempDir(), "runs")
		harness.WantSuccess(t, c.Run(`{"target":"web1","function":"extra.nothing","args":[%q]}`, tally), "null")
		if runs, _ := os.ReadFile(tally); string(runs) != "run" {
			t.Errorf("the function's tally is %q, want one run", runs)
		}
	}
	runsOnce()
	executors := filepath.Join(s.lab.FileRoot(), "_executors")
	harness.Must(t, s.lab.WriteFile("_executors/direct_call.py", "this was Saltgate's shim"))
	c.Run(`{"target":"web1","function":"saltutil.sync_executors"}`)
	harness.Eventually(t, "a damaged shim fails every job", func() bool {
		return c.Run(`{"target":"web1","function":"test.ping"}`).Status == diagnose.Failed
	})
	harness.Output(t, "companion", "write", s.lab.FileRoot())
	_, err := s.lab.Run(t.Context(), "salt", "web1", "--timeout=60", "saltutil.sync_executors", "--module-executors=[saltgate]")
	harness.Must(t, err)
	runsOnce()
	for _, damage := range []func() error{
		func() error { return s.lab.WriteFile("_executors/saltgate.py", "this is no Python") },
		func() error { return os.Remove(filepath.Join(executors, "saltgate.py")) },
	} {
		harness.Must(t, damage())
		harness.WantSuccess(t, c.Run(`{"target":"web1","function":"saltutil.sync_executors"}`), "")
		runsOnce()
	}
	harness.Must(t, os.RemoveAll(executors))
	harness.Must(t, os.Remove(filepath.Join(s.lab.FileRoot(), "_modules", "saltgate.py")))
	job := c.Post("/v1/companion/sync?wait=true", `{"target":"web1"}`).Want(http.StatusOK).Job()
	harness.WantError(t, harness.Only(t, job).Error, diagnose.FunctionUnavailable, "companion")
	runsOnce()
}
