package core

import (
	"net/http"
	"strings"
	"testing"

	"saltgate/e2e/harness"
)

// These are short checks of what the suites of `make test-slow` cover in depth.

func testSaltAPIRoutes(t *testing.T, s *stack) {
	c := s.gateway.Undescribed(t)
	headers := []string{"Content-Type", "application/json", "Accept", "application/json"}
	var login struct{ Return []struct{ Token string } }
	c.Post("/login", harness.LoginBody(harness.Admin), headers...).Want(http.StatusOK).Into(&login)
	headers = append(headers, "X-Auth-Token", login.Return[0].Token)

	var reply struct{ Return []map[string]string }
	const echo = `[{"client":"local","tgt":"db1","fun":"test.echo","arg":["as with salt-api"],"timeout":60}]`
	c.Post("/", echo, headers...).Want(http.StatusOK).Into(&reply)
	if len(reply.Return) != 1 || reply.Return[0]["db1"] != "as with salt-api" {
		t.Errorf("got %+v", reply)
	}
	harness.WantSuccess(t, awaitListed(t, s.admin.For(t), "origin=salt-api"), `"as with salt-api"`)
}

func testDashboardIsServed(t *testing.T, s *stack) {
	page := s.gateway.Undescribed(t).Get("/ui/jobs", "Accept", "text/html").Want(http.StatusOK)
	if !strings.Contains(page.Body, "<script") || page.Header.Get("Content-Security-Policy") == "" {
		t.Errorf("got %v\n%s", page.Header, page.Body)
	}
}

func testClusterFailover(t *testing.T, s *stack) {
	cluster := harness.StartCluster(t, harness.ClusterOptions{
		Masters: []harness.NamedMaster{{Name: "east", Master: s.lab}}, Gateways: 2,
		Config: "history: {ignore_functions: ['*']}", // the jobs of the other tests
	})
	leader, held := cluster.Leader(t), harness.NewJournal(t)
	c := cluster.Follower(t).Login(t, harness.Admin)
	job := c.Submit(held.Job([]string{"db1"}, "*", ""))
	held.AwaitStart(t, "db1")
	leader.Stop(t)
	held.Release(t)
	harness.WantSuccess(t, c.Wait(job.ID), `""`)
	held.WantOnce(t, "db1")
}
