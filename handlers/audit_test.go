package handlers_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"saltgate/internal/base/value"
)

// trail returns the entries that a query selects, oldest first, each as one line.
func (f *fixture) trail(query string) (lines []string) {
	for _, item := range slices.Backward(f.do("GET /v1/audit?"+query, "").want(200).List("items")) {
		var words []string
		for _, field := range []string{"action", "outcome", "code", "subject", "detail"} {
			words = append(words, strings.Fields(item.(value.Map).Str(field))...)
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return lines
}

func TestTheTrailSaysWhatEachRequestDid(t *testing.T) {
	run(t, func(f *fixture) {
		first := f.do("POST /v1/jobs?wait=true", ping, "Idempotency-Key", "a").want(200).Str("id")
		f.do("POST /v1/jobs?wait=true", ping, "Idempotency-Key", "a").want(200)
		f.do("POST /v1/jobs", sleep, "Idempotency-Key", "a").wantProblem(422, "idempotency_key_reused")
		f.do("POST /v1/jobs", `{"target": "web*"}`).wantProblem(400, "invalid_request")
		second := f.do("POST /v1/jobs/"+first+"/rerun?wait=true", "").want(200).Str("id")
		f.do("POST /v1/jobs/"+first+"/rerun", `{"only": "failed"}`).wantProblem(409, "nothing_to_rerun")
		f.do("POST /v1/jobs/a-secret/cancel", "").wantProblem(404, "job_not_found")
		f.do("GET /v1/jobs/"+first, "").want(200)
		f.do("GET /v1/me", "", "Authorization", "Bearer wrong").wantProblem(401, "token_invalid")

		want := []string{
			"login ok",
			"job.submit ok " + first + " test.ping on web*",
			"job.submit ok " + first + " replayed: test.ping on web*",
			"job.submit refused idempotency_key_reused test.sleep on web*",
			"job.submit refused invalid_request",
			"job.rerun ok " + second + " rerun of " + first,
			"job.rerun refused nothing_to_rerun " + first,
			"job.cancel refused job_not_found",
			"request refused token_invalid GET /v1/me",
		}
		if diff := cmp.Diff(want, f.trail("")); diff != "" {
			f.Errorf("the trail (-want +got):\n%s", diff)
		}
	})
}

func TestASubmitIsInTheTrailOnceAndBeforeItsWait(t *testing.T) {
	run(t, func(f *fixture) {
		web := []string{"Authorization", "Bearer " + f.login("web")}
		waiting := f.later("POST /v1/jobs?wait=true", sleep, web...)
		during := f.trail("action=job.submit")

		f.do("POST /v1/logout", "", web...).want(204)
		reply := <-waiting
		f.equal("Wait-Interrupted", reply.Header.Get("Wait-Interrupted"), "token_revoked")
		want := []string{"job.submit ok " + reply.want(202).Str("id") + " test.sleep on web*"}
		f.equal("the trail during the wait", during, want)
		f.equal("the trail after it", f.trail("action=job.submit"), want)
	})
}
