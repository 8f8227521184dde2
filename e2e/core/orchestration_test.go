package core

import (
	"net/http"
	"slices"
	"syscall"
	"testing"

	"saltgate/e2e/harness"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt/masterproc"
	"saltgate/jobs"
)

const orchestrate = `{"client":"runner","function":"state.orchestrate","args":["reactor.orch.%s"]%s}`

func stepStatuses(job jobs.Job) (statuses []string) {
	for _, step := range job.Steps {
		statuses = append(statuses, step.ID+" "+string(step.Status))
	}
	return statuses
}

// One at a time: concurrent ones announce steps that cannot be told apart until they end.
func testOrchestrations(t *testing.T, s *stack) {
	c := s.admin.For(t)
	missed := c.Submit(orchestrate, "missed", "") // Salt's wait passes beside the others, none of which pings
	job := c.Run(orchestrate, "step_fails", "")
	harness.WantError(t, job.Error, diagnose.StateFailed, `Step "apply" failed on web2`, `State "check"`, `"minion":"web2"`)
	if want := []string{"apply failed", "after skipped"}; !slices.Equal(stepStatuses(job), want) {
		t.Fatalf("got the steps %s", harness.Show(job.Steps))
	}
	child := c.Job(job.Steps[0].Job)
	if child.Origin != jobs.OriginOrchestration || *child.Parent != job.ID ||
		child.ParentCertainty != diagnose.Confirmed || child.Counts.Failed != 1 {
		t.Errorf("got the child %s", harness.Show(child))
	}
	harness.WantError(t, c.Run(orchestrate, "bad_render", "").Error, diagnose.RenderFailed, `"line":3`)

	slow := c.Submit(orchestrate, "slow", "")
	slow = c.Until(slow.ID, func(j jobs.Job) bool { return len(j.Steps) == 1 && j.Steps[0].Job != "" })
	step := slow.Steps[0]
	if step.Status != diagnose.Running || step.Certainty != diagnose.Inferred || c.Job(step.Job).ParentCertainty != diagnose.Inferred {
		t.Errorf("a stock master shows a running step only by inference: %s", harness.Show(step))
	}
	slow = c.Cancel(slow.ID)
	if slow.Status != diagnose.Canceled || slow.Termination.Outcome != diagnose.Terminated || harness.Running("jid="+*slow.JID) {
		t.Errorf("the cancel gave %s", harness.Show(slow))
	}

	missed = c.Wait(missed.ID)
	harness.WantError(t, missed.Error, diagnose.StepIncomplete, `Step "ping" got no answer from offline1`)
	if missed.Status != diagnose.Unknown || !slices.Equal(stepStatuses(missed), []string{"ping unknown"}) || len(missed.RootCauses) != 1 {
		t.Errorf("a step that missed a minion gave %s", harness.Show(missed))
	}
}

func testRunnerEnds(t *testing.T, s *stack) {
	c := s.admin.For(t)
	overdue := c.Submit(`{"client":"runner","function":"test.sleep","args":[300],"timeout":6}`)
	doomed := c.Submit(`{"client":"runner","function":"test.sleep","args":[300]}`)

	overdue = c.Wait(overdue.ID)
	harness.WantError(t, overdue.Error, diagnose.Timeout, confirmed)
	overdue = c.Cancel(overdue.ID)
	if overdue.MayBeRunning || harness.Running("jid="+*overdue.JID) {
		t.Errorf("a cancel after the deadline must end it: %s", harness.Show(overdue))
	}
	c.Post("/v1/jobs/"+overdue.ID+"/cancel", "").Problem(http.StatusConflict, "job_ended")

	harness.Eventually(t, "the runner's process is there, and is killed", func() bool {
		runner, found := masterproc.List().Find("", *doomed.JID, 0)
		return found == masterproc.Own && runner.Signal(syscall.SIGKILL) == nil
	})
	harness.WantError(t, c.Wait(doomed.ID).Error, diagnose.ProcessDied, confirmed)
}
