package chat

import (
	"context"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"saltgate/e2e/harness"
	"saltgate/internal/lab"
)

func chatMarkdown(t *testing.T, w *chatWorld) {
	admin := w.admin(t)
	call := func(method, path, body string, status int, texts ...string) string {
		t.Helper()
		reply := admin.Do(method, path, body, "Accept", "text/markdown").Want(status)
		if kind := reply.Header.Get("Content-Type"); kind != "text/markdown; charset=utf-8" {
			t.Fatalf("got %s: %s", kind, reply.Body)
		}
		return message{Text: reply.Body}.want(t, texts...).job()
	}
	const get, post = http.MethodGet, http.MethodPost
	failed := call(post, "/v1/jobs?fail=true", `{"target": "db1", "function": "no.such"}`,
		http.StatusFailedDependency, "**Failed:** `no.such` on `db1`", "`function_unavailable`")
	call(get, "/v1/jobs/"+failed, "", http.StatusOK, "`function_unavailable`", "]("+chatURL+"/ui/jobs/"+failed+")")
	call(post, "/v1/jobs/"+failed+"/rerun?wait=true", "", http.StatusOK, "**Failed:**")
	open := call(post, "/v1/jobs", `{"target": "db1", "function": "test.sleep", "args": [300]}`, http.StatusAccepted, "**Running:**")
	call(get, "/v1/jobs/"+open+"?wait=0.1", "", http.StatusAccepted, "**Running:**")
	admin.Started(admin.Job(open))
	call(post, "/v1/jobs/"+open+"/cancel?wait=true", "", http.StatusOK, "**Canceled:**")
	admin.Get("/v1/jobs/j_none", "Accept", "text/markdown").Problem(http.StatusNotFound, "job_not_found")
}

// chatExampleBot runs the bot with Salt's own Python, which has aiohttp.
func chatExampleBot(t *testing.T, w *chatWorld) {
	venv, err := lab.Install(t.Context(), w.Version(), nil)
	harness.Must(t, err)
	var key struct{ Token string }
	w.admin(t).Post("/v1/keys", `{"name": "bot", "scope": {"functions": ["test.*"]}}`).Want(http.StatusCreated).Into(&key)

	ctx, cancel := context.WithTimeout(t.Context(), harness.Timeout)
	defer cancel()
	bot := exec.CommandContext(ctx, filepath.Join(venv, "bin", "python"), "../../examples/bot.py")
	bot.Env = []string{"SALTGATE_URL=" + w.gateway.URL, "SALTGATE_TOKEN=" + key.Token}
	bot.Stdin = strings.NewReader("web* test.echo 'hello there'\nwhat?\nweb1 cmd.run id\n")
	out, err := bot.CombinedOutput()
	if err != nil {
		t.Fatalf("%v:\n%s", err, out)
	}
	message{Text: string(out)}.want(t, "Job 1: a minion succeeded.", "**Succeeded:**",
		"web1: hello there", "Say: TARGET", "Job 2 was refused: forbidden.")
}
