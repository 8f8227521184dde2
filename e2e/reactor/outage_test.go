package reactor_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"saltgate/e2e/harness"
	"saltgate/internal/features/reactor"
	"saltgate/internal/lab/process"
	"saltgate/internal/rules/diagnose"
)

// awaitJob waits until one of the reactions has a job, which may have ended since.
func (w *world) awaitJob(t *testing.T, fired ...reactor.Reaction) {
	t.Helper()
	hasJob := func(r reactor.Reaction) bool { return len(w.get(t, r.ID, "").Jobs) > 0 }
	harness.Eventually(t, "a job has started", func() bool { return slices.ContainsFunc(fired, hasJob) })
}

// stopInBurst stops the master while some calls run and others wait, and starts it again.
func stopInBurst(t *testing.T, w *world, tag string, signal syscall.Signal, allQueued bool) map[string]int {
	fired := w.burst(t, tag, 0, 50)
	w.awaitJob(t, fired...)
	harness.Eventually(t, "the engine has queued every call", func() bool {
		return !allQueued || !slices.ContainsFunc(w.list(t, "status=pending"), func(r reactor.Reaction) bool { return len(r.Steps) == 0 })
	})
	harness.Must(t, w.lab.StopMaster(t.Context(), signal))
	harness.Must(t, w.lab.StartMaster(t.Context()))
	outcomes := map[string]int{}
	for _, r := range fired {
		r = w.wait(t, r)
		switch {
		case r.Status == diagnose.Succeeded:
			outcomes["succeeded"]++
		case r.Error != nil && r.Error.Code == diagnose.MasterLost:
			outcomes["master_lost"]++
			outcomes["of those, executed "+string(r.Error.Executed)]++
		default:
			t.Errorf("want its outcome or master_lost: %s", harness.Show(r))
		}
	}
	t.Log(outcomes)
	if outcomes["master_lost"] == 0 {
		t.Error("the stop cut nothing short")
	}
	return outcomes
}

func masterTerminated(t *testing.T, w *world) {
	if stopInBurst(t, w, "fault/slow", syscall.SIGTERM, true)["of those, executed no"] == 0 {
		t.Error("the engine did not report the calls that never started")
	}
	w.awaitMode(t, reactor.Traced)
}

func masterKilled(t *testing.T, w *world) {
	// For the next stage. The master reads it as it starts again.
	harness.Must(t, w.lab.SetMasterConfig(map[string]any{"reactor_worker_threads": 1, "reactor_worker_hwm": 1}))
	stopInBurst(t, w, "fault/orch/race", syscall.SIGKILL, false)
	w.awaitMode(t, reactor.Traced)
}

// holdCalls makes each call for the tag fault/nothing run until release is called.
func (w *world) holdCalls(t *testing.T) (release func()) {
	gate := filepath.Join(t.TempDir(), "closed")
	harness.Must(t, os.WriteFile(gate, nil, 0o600))
	const rule = "wait:\n  runner.salt.cmd:\n    - arg: [cmd.shell, 'while [ -e %s ]; do sleep 0.1; done']\n"
	harness.Must(t, w.lab.WriteFile("reactor/rules/nothing.sls", fmt.Sprintf(rule, gate)))
	return func() { harness.Must(t, os.Remove(gate)) }
}

// The master has one thread for calls, and room for one more in its queue.
func queueOverflows(t *testing.T, w *world) {
	release := w.holdCalls(t)
	running := w.fire(t, "fault/nothing", 0)
	w.awaitJob(t, running)
	queued := w.fire(t, "fault/nothing", 1)
	harness.Eventually(t, "the second call is queued", func() bool { return len(w.get(t, queued.ID, "").Steps) > 0 })
	for _, r := range w.burst(t, "fault/nothing", 2, 3) {
		harness.WantError(t, w.wait(t, r).Error, diagnose.QueueFull)
	}
	release()
	want(t, w.wait(t, running), diagnose.Succeeded, diagnose.Confirmed, 1)
	want(t, w.wait(t, queued), diagnose.Succeeded, diagnose.Confirmed, 1)
}

func engineTerminated(t *testing.T, w *world) {
	running, waiting := w.fire(t, "fault/orch/slow", 1), w.fire(t, "fault/slow", 2)
	w.awaitJob(t, running)
	harness.Eventually(t, "the second call is queued", func() bool { return len(w.get(t, waiting.ID, "").Steps) > 0 })
	jid := *w.get(t, running.ID, "").Jobs[0].JID
	engine := reactor.Inspect(w.saltConfig(t)).PID
	family := process.Descendants(engine) // its dispatcher, and then that one's call
	if len(family) < 2 {
		t.Fatalf("the engine %d has no dispatcher with a call for %s: %v", engine, jid, family)
	}
	harness.Must(t, syscall.Kill(engine, syscall.SIGTERM))
	for executed, fired := range map[diagnose.Executed]reactor.Reaction{diagnose.Maybe: running, diagnose.No: waiting} {
		r := w.wait(t, fired)
		harness.WantError(t, r.Error, diagnose.MasterLost, "was stopped")
		if r.Error.Executed != executed {
			t.Errorf("want executed %s: %s", executed, harness.Show(r))
		}
	}
	for _, pid := range family[:2] {
		if _, err := os.Stat(fmt.Sprint("/proc/", pid)); err == nil {
			t.Errorf("process %d was not ended and reaped", pid)
		}
	}
	w.awaitMode(t, reactor.Traced) // The master starts another.
}

func gatewayDies(t *testing.T, w *world) {
	release := w.holdCalls(t)
	fired := w.fire(t, "fault/nothing", 0)
	w.awaitJob(t, fired)
	w.gateway.Kill()
	w.gateway.Start(t)
	release()
	if mode := w.state(t).Mode; mode != reactor.Traced {
		t.Errorf("a gateway that starts after the master finds the mode %s", mode)
	}
	want(t, w.wait(t, fired), diagnose.Succeeded, diagnose.Confirmed, 1)
}

func fallsBack(t *testing.T, w *world) {
	w.awaitMode(t, reactor.Traced)
	cfg := w.saltConfig(t)
	path := filepath.Join(w.lab.Dir(), "saltgate", "_engines", "reactor.py")
	source, err := os.ReadFile(path)
	harness.Must(t, err)
	harness.Must(t, os.WriteFile(path, []byte(strings.Replace(string(source), "(3006, 3007, 3008)", "(3005,)", 1)), 0o600))
	harness.Must(t, syscall.Kill(reactor.Inspect(cfg).PID, syscall.SIGTERM))
	w.awaitMode(t, reactor.Fallback)
	if reason := w.state(t).Reason; !strings.Contains(reason, "does not know Salt "+w.lab.Version()) {
		t.Error(reason)
	}
	w.awaitStock(t)
}
