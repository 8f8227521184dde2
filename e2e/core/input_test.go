package core

import (
	"net/http"
	"strings"
	"testing"

	"saltgate/e2e/harness"
)

// testOddInput sends what once stalled the gateway, or took all its memory.
func testOddInput(t *testing.T, s *stack) {
	c := s.admin.For(t)
	const printHeaders = `yes '"authorization:x' | head -n 56000 | tr -d '\n'`
	_, err := s.lab.Run(t.Context(), "salt", "--out=quiet", "web1", "cmd.run", printHeaders, "python_shell=True")
	harness.Must(t, err)
	job := c.Run(`{"target":"web1","function":"cmd.run","args":[%q],"kwargs":{"python_shell":true}}`, printHeaders)
	if m := harness.Only(t, job); !m.ResultMasked || m.ResultBytes == 0 {
		t.Errorf("the headers were not masked: %.500s", harness.Show(job))
	}
	if job := c.Run(`{"target":"web1","function":"test.echo","args":["plain"]}`); harness.Only(t, job).ResultMasked {
		t.Errorf("nothing was masked: %s", harness.Show(job))
	}

	target := `{"target_type":"pcre","target":"` + strings.Repeat("(a|b)?", 16_000) + `"`
	for path, body := range map[string]string{"/v1/targets/preview": target + "}", "/v1/jobs": target + `,"function":"test.ping"}`} {
		if reply := c.Post(path, body).Want(http.StatusBadRequest); !strings.Contains(reply.Body, "32768 bytes") {
			t.Errorf("%s does not name the limit: %.500s", path, reply.Body)
		}
	}
	c.Get("/readyz").Want(http.StatusOK)
}

// testJobCacheKeepsSecrets reads sensitive jobs back through Salt's own runners.
func testJobCacheKeepsSecrets(t *testing.T, s *stack) {
	admin, owner := s.admin.For(t), s.gateway.Login(t, harness.Limited)
	stream := admin.Stream("/v1/events")
	others := *owner.Run(`{"target":"web1","function":"test.echo","args":["cached-Secret-1"],"sensitive":true}`).JID
	own := *admin.Run(`{"target":"web1","function":"test.echo","args":["cached-Secret-2"],"sensitive":true}`).JID

	_, err := s.lab.Run(t.Context(), "salt-run", "jobs.lookup_jid", own)
	harness.Must(t, err)
	last := ""
	for _, call := range []string{
		`"function":"jobs.lookup_jid","args":["` + others + `"]`,
		`"function":"jobs.list_job","kwargs":{"jid":"` + others + `"}`,
		`"function":"jobs.list_jobs","kwargs":{"search_function":"test.echo"}`,
	} {
		job := admin.Run(`{"client":"runner",%s}`, call)
		if result := string(job.Result); strings.Contains(result, "cached-Secret") || !strings.Contains(result, "web1") || !job.ResultMasked {
			t.Errorf("%s gave %s", call, harness.Show(job))
		}
		last = job.ID
	}
	stream.Until(endOf(last))
	stream.Close()
	if text := stream.Text.String(); strings.Contains(text, "cached-Secret-1") || strings.Contains(text, `{"web1":"cached-Secret-2"}`) {
		t.Error("a sensitive job shows on the stream")
	}

	job := admin.Run(`{"client":"runner","function":"jobs.lookup_jid","args":[%q]}`, own)
	if !job.Sensitive || string(job.Result) != `{"web1":"cached-Secret-2"}` {
		t.Errorf("the owner must get the result: %s", harness.Show(job))
	}
}
