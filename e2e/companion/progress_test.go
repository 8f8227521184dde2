package companion

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"saltgate/e2e/harness"
	"saltgate/events"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

var stateLine = regexp.MustCompile(`\[\d+/\d+\] \S+  (ok|changed|failed|last seen running)|\d+ of \d+ states.*`)

func stateLines(text string) string { return strings.Join(stateLine.FindAllString(text, -1), "; ") }

func testCounts(t *testing.T, s *stack) {
	const end = "[3/7] again  failed; [4/7] fatal  failed; 3 of 7 states never ran"
	for minion, want := range map[string]string{"stock1": "[1/7] config  changed; [2/7] service  changed; " + end, "web1": end} {
		body := `{"target":"` + minion + `","function":"state.apply","args":["counts"]}`
		text := s.admin.For(t).Post("/v1/jobs", body, "Accept", "text/plain").Want(http.StatusOK).Body
		if !strings.HasSuffix(stateLines(text), want) {
			t.Errorf("want %s in:\n%s", want, text)
		}
	}
}

func testCanceledRun(t *testing.T, s *stack) {
	c := s.admin.For(t)
	stream := c.Follow(`{"target":"web2","function":"state.apply","args":["partway"],"stall_after":2}`)
	defer stream.Close()
	var id string
	failureHeard := false
	stream.Until(func(e events.Event) bool {
		id = e.Job
		if e.Type == events.TypeMinionProgress {
			p := harness.Data[jobs.Progress](t, e)
			failureHeard = failureHeard || p.Done == 2 && p.Last.Failed()
		}
		return e.Type == events.TypeMinionWarning && failureHeard
	})
	m := harness.Only(t, c.Cancel(id))
	if m.Status != diagnose.Canceled || harness.Warning(m, diagnose.Stalled) == nil || len(m.Progress.States) != 2 {
		t.Errorf("the stall and the states must stay: %s", harness.Show(m))
	}
	const want = "[1/4] edit  changed; [2/4] quick  failed; [3/4] fine  ok; [4/4] wait  last seen running; " +
		"3 of 4 states were seen to finish: 1 changed, 1 failed"
	if text := c.Get("/v1/jobs/"+id, "Accept", "text/plain").Want(http.StatusOK).Body; stateLines(text) != want {
		t.Errorf("want %s in:\n%s", want, text)
	}
}

// Where jobs are threads, Salt would give the first job the second one's return code.
func testOwnRetcode(t *testing.T, s *stack) {
	c, pipe := s.admin.For(t), harness.NewPipe(t)
	stream := c.Follow(`{"target":"odd1","function":"cmd.run","args":["echo go; cat %s; exit 3"]}`, pipe)
	defer stream.Close()
	id := stream.Await(events.TypeMinionOutput).Job
	harness.WantSuccess(t, c.Run(`{"target":"odd1","function":"test.ping"}`), "true")
	pipe.Release(t)
	if m := harness.Only(t, c.Wait(id)); m.Status != diagnose.Failed || *m.Retcode != 3 {
		t.Errorf("want the command's own code: %s", harness.Show(m))
	}
}
