package core

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"saltgate/e2e/harness"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

// These freeze a minion and clear its cache, so they take turns on one of their own.
func testStopping(t *testing.T, s *stack) {
	harness.Must(t, s.lab.AddMinion(t.Context(), "stop1", nil))
	t.Run("finished states", func(t *testing.T) { testServicesOfFinishedStatesStay(t, s, "603", func() {}) })
	t.Run("restarted daemon", func(t *testing.T) {
		testServicesOfFinishedStatesStay(t, s, "609", func() {
			harness.Must(t, s.lab.CrashMinion("stop1"))
			harness.Must(t, s.lab.StartMinion(t.Context(), "stop1"))
		})
	})
	t.Run("without the process table", func(t *testing.T) { testCancelBySaltAlone(t, s) })
	t.Run("cleared cache", func(t *testing.T) { testClearedCache(t, s) })
	t.Run("frozen", func(t *testing.T) { testFrozenMinion(t, s) })
}

func wantTerminated(t *testing.T, m jobs.Minion, process string) {
	t.Helper()
	if m.Termination == nil || m.Termination.Outcome != diagnose.Terminated || m.MayBeRunning || harness.Running(process) {
		t.Errorf("want %q ended (it runs: %v): %s", process, harness.Running(process), harness.Show(m))
	}
}

func awaitProcess(t *testing.T, c *harness.Client, job jobs.Job, process string) {
	t.Helper()
	harness.Eventually(t, process+" runs", func() bool {
		if now := c.Job(job.ID); now.Ended {
			t.Fatalf("the job ended before %s ran: %s", process, harness.Show(now))
		}
		return harness.Running(process)
	})
}

// Each job of this minion is a thread of its daemon.
func testThreadedMinion(t *testing.T, s *stack) {
	harness.Must(t, s.lab.AddMinion(t.Context(), "thread1", map[string]any{"multiprocessing": false}))
	c, held := s.admin.For(t), harness.NewJournal(t)
	onIt := []string{"thread1"}
	canceled, other := c.Started(c.Submit(held.Job(onIt, "*", ""))), c.Started(c.Submit(held.Job(onIt, "*", "")))
	overdue := c.Submit(held.Job(onIt, "*", `,"timeout":6,"on_timeout":"kill"`))
	for code, job := range map[diagnose.Code]jobs.Job{diagnose.NotStopped: c.Cancel(canceled.ID), diagnose.Timeout: c.Wait(overdue.ID)} {
		m := harness.Only(t, job)
		harness.WantError(t, m.Error, code, "multiprocessing off")
		if !m.MayBeRunning || m.Termination.Signal != "" {
			t.Errorf("nothing may be signalled, and the job goes on: %s", harness.Show(m))
		}
	}
	held.Release(t)
	harness.WantSuccess(t, c.Wait(other.ID), `""`)
	c.Until(canceled.ID, func(j jobs.Job) bool { return j.Status == diagnose.Succeeded && !j.Minions[0].MayBeRunning })
}

const serviceStates = `
detached:
  cmd.run:
    - name: sleep $((6031)) >/dev/null 2>&1 &
in-the-background:
  cmd.run:
    - name: sleep $((6032))
    - bg: True
current:
  cmd.run:
    - name: sleep $((6033))
`

// mark replaces 603 in the commands, so that each run has its own.
func testServicesOfFinishedStatesStay(t *testing.T, s *stack, mark string, beforeCancel func()) {
	c := s.admin.For(t)
	states := strings.ReplaceAll(serviceStates, "603", mark)
	job := c.Submit(`{"target":"stop1","function":"state.template_str","args":[%q],"kwargs":{"concurrent":true}}`, states)
	sleep := "sleep " + mark
	awaitProcess(t, c, job, sleep+"3")
	beforeCancel()
	m := harness.Only(t, c.Cancel(job.ID))
	wantTerminated(t, m, sleep+"3")
	if !harness.Running(sleep+"1") || !harness.Running(sleep+"2") || !strings.Contains(m.Termination.Message, "left running") {
		t.Errorf("what finished states have started must stay, and be named: %s", harness.Show(m))
	}
}

// This is also how a job is ended on Windows.
func testCancelBySaltAlone(t *testing.T, s *stack) {
	// This gateway ignores the other tests' jobs, or it would probe their minions too.
	const settings = harness.AllowSlowMinions + "probes: {process: false}\nhistory: {ignore_functions: ['*']}"
	c := harness.StartGateway(t, s.lab, settings).Login(t, harness.Admin)
	innocent := c.Submit(`{"target":"stop1","function":"cmd.run","args":["sleep $((6041))"]}`)
	awaitProcess(t, c, innocent, "sleep 6041")

	// A record from long ago names the pid that the innocent job now has.
	stale := c.Started(c.Submit(`{"target":"stop1","function":"cmd.run","args":["sleep $((6042))"]}`))
	awaitProcess(t, c, stale, "sleep 6042")
	cacheDir := harness.Only(t, c.Run(`{"target":"stop1","function":"config.get","args":["cachedir"]}`)).Result
	records := filepath.Join(strings.Trim(string(cacheDir), `"`), "proc")
	record, err := os.ReadFile(filepath.Join(records, *innocent.JID))
	harness.Must(t, err)
	path := filepath.Join(records, *stale.JID)
	harness.Must(t, os.WriteFile(path, []byte(strings.ReplaceAll(string(record), *innocent.JID, *stale.JID)), 0o600))
	longAgo := stale.CreatedAt.AddDate(0, 0, -1)
	harness.Must(t, os.Chtimes(path, longAgo, longAgo))
	harness.WantError(t, harness.Only(t, c.Cancel(stale.ID)).Error, diagnose.NotStopped, "could not be shown")
	if !harness.Running("sleep 6041") {
		t.Error("a stale record got another job ended")
	}

	m := harness.Only(t, c.Cancel(innocent.ID))
	wantTerminated(t, m, "sleep 6041")
}

func testFrozenMinion(t *testing.T, s *stack) {
	c := s.admin.For(t)
	harness.Must(t, s.lab.StopMinion(t.Context(), "stop1", syscall.SIGSTOP))
	const deploy = `{"target":"stop1","function":"cmd.run","args":["sleep $((%d))"],"connect_timeout":3%s}`
	canceled := c.Submit(fmt.Sprintf(deploy, 6051, ""))
	overdue := c.Submit(fmt.Sprintf(deploy, 6052, `,"timeout":10,"on_timeout":"kill"`))
	harness.WantError(t, harness.Only(t, c.Wait(canceled.ID)).Error, diagnose.Unreachable)
	c.Post("/v1/jobs/"+canceled.ID+"/rerun", `{"only":"failed"}`).Problem(http.StatusConflict, "nothing_to_rerun")
	m := harness.Only(t, c.Cancel(canceled.ID))
	harness.WantError(t, m.Error, diagnose.Unreachable, "may yet start")
	c.Until(overdue.ID, func(j jobs.Job) bool { return j.Minions[0].Termination != nil })

	harness.Must(t, s.lab.StartMinion(t.Context(), "stop1"))
	isGone := func(j jobs.Job) bool { return !j.Minions[0].MayBeRunning }
	job := c.Until(canceled.ID, isGone)
	wantTerminated(t, job.Minions[0], "jid="+*job.JID)
	if job.Status != diagnose.Canceled || harness.Running("sleep 6051") {
		t.Errorf("want it canceled: %s", harness.Show(job))
	}
	m = harness.Only(t, c.Until(overdue.ID, isGone))
	wantTerminated(t, m, "sleep 6052")
	harness.WantError(t, m.Error, diagnose.Timeout)
}

func testClearedCache(t *testing.T, s *stack) {
	c := s.admin.For(t)
	job := c.Submit(`{"target":"stop1","function":"cmd.run","args":["sleep $((6061))"],"timeout":25,"on_timeout":"kill"}`)
	awaitProcess(t, c, job, "sleep 6061")
	c.Run(`{"target":"stop1","function":"saltutil.clear_cache"}`)
	m := harness.Only(t, c.Wait(job.ID))
	harness.WantError(t, m.Error, diagnose.Timeout)
	wantTerminated(t, m, "sleep 6061")
}
