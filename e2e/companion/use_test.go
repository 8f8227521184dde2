package companion

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"saltgate/e2e/harness"
	"saltgate/events"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

const talkingStates = `
loud:
  cmd.run:
    - name: echo one; echo two >&2; sleep 2; echo three
quiet:
  cmd.run:
    - name: echo hush; sleep 1
    - hide_output: true
`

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

const healthyStates = `
changes:
  test.succeed_with_changes: []
command:
  cmd.run:
    - name: echo out; echo err >&2
    - unless: "false"
    - require: [test: changes]
`

// timings matches what differs between any two runs.
var timings = regexp.MustCompile(`"(start_time|duration|pid)":("[^"]*"|[\d.]+)`)

// Each job goes to a minion with the companion and to one without.
func testHealthyJobs(t *testing.T, s *stack) {
	c := s.admin.For(t)
	slow := []string{
		`"test.sleep","args":[5],"stall_after":1`,
		`"cmd.run","args":["sleep 4; echo late"],"stall_after":1`,
		`"cmd.run_all","args":["for i in 1 2 3; do echo $i; echo e$i >&2; sleep 1; done"]`,
		`"fault.busy","args":[1.5]`,
		`"state.apply","args":["healthy"],"kwargs":{"concurrent":true}`,
		`"state.apply","args":["with_set"],"kwargs":{"concurrent":true,"test":true}`,
		`"cmd.run","args":["seq 50000"]`,
		`"cmd.run","args":["printf 'caf\\351\\r\\n'; cat"],"kwargs":{"stdin":"given"}`,
	}
	quick := []string{
		`"test.echo","args":["text %d"]`, `"test.arg_clean","args":[%d,1.5,null,{"a":[true]}]`, `"grains.get","args":["none%d",null]`,
		`"cmd.run_all","args":["echo %d"]`, `"cmd.retcode","args":["test %d"]`, `"file.file_exists","args":["/none%d"]`,
		`"fault.awkward","labels":{"n":"%d"}`, `"hashutil.md5_digest","args":["%d"]`,
	}
	calls := slow
	for i := 0; len(calls) < 200; i++ {
		calls = append(calls, fmt.Sprintf(quick[i%len(quick)], i))
	}
	var group errgroup.Group
	group.SetLimit(6)
	for _, call := range calls {
		group.Go(func() error {
			job := c.Post("/v1/jobs?wait=true", `{"target":["web1","stock1"],"function":`+call+`}`).Job()
			if job.Status != diagnose.Succeeded || len(job.Minions) != 2 {
				return fmt.Errorf("a healthy job gave %s", harness.Show(job))
			}
			without, with := job.Minions[0].Result, job.Minions[1].Result
			if timings.ReplaceAllString(string(with), "") != timings.ReplaceAllString(string(without), "") {
				return fmt.Errorf("%s gave %.1000s with the companion, and %.1000s without", call, with, without)
			}
			return nil
		})
	}
	harness.Must(t, group.Wait())
}
