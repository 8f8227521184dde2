package cluster_test

import (
	"net/http"
	"slices"
	"testing"

	"saltgate/e2e/harness"
	"saltgate/events"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

// testOffboarding asks the follower, which must reach the leader's streams and jobs.
func testOffboarding(t *testing.T, w *world) {
	leaver := w.Leader(t).Login(t, harness.Limited)
	streams := []*harness.Stream{leaver.Stream("/v1/events"), leaver.Through(w.Follower(t)).Stream("/v1/events")}
	const paused = `{"target":%s,"target_type":"list","function":"test.ping","connect_timeout":60,"rollout":{"batch":1,"pause":"1h"}%s}`
	rollout := leaver.Submit(paused, harness.Show(eastMinions), onEast)
	leaver.Until(rollout.ID, func(job jobs.Job) bool { return job.Phase == jobs.PhasePaused })

	var ended struct{ Jobs []string }
	w.admin(t).Post("/v1/offboardings", `{"user":"file:tester"}`).Want(http.StatusOK).Into(&ended)
	if !slices.Equal(ended.Jobs, []string{rollout.ID}) {
		t.Errorf("it withdrew %v, want %s", ended.Jobs, rollout.ID)
	}
	for _, g := range w.Gateways {
		leaver.Through(g).Get("/v1/jobs").Want(http.StatusUnauthorized)
		g.Anonymous(t).Post("/v1/login", harness.LoginBody(harness.Limited)).Problem(http.StatusForbidden, "forbidden")
	}
	for _, stream := range streams {
		stream.Await(events.TypeStreamClosed)
	}
	harness.WantError(t, w.admin(t).Wait(rollout.ID).Error, diagnose.CredentialsExpired, "offboarded")
	w.admin(t).Do(http.MethodDelete, "/v1/offboardings/file:tester", "").Want(http.StatusNoContent)
}
