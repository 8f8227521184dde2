package rollout

import (
	"net/http"
	"strings"
	"testing"

	"saltgate/e2e/harness"
	"saltgate/internal/features/audit"
)

func testTrueRequest(t *testing.T, s *stack) {
	const password = "review-Pw-4e1d"
	owner, reviewer := s.gateway.Login(t, harness.Admin), s.gateway.Login(t, second)
	job := wantWaiting(t, owner.Submit(`{"target":"web1","function":"test.fib","kwargs":{"password":%q}}`, password))
	url := "/v1/jobs/" + job.ID
	if body := reviewer.Get(url + "/request").Want(http.StatusOK).Body; !strings.Contains(body, `"kwargs":{"password":"`+password+`"}`) {
		t.Errorf("the approver read %s", body)
	}
	if body := reviewer.Get(url).Body; strings.Contains(body, password) {
		t.Errorf("the job lost its mask: %s", body)
	}
	s.gateway.Login(t, harness.Limited).Post(url+"/deny", "").Want(http.StatusAccepted)
	reviewer.Get(url+"/request").Problem(http.StatusForbidden, "forbidden")
	owner.Get(url + "/request").Want(http.StatusOK)

	var trail struct{ Items []audit.Entry }
	owner.Get("/v1/audit?action=job.read_request&subject=" + job.ID).Want(http.StatusOK).Into(&trail)
	var reads []string
	for _, entry := range trail.Items {
		reads = append(reads, entry.User+" "+entry.Outcome)
	}
	if got := strings.Join(reads, ", "); got != "file:admin ok, file:reviewer refused, file:reviewer ok" {
		t.Errorf("the trail has %s", got)
	}
}

func testApprovalAfterLogout(t *testing.T, s *stack) {
	owner, reviewer := s.gateway.Login(t, harness.Admin), s.gateway.Login(t, second)
	job := wantWaiting(t, owner.Submit(`{"target":"web1","function":"test.fib","args":[4]}`))
	if own, other := owner.Get("/v1/me/unsent").Body, s.admin.For(t).Get("/v1/me/unsent").Body; !strings.Contains(own, job.ID) ||
		strings.Contains(other, job.ID) {
		t.Errorf("only the session that submitted the job must list it: %s, %s", own, other)
	}
	owner.Post("/v1/logout", "").Want(http.StatusNoContent)
	reviewer.Post("/v1/jobs/"+job.ID+"/approve", "").Problem(http.StatusConflict, "job_cannot_run")
	wantWaiting(t, reviewer.Job(job.ID))
	reviewer.Post("/v1/jobs/"+job.ID+"/deny", "").Want(http.StatusAccepted)
}
