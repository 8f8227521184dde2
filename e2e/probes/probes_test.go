// Package probes tests how little the gateway asks of real minions, and what it makes of their silence.
package probes

import (
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"saltgate/e2e/harness"
	"saltgate/internal/lab"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

func TestMain(m *testing.M) { harness.Main(m) }

// stack has a minion for each test, and a gateway with the default times.
type stack struct {
	lab   *lab.Lab
	admin *harness.Client
	bus   *harness.BusTally
}

func TestProbes(t *testing.T) {
	harness.Binary(t)
	l := harness.StartLab(t, lab.Options{
		Minions: []string{"stock", "companion", "outside", "slow"},
		// After 30 s Salt would drop the paused minion, which then loses returns while it reconnects.
		MasterConfig: map[string]any{"zmq_heartbeat_timeout": 600_000},
	})
	harness.Must(t, l.AddMinion(t.Context(), "full", map[string]any{"process_count_max": 2}))
	s := &stack{lab: l, admin: harness.StartGateway(t, l, "").Login(t, harness.Admin)}
	harness.Current(t).Output(t, "companion", "write", l.FileRoot())
	harness.WantSuccess(t, s.admin.Post("/v1/companion/sync?wait=true", `{"target":"companion"}`).Want(http.StatusOK).Job(), "")
	s.bus = harness.NewBusTally(t, l)

	harness.Together(t, "connected", s, map[string]func(*testing.T, *stack){
		"stock": testStock, "companion": testCompanion, "outside": testOutside, "slow": testSlow, "full": testFull,
	})
	t.Run("start events", func(t *testing.T) { testStartEvents(t, s) })
	// The minions share an address, so one that is stopped casts doubt on the links of all.
	t.Run("stopped", func(t *testing.T) { testStopped(t, s) })
}

// healthyJob outlasts a heartbeat, a stall and the wait for a lost minion. The benchmark has the full 120 s.
const healthyJob = `{"target":%q,"function":"test.sleep","args":[45]}`

func (s *stack) wantProbesAtMost(t *testing.T, minion string, limit int) {
	t.Helper()
	probes := s.bus.Probes(minion)
	t.Logf("%s got %v", minion, probes)
	if len(probes) > limit {
		t.Errorf("%s got %d probes, want at most %d", minion, len(probes), limit)
	}
}

func testStock(t *testing.T, s *stack) {
	harness.WantSuccess(t, s.admin.For(t).Run(healthyJob, "stock"), "true")
	s.wantProbesAtMost(t, "stock", 6)
	if !slices.Contains(s.bus.Probes("stock"), "cmd.run_stdout") {
		t.Error("the job's processes were never sampled")
	}
}

func testCompanion(t *testing.T, s *stack) {
	harness.WantSuccess(t, s.admin.For(t).Run(healthyJob, "companion"), "true")
	s.wantProbesAtMost(t, "companion", 2)
}

func testOutside(t *testing.T, s *stack) {
	c := s.admin.For(t)
	printed, err := s.lab.Run(t.Context(), "salt", "--async", "outside", "test.sleep", "45")
	harness.Must(t, err)
	words := strings.Fields(string(printed))
	jid := words[len(words)-1]
	harness.Eventually(t, "the job is in the history", func() bool { return c.Get("/v1/jobs/"+jid).Status == http.StatusOK })
	harness.WantSuccess(t, c.Wait(jid), "true")
	s.wantProbesAtMost(t, "outside", 2)
}

func isQueued(job jobs.Job) bool {
	return job.Ended || harness.Warning(job.Minions[0], diagnose.Queued) != nil
}

// holdFor checks that jobs get no verdict for a time, however their minion keeps silent.
func holdFor(t *testing.T, c *harness.Client, all []jobs.Job, wait time.Duration) {
	t.Helper()
	c.Get("/v1/jobs/" + all[0].ID + "?wait=" + wait.String())
	for _, job := range all {
		if got := c.Job(job.ID); got.Ended {
			t.Errorf("a healthy minion got a verdict: %s", harness.Show(got))
		}
	}
}

func wantPlainSuccess(t *testing.T, c *harness.Client, all []jobs.Job) {
	t.Helper()
	for _, job := range all {
		got := c.Wait(job.ID)
		harness.WantSuccess(t, got, "")
		if len(got.Minions[0].Warnings) > 0 {
			t.Errorf("the job was given up on: %s", harness.Show(got))
		}
	}
}

// A paused minion is as slow as one can be: it takes in its jobs and probes, and starts them later.
func testSlow(t *testing.T, s *stack) {
	c := s.admin.For(t)
	harness.Must(t, s.lab.StopMinion(t.Context(), "slow", syscall.SIGSTOP))
	var all []jobs.Job
	for range 5 {
		all = append(all, c.Submit(`{"target":"slow","function":"test.sleep","args":[3]}`))
	}
	holdFor(t, c, all, 25*time.Second)
	s.wantProbesAtMost(t, "slow", 4)
	harness.Must(t, s.lab.StartMinion(t.Context(), "slow"))
	wantPlainSuccess(t, c, all)
}

func testFull(t *testing.T, s *stack) {
	c := s.admin.For(t)
	journal := harness.NewJournal(t)
	var all []jobs.Job
	for range 4 {
		body := strings.Replace(journal.Job([]string{"full"}, "*", ""), `"connect_timeout":60`, `"connect_timeout":10`, 1)
		all = append(all, c.Submit(body))
	}
	last := c.Until(all[3].ID, isQueued)
	harness.WantError(t, harness.Warning(last.Minions[0], diagnose.Queued), diagnose.Queued, "process_count_max")
	holdFor(t, c, all, 40*time.Second)
	s.wantProbesAtMost(t, "full", 5)
	if started := len(journal.Starts()); started != 2 {
		t.Errorf("%d jobs have started, so the minion was not full", started)
	}
	journal.Release(t)
	wantPlainSuccess(t, c, all)
}

func testStartEvents(t *testing.T, s *stack) {
	for command, want := range map[string]int{"echo hello": 0, "/bin/true": 1} {
		job := s.admin.For(t).Run(`{"target":"stock","function":"cmd.run","args":[%q]}`, command)
		harness.WantSuccess(t, job, "")
		harness.Eventually(t, "the start events are counted", func() bool { return s.bus.StartEvents(*job.JID) >= want })
		if got := s.bus.StartEvents(*job.JID); got != want {
			t.Errorf("%q had %d start events, want %d", command, got, want)
		}
	}
}

func testStopped(t *testing.T, s *stack) {
	harness.Must(t, s.lab.StopMinion(t.Context(), "stock", syscall.SIGKILL))
	job := s.admin.For(t).Run(`{"target":"stock","function":"test.ping"}`)
	harness.WantError(t, harness.Only(t, job).Error, diagnose.Unreachable)
	harness.WantVerdictWithin(t, job, *job.StartedAt, 15*time.Second)
}
