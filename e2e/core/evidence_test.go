package core

import (
	"net/http"
	"strings"
	"syscall"
	"testing"

	"saltgate/e2e/harness"
	"saltgate/internal/features/fleet"
	"saltgate/internal/lab"
	"saltgate/internal/rules/diagnose"
)

// deployer sees state runs, and lacks full rights.
var deployer = lab.User{Name: "deployer", Password: "deployer-Pw-71d0c3e8", ACL: []any{"state.*"}}

// The pillar of db1 is broken meanwhile.
func testPillarError(t *testing.T, s *stack) {
	c := s.admin.For(t)
	job := fault{
		job: `"function":"state.apply","args":["failing"]`, code: diagnose.PillarFailed, shows: []string{"db1", "executed=no"},
	}.check(t, c, "db1", anyTime)
	const logged = `db1.sls","line":1,"error":"Jinja variable 'nosuch' is undefined"`
	path := "/v1/jobs/" + job.ID + "/minions/db1"
	if body := c.Get(path).Want(http.StatusOK).Body; !strings.Contains(body, logged) {
		t.Errorf("a user with full rights got %s", body)
	}
	for _, reply := range []harness.Reply{c.Get("/v1/jobs/" + job.ID), s.gateway.Login(t, deployer).Get(path)} {
		if body := reply.Want(http.StatusOK).Body; strings.Contains(body, "nosuch") {
			t.Errorf("the master's log shows in %s", body)
		}
	}
}

// The minion of the blackout is stopped, rebuilt, and given its new key.
func testRebuiltMinion(t *testing.T, s *stack) {
	const id = "dark1"
	c := s.admin.For(t)
	read := func() (m fleet.Minion) {
		c.Get("/v1/minions/" + id).Want(http.StatusOK).Into(&m)
		return m
	}
	harness.Must(t, s.lab.WritePillar("dark1.sls", "{}"))
	harness.Must(t, s.lab.StopMinion(t.Context(), id, syscall.SIGKILL))
	harness.Must(t, s.lab.RebuildMinion(id))
	harness.Eventually(t, "the master has denied the new key", func() bool { return read().DeniedKey != nil })
	job := c.Run(`{"target":"dark1","function":"test.ping","connect_timeout":3}`)
	harness.WantError(t, harness.Only(t, job).Error, diagnose.Unreachable, "has denied another key", "denied_at")
	if m := read(); m.Presence != fleet.Offline || m.OfflineSince.After(*job.EndedAt) || m.DeniedKey.Stale {
		t.Errorf("want it offline, with a denied key: %s", harness.Show(m))
	}

	harness.Must(t, s.lab.StopMinion(t.Context(), id, syscall.SIGKILL))
	harness.WantSuccess(t, c.Run(`{"client":"wheel","function":"key.accept","kwargs":{"match":%q,"include_denied":true}}`, id), "")
	job = c.Submit(`{"target":"dark1","function":"state.apply","connect_timeout":90}`)
	harness.Must(t, s.lab.StartMinion(t.Context(), id))
	harness.WantError(t, harness.Only(t, c.Wait(job.ID)).Error, diagnose.Unreachable, "had not connected yet", "executed=no", "connected_at")
	if m := read(); m.Presence != fleet.Online || m.OfflineSince != nil {
		t.Errorf("want it online again: %s", harness.Show(m))
	}
}
