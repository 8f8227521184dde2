package cluster_test

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"saltgate/e2e/harness"
	"saltgate/jobs"
)

const stricterConfig = `
approvals: {rules: [{functions: [test.echo]}, {tags: [fault/held]}]}
jobs: {sensitive_functions: [test.arg]}
`

func testConfigsDiffer(t *testing.T, w *world) {
	lax, strict := w.Leader(t), w.Follower(t)
	config, err := os.ReadFile(strict.Config)
	harness.Must(t, err)
	strict.Stop(t)
	harness.Must(t, os.WriteFile(strict.Config, append(config, stricterConfig...), 0o600))
	strict.Start(t)

	wantStrict := func(t *testing.T) {
		for _, g := range w.Gateways {
			c := w.session.For(t).Through(g)
			job := c.Submit(`{"target":%q,"function":"test.echo","args":["held"]`+onEast+`}`, eastMinion)
			event := c.Post("/v1/events", `{"tag":"fault/held"}`).Want(http.StatusAccepted).Job()
			for _, reader := range w.Gateways {
				if body := c.Through(reader).Get("/v1/jobs/" + job.ID + "/request").Want(http.StatusOK).Body; !strings.Contains(body, `["held"]`) {
					t.Errorf("the true request is %s", body)
				}
			}
			for _, held := range []jobs.Job{job, event} {
				if held.Approval == nil || held.Approval.Status != jobs.ApprovalPending {
					t.Fatalf("got %s", harness.Show(held))
				}
				c.Cancel(held.ID)
			}
			if job := c.Run(`{"target":%q,"function":"test.arg","connect_timeout":60`+onEast+`}`, eastMinion); !job.Sensitive {
				t.Errorf("got %s", harness.Show(job))
			}
		}
	}
	t.Run("on the follower", wantStrict)
	const keys = "approvals.rules, jobs.sensitive_functions"
	for _, g := range w.Gateways {
		if !strings.Contains(g.Log(), `keys="`+keys+`"`) {
			t.Errorf("a gateway's log does not name the difference:\n%s", g.Log())
		}
	}
	report := harness.Output(t, "doctor", "--config", lax.Config, "--listen", harness.ReserveAddress(t))
	if want := "(" + strings.TrimPrefix(strict.URL, "http://") + ") in " + keys; !strings.Contains(report, want) {
		t.Errorf("the doctor does not say %q:\n%s", want, report)
	}

	lax.Stop(t)
	w.Leader(t)
	lax.Start(t)
	t.Run("on the leader", wantStrict)
}
