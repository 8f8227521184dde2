package core

import (
	"crypto/rand"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"saltgate/e2e/harness"
	"saltgate/events"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

// gated is a job that counts its runs, and ends when the test lets it.
type gated struct {
	jobs.Job
	journal           harness.Journal
	minion, body, key string
}

func startGated(t *testing.T, c *harness.Client, minion string) gated {
	g := gated{journal: harness.NewJournal(t), minion: minion, key: rand.Text()}
	g.body = g.journal.Job([]string{minion}, "*", "")
	g.Job = c.Started(c.Post("/v1/jobs", g.body, "Idempotency-Key", g.key).Want(http.StatusAccepted).Job())
	return g
}

func (g gated) open(t *testing.T) { g.journal.Release(t) }

// finish lets the job end, and waits until its process has sent the return and gone.
func (g gated) finish(t *testing.T) {
	g.open(t)
	harness.AwaitProcessGone(t, *g.JID)
}

func (g gated) wantOnce(t *testing.T, c *harness.Client) {
	t.Helper()
	again := c.Post("/v1/jobs", g.body, "Idempotency-Key", g.key).Job()
	if again.ID != g.ID {
		t.Errorf("a retry gave the job %s for %s", again.ID, g.ID)
	}
	g.journal.WantOnce(t, g.minion)
}

func testGatewayKilled(t *testing.T, s *stack) {
	c := s.admin.For(t)
	missed, outlasting := startGated(t, c, "web1"), startGated(t, c, "web2")
	stream := c.Stream("/v1/events")
	overdue := c.Started(c.Submit(`{"target":"db1","function":"test.sleep","args":[300],"timeout":6,"on_timeout":"kill"}`))
	cursor := stream.Await(events.TypeJobStarted).ID
	acknowledged := c.Submit(`{"target":"app1","function":"test.echo","args":["just in time"]}`)
	s.gateway.Kill()
	missed.finish(t)
	_, _ = s.lab.Run(t.Context(), "salt", "web*", "cmd.retcode", "exit 4", "unheard_password=hunter2-x9") // and so does the CLI
	harness.Must(t, s.lab.Call(t.Context(), "app1", "test.rand_str").Run())
	back := time.Now()
	s.gateway.Start(t)

	// The same session still works.
	harness.WantSuccess(t, c.Wait(acknowledged.ID), `"just in time"`)
	harness.WantSuccess(t, c.Wait(missed.ID), `""`)
	if first, _ := c.Stream("/v1/events?after=" + cursor).Next(); first.Type != events.TypeGap {
		t.Errorf("a stream cannot resume over a restart, and must say so; got %s", first.Type)
	}
	m := harness.Only(t, c.Wait(overdue.ID))
	if m.Error == nil || m.Error.Code != diagnose.Timeout || m.Termination == nil || m.Termination.Outcome != diagnose.Terminated {
		t.Errorf("the deadline must outlive the gateway: %s", harness.Show(m))
	}
	outlasting.open(t)
	harness.WantSuccess(t, c.Wait(outlasting.ID), `""`)
	missed.wantOnce(t, c)
	outlasting.wantOnce(t, c)

	// Jobs that began and ended while no gateway ran are in the history too, with their own times.
	fromCLI := awaitListed(t, c, "origin=master&function=cmd.retcode")
	harness.WantError(t, harness.Minion(t, fromCLI, "web2").Error, diagnose.NonzeroExit, "code 4")
	if fromCLI.Counts.Failed != 2 || fromCLI.Target.Expression != "web*" || fromCLI.User == "" ||
		!fromCLI.EndedAt.Before(back) || strings.Contains(harness.Show(fromCLI), "hunter2") {
		t.Errorf("the CLI's job came back as %s", harness.Show(fromCLI))
	}
	harness.WantSuccess(t, awaitListed(t, c, "origin=minion&function=test.rand_str&minion=app1"), "")
	wantNoNoise(t, c)
}

func testMasterRestarts(t *testing.T, s *stack) {
	c := s.admin.For(t)
	during, after := startGated(t, c, "web1"), startGated(t, c, "web2")
	stream := c.Stream("/v1/events?type=job.*")
	harness.Must(t, s.lab.StopMaster(t.Context(), syscall.SIGTERM))
	stream.Await(events.TypeGap)
	s.gateway.AwaitReady(t, false)
	refused := c.Post("/v1/jobs", `{"target":"web1","function":"test.ping","labels":{"sent":"never"}}`).Want(http.StatusServiceUnavailable)
	if refused.Header.Get("Retry-After") == "" || len(c.List("label=sent")) > 0 {
		t.Error("a 503 has Retry-After, and leaves no job")
	}
	during.open(t)
	harness.Must(t, s.lab.StartMaster(t.Context()))
	s.gateway.AwaitReady(t, true)
	after.open(t)

	harness.WantSuccess(t, c.Wait(after.ID), `""`)
	// Whether a return outlives the outage is Salt's luck.
	if job := c.Wait(during.ID); job.Status == diagnose.Unknown {
		harness.WantError(t, harness.Only(t, job).Error, diagnose.MasterLost)
	} else {
		harness.WantSuccess(t, job, `""`)
	}
	during.wantOnce(t, c)
	after.wantOnce(t, c)
}

// It kills a gateway of its own, beside the shared one.
func testNoJobCache(t *testing.T, s *stack) {
	gateway := harness.StartGateway(t, s.lab, "history: {ignore_functions: ['*']}")
	c := gateway.Login(t, harness.Admin)
	missed := startGated(t, c, "web1")
	gateway.Kill()
	missed.finish(t)
	gateway.Start(t)
	job := c.Wait(missed.ID)
	harness.WantError(t, harness.Only(t, job).Error, diagnose.MasterLost, "no job cache")
	if job.Status != diagnose.Unknown || !strings.Contains(job.Causes[0].Message, "unknown") {
		t.Errorf("the outcome must be called unknown: %s", harness.Show(job))
	}
	missed.wantOnce(t, c)
}
