// Package rollout tests rollouts and approvals on real Salt.
package rollout

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"saltgate/e2e/harness"
	"saltgate/events"
	"saltgate/internal/lab"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

func TestMain(m *testing.M) { harness.Main(m) }

type stack struct {
	lab     *lab.Lab
	gateway *harness.Gateway
	admin   *harness.Client
}

var second = lab.User{Name: "reviewer", Password: "reviewer-Pw-71c0", ACL: harness.Admin.ACL}

const policy = harness.AllowSlowMinions + `
approvals:
  rules:
    - functions: [test.fib]
    - {functions: [test.version], min_minions: 3}
    - tags: [saltgate/user/deploy/*]
`

func TestStagedJobs(t *testing.T) {
	t.Parallel()
	harness.Binary(t)
	l := harness.StartLab(t, lab.Options{Minions: []string{"web1", "web2", "web3", "web4"}, Users: []lab.User{second}})
	harness.Must(t, l.AddOfflineMinion("db0"))
	gateway := harness.StartGateway(t, l, policy)
	s := &stack{l, gateway, gateway.Login(t, harness.Admin)}
	harness.Together(t, "together", s, map[string]func(*testing.T, *stack){
		"window":         testWindow,
		"failing canary": testFailingCanary,
		"error budget":   testErrorBudget,
		"cancel":         testCancel,
		"whole target":   testWholeTarget,
		"logout":         testLogout,
		"no way round":   testNoWayRound,
		"in doubt":       testInDoubt,
		"held places":    testHeldPlaces,
		"forged return":  testForgedReturn,
		"true request":   testTrueRequest,
		"signed out":     testApprovalAfterLogout,
		"expiry":         testExpiry,
	})
	t.Run("approval", func(t *testing.T) { testApproval(t, s) })
	t.Run("gateway killed", func(t *testing.T) { testGatewayKilled(t, s) })
}

// journal is a file in which each minion notes when it begins and ends a command.
type journal string

func newJournal(t *testing.T) journal { return journal(filepath.Join(t.TempDir(), "journal")) }

// job fails on the minions that match the shell pattern.
func (j journal) job(target, work, failing, rollout string) string {
	command := fmt.Sprintf("m={{ grains.id }}; echo +$m >> %[1]s; %[2]s; echo -$m >> %[1]s; case $m in %[3]s) exit 1;; esac", j, work, failing)
	return fmt.Sprintf(`{"target":%s,"function":"cmd.run","args":[%q],"kwargs":{"template":"jinja"},"rollout":%s}`, target, command, rollout)
}

func (j journal) lines() []string {
	text, _ := os.ReadFile(string(j))
	return strings.Fields(string(text))
}

func (j journal) begun() []string {
	return slices.Sorted(slices.Values(slices.DeleteFunc(j.lines(), func(line string) bool { return line[0] != '+' })))
}

var allOnce = []string{"+web1", "+web2", "+web3", "+web4"}

func testWindow(t *testing.T, s *stack) {
	c, j := s.admin.For(t), newJournal(t)
	// Those after the canary wait for each other. Their sleep gives a third the time to start wrongly.
	meet := fmt.Sprintf("until [ $m = web1 ] || [ $(grep -c + %s) -ge 3 ]; do sleep 0.1; done; sleep 1", j)
	job := c.Run("%s", j.job(`"web*"`, meet, "none", `{"canary":1,"batch":"50%"}`))
	harness.WantSuccess(t, job, "")
	running, most := 0, 0
	for _, line := range j.lines() {
		running += map[byte]int{'+': 1, '-': -1}[line[0]]
		most = max(most, running)
	}
	if !slices.Equal(j.lines()[:2], []string{"+web1", "-web1"}) || most != 2 || !slices.Equal(j.begun(), allOnce) {
		t.Errorf("want the canary alone, then two at a time: %v", j.lines())
	}
	last := harness.Minion(t, job, "web4").JID
	if len(job.SaltJobs) < 3 || c.Job(last).ID != job.ID || len(c.List("origin=master&function=cmd.run")) > 0 {
		t.Errorf("all publishes must belong to the one job: %s", harness.Show(job))
	}
}

func testFailingCanary(t *testing.T, s *stack) {
	c, j := s.admin.For(t), newJournal(t)
	job := c.Run("%s", j.job(`"web*"`, "true", "web1", `{"canary":1,"batch":4,"max_errors":3}`))
	harness.WantError(t, job.Error, diagnose.ErrorBudgetSpent, "canary")
	want := jobs.Counts{Total: 4, Failed: 1, Skipped: 3}
	if job.Status != diagnose.Failed || job.Counts != want || !slices.Equal(j.begun(), []string{"+web1"}) {
		t.Errorf("%v ran in %s", j.begun(), harness.Show(job))
	}
	rest := c.Post("/v1/jobs/"+job.ID+"/rerun?wait=true", `{"only":"error_budget_spent"}`).Want(http.StatusOK).Job()
	harness.WantSuccess(t, rest, "")
	if !slices.Equal(j.begun(), allOnce) {
		t.Errorf("a rerun of the skipped ran %v", j.begun())
	}
}

func testErrorBudget(t *testing.T, s *stack) {
	j := newJournal(t)
	job := s.admin.For(t).Run("%s", j.job(`"*"`, "true", "web2", `{"batch":1,"max_errors":1},"connect_timeout":15`))
	harness.WantError(t, harness.Minion(t, job, "db0").Error, diagnose.Unreachable)
	harness.WantError(t, job.Error, diagnose.ErrorBudgetSpent, `"errors":2`)
	if !slices.Equal(j.begun(), []string{"+web1", "+web2"}) || job.Counts.Skipped != 2 {
		t.Errorf("a silent minion is one error and frees its place, and the second error stops it; %v ran", j.begun())
	}
	rest := s.admin.For(t).Post("/v1/jobs/"+job.ID+"/rerun?wait=true", `{"only":"skipped"}`).Want(http.StatusOK).Job()
	harness.WantSuccess(t, rest, "")
	if !slices.Equal(j.begun(), allOnce) {
		t.Errorf("after a rerun of the skipped alone, %v have run", j.begun())
	}
}

func paused(j jobs.Job) bool { return j.Phase == jobs.PhasePaused }

func testCancel(t *testing.T, s *stack) {
	c, j := s.admin.For(t), newJournal(t)
	job := c.Until(c.Submit("%s", j.job(`"web*"`, "true", "none", `{"batch":1,"pause":"10m"}`)).ID, paused)
	job = c.Cancel(job.ID)
	if job.Status != diagnose.Canceled || job.Counts.Skipped != 3 || len(j.begun()) != 1 {
		t.Errorf("%v ran in %s", j.begun(), harness.Show(job))
	}
}

func testWholeTarget(t *testing.T, s *stack) {
	limited := s.gateway.Login(t, harness.Limited)
	limited.Post("/v1/jobs", `{"target":["web1","db0"],"function":"test.ping","rollout":{"batch":1}}`).
		Problem(http.StatusForbidden, "forbidden")
	harness.WantSuccess(t, limited.Run(`{"target":"G@kernel:Linux and web[12]","target_type":"compound",
		"function":"test.ping","rollout":{"batch":1}}`), "true")
	harness.WantError(t, limited.Run(`{"target":"webnone*","function":"test.ping","rollout":{}}`).Error, diagnose.NoMinionsMatched)
}

func testLogout(t *testing.T, s *stack) {
	owner, held := s.gateway.Login(t, harness.Admin), harness.NewJournal(t)
	job := owner.Submit(held.Job([]string{"web1", "web2"}, "web1", `,"rollout":{"batch":1}`))
	held.AwaitStart(t, "web1")
	owner.Post("/v1/logout", "").Want(http.StatusNoContent)
	held.Release(t)
	job = s.admin.For(t).Wait(job.ID)
	harness.WantError(t, job.Error, diagnose.CredentialsExpired, "Some minions had been sent it")
	held.WantOnce(t, "web1")
	if job.Counts.Succeeded != 1 || job.Counts.Skipped != 1 {
		t.Errorf("want the rest skipped: %s", harness.Show(job))
	}
}

func testGatewayKilled(t *testing.T, s *stack) {
	c, j := s.admin.For(t), newJournal(t)
	job := c.Submit("%s", j.job(`"web[1-4]"`, "sleep 1", "none", `{"batch":1}`))
	// Once as a batch goes out, and once while a minion runs.
	c.Until(job.ID, func(j jobs.Job) bool { return j.Counts.Succeeded == 1 })
	s.gateway.Kill()
	s.gateway.Start(t)
	harness.Eventually(t, "web3 runs", func() bool { return slices.Contains(j.begun(), "+web3") || c.Job(job.ID).Ended })
	s.gateway.Kill()
	s.gateway.Start(t)
	job = c.Wait(job.ID)
	if len(slices.Compact(j.begun())) != len(j.begun()) {
		t.Fatalf("a minion ran twice: %v", j.lines())
	}
	// A kill between noting a publish and sending it leaves that minion unknown, and stops the rollout.
	if m := job.Minions[0]; m.Error != nil {
		harness.WantError(t, m.Error, diagnose.SubmitUnconfirmed)
		return
	}
	harness.WantSuccess(t, job, "")
	if !slices.Equal(j.begun(), allOnce) {
		t.Errorf("%v ran", j.begun())
	}
}

func wantWaiting(t *testing.T, job jobs.Job) jobs.Job {
	t.Helper()
	if job.Phase != jobs.PhaseAwaitingApproval || job.Status != diagnose.Pending || job.JID != nil {
		t.Fatalf("the job does not wait for approval: %s", harness.Show(job))
	}
	return job
}

func testApproval(t *testing.T, s *stack) {
	c, reviewer := s.admin.For(t), s.gateway.Login(t, second)
	job := wantWaiting(t, c.Submit(`{"target":"web*","function":"test.fib","args":[11]}`))
	approve := "/v1/jobs/" + job.ID + "/approve"
	c.Post(approve, "").Problem(http.StatusForbidden, "forbidden")
	s.gateway.Login(t, harness.Admin).Post(approve, "").Problem(http.StatusForbidden, "forbidden")
	harness.Must(t, s.lab.AddOfflineMinion("web5")) // it matches, but was not pinned
	s.gateway.Kill()
	s.gateway.Start(t)

	bus := c.Stream("/v1/events?type=salt")
	ping := c.Run(`{"target":"web1","function":"test.ping"}`)
	bus.Until(func(e events.Event) bool { return e.Job == ping.ID && strings.Contains(e.Tag, "/ret/") })
	listed := c.List("phase=awaiting_approval")
	if strings.Contains(bus.Text.String(), "test.fib") || len(listed) != 1 || len(c.List("origin=master&function=test.fib")) > 0 {
		t.Errorf("the job must wait, with nothing published: %s", harness.Show(listed))
	}
	job = reviewer.Post(approve+"?wait=true", `{"comment":"fine"}`).Want(http.StatusOK).Job()
	harness.WantSuccess(t, job, "")
	if job.Counts.Total != 4 || job.Approval.User != second.Name || job.User != harness.Admin.Name {
		t.Errorf("got %s", harness.Show(job))
	}
	seen := bus.Until(func(e events.Event) bool { return strings.Contains(string(e.Data), "test.fib") })
	if published := seen[len(seen)-1]; published.Job != job.ID || published.Time.Before(*job.Approval.DecidedAt) {
		t.Errorf("the first event of the function is %s, at %v", published.Tag, published.Time)
	}
	reviewer.Post(approve, "").Problem(http.StatusConflict, "not_awaiting_approval")

	again := wantWaiting(t, c.Post("/v1/jobs/"+job.ID+"/rerun", "").Want(http.StatusAccepted).Job())
	reviewer.Post("/v1/jobs/"+again.ID+"/deny", `{"comment":"once is enough"}`).Want(http.StatusAccepted)
	again = c.Wait(again.ID)
	if again.JID != nil || again.Status != diagnose.Failed {
		t.Errorf("a denied job ran: %s", harness.Show(again))
	}
	harness.WantError(t, again.Error, diagnose.ApprovalDenied, "once is enough")
}

func testNoWayRound(t *testing.T, s *stack) {
	c, reviewer := s.admin.For(t), s.gateway.Login(t, second)
	harness.WantSuccess(t, c.Run(`{"target":"web[12]","function":"test.version"}`), "")
	harness.WantSuccess(t, c.Run(`{"client":"runner","function":"test.arg"}`), "")
	for _, body := range []string{
		`{"target":"G@kernel:Linux","target_type":"compound","function":"test.version"}`,
		`{"target":"web1","function":"test.fib","args":[3],"rollout":{"batch":1}}`,
		`{"target":"web1","function":"state.single","args":["module.run","test.fib"]}`,
		`{"client":"runner","function":"state.orchestrate","args":["x"]}`,
		`{"client":"runner","function":"event.send","args":["saltgate/user/deploy/x"]}`,
	} {
		job := c.Cancel(wantWaiting(t, c.Submit("%s", body)).ID)
		if job.Status != diagnose.Canceled || job.JID != nil || job.Approval.Status != jobs.ApprovalWithdrawn {
			t.Errorf("got %s", harness.Show(job))
		}
	}
	runner := wantWaiting(t, c.Submit(`{"client":"runner","function":"salt.execute",
		"args":["web1","test.echo"],"kwargs":{"arg":["approved"]}}`))
	s.gateway.Login(t, harness.Limited).Post("/v1/jobs/"+runner.ID+"/approve", "").Want(http.StatusNotFound)
	runner = reviewer.Post("/v1/jobs/"+runner.ID+"/approve?wait=true", "").Want(http.StatusOK).Job()
	if string(runner.Result) != `{"web1":"approved"}` {
		t.Errorf("got %s", harness.Show(runner))
	}

	bus := c.Stream("/v1/events?tag=saltgate/user/*")
	event := wantWaiting(t, c.Post("/v1/events", `{"tag":"saltgate/user/deploy/web","data":{"n":1}}`).Want(http.StatusAccepted).Job())
	event = reviewer.Post("/v1/jobs/"+event.ID+"/approve?wait=true", "").Want(http.StatusOK).Job()
	if fired := bus.Await(events.TypeSalt); event.Status != diagnose.Succeeded || fired.Time.Before(*event.Approval.DecidedAt) {
		t.Errorf("the event was fired at %v for %s", fired.Time, harness.Show(event))
	}
}

func testExpiry(t *testing.T, s *stack) {
	hasty := harness.StartGateway(t, s.lab, policy+"  expires: 1s")
	job := hasty.Login(t, harness.Admin).Run(`{"target":"web1","function":"test.fib","args":[5]}`)
	harness.WantError(t, job.Error, diagnose.ApprovalExpired)
	hasty.Login(t, second).Post("/v1/jobs/"+job.ID+"/approve", "").Problem(http.StatusConflict, "not_awaiting_approval")
}
