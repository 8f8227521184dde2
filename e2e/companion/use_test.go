package companion

import (
	"net/http"
	"strings"
	"testing"

	"saltgate/e2e/harness"
	"saltgate/events"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

func readToEnd(stream *harness.Stream) []events.Event {
	return stream.Until(func(e events.Event) bool { return e.Type == events.TypeJobEnded })
}

func testOutput(t *testing.T, s *stack) {
	c := s.admin.For(t)
	output := map[string]string{}
	var id string
	for _, e := range readToEnd(c.Follow(`{"target":"web1","function":"state.apply","args":["talk"]}`)) {
		id = e.Job
		if e.Type == events.TypeMinionOutput {
			piece := harness.Data[jobs.Output](t, e)
			output[piece.State+" "+piece.Stream] += piece.Text
		}
	}
	if len(output) != 2 || output["loud stdout"] != "one\nthree\n" || output["loud stderr"] != "two\n" {
		t.Errorf("got the output %q", output)
	}
	var kept jobs.Minion
	c.Get("/v1/jobs/" + id + "/minions/web1").Want(http.StatusOK).Into(&kept)
	if !strings.Contains(harness.Show(kept.Output), "three") {
		t.Errorf("the history kept %s", harness.Show(kept.Output))
	}
}

// The result is past the limit for a whole one too, so Salt trims it.
func testFlood(t *testing.T, s *stack) {
	const size = 100_000_000
	// The companion streams nothing of a job that ends within a second, as the flood alone can.
	const command = "sleep 2; yes 0123456789012345678901234567890123456789 | head -c"
	stream := s.admin.For(t).Follow(`{"target":"web2","function":"cmd.run","args":["%s %d"]}`, command, size)
	var shown, omitted int64
	for _, e := range readToEnd(stream) {
		if e.Type == events.TypeMinionOutput {
			piece := harness.Data[jobs.Output](t, e)
			shown, omitted = shown+int64(len(piece.Text)), omitted+piece.OmittedBytes
		}
	}
	if shown == 0 || shown+omitted != size || stream.Text.Len() > 4<<20 {
		t.Errorf("of %d bytes, %d were shown and %d admitted as left out, in a stream of %d", size, shown, omitted, stream.Text.Len())
	}
}

func testLargeResult(t *testing.T, s *stack) {
	job := s.admin.For(t).Run(`{"target":"web1","function":"fault.large"}`)
	harness.WantSuccess(t, job, `{"blob":"`+strings.Repeat("x", 3<<20)+`"}`)
	if len(job.Minions[0].Warnings) > 0 {
		t.Errorf("got the warnings %s", harness.Show(job.Minions[0].Warnings))
	}
}

func testMixedFleet(t *testing.T, s *stack) {
	c := s.admin.For(t)
	stream := c.Follow(`{"target":"web2 or stock1","target_type":"compound","function":"state.apply","args":["steps"]}`)
	midway := map[string]bool{}
	var job jobs.Job
	for _, e := range readToEnd(stream) {
		switch e.Type {
		case events.TypeMinionProgress:
			p := harness.Data[jobs.Progress](t, e)
			midway[e.Minion] = midway[e.Minion] || p.Done > 0 && p.Done < 5 && p.Total == 5 && (p.Running != "") == (e.Minion == "web2")
		case events.TypeJobEnded:
			job = c.Job(e.Job)
		}
	}
	harness.WantSuccess(t, job, "")
	if !midway["web2"] || !midway["stock1"] || len(job.SaltJobs) != 1 {
		t.Errorf("want progress from both, each in its own way, after one publish: %v", midway)
	}
}

// It has executors of its own, and runs jobs in threads.
func testOddMinion(t *testing.T, s *stack) {
	c := s.admin.For(t)
	harness.WantSuccess(t, c.Run(`{"target":"odd1","function":"cmd.run","args":["echo a; sleep 1.5; echo b"]}`), `"a\nb"`)
	harness.WantError(t, harness.Only(t, c.Run(`{"target":"odd1","function":"fault.a_decimal"}`)).Error,
		diagnose.EncodeFailure, `"path":"price"`)
	job := c.Run(`{"target":"odd1","function":"cmd.run","args":["sleep 7041"],"timeout":5,"on_timeout":"kill"}`)
	m := harness.Only(t, c.Until(job.ID, func(j jobs.Job) bool { return j.Minions[0].Retcode != nil && !j.Minions[0].MayBeRunning }))
	if m.Status != diagnose.Failed || harness.Running("sleep 7041") {
		t.Errorf("the deadline must end the command: %s", harness.Show(m))
	}
	harness.WantSuccess(t, c.Run(`{"target":"odd1","function":"test.ping"}`), "true")
}
