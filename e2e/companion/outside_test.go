package companion

import (
	"net/http"
	"strings"
	"testing"

	"saltgate/e2e/harness"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

// fromCLI sends a job with the salt command, and returns it once Saltgate has heard of it.
func fromCLI(t *testing.T, s *stack, args ...string) jobs.Job {
	t.Helper()
	out, err := s.lab.Run(t.Context(), "salt", append(args, "--async")...)
	harness.Must(t, err)
	words := strings.Fields(string(out))
	c, path := s.admin.For(t), "/v1/jobs/"+words[len(words)-1]
	harness.Eventually(t, "the job is known", func() bool { return c.Get(path).Status == http.StatusOK })
	return c.Get(path).Job()
}

func testOutsideFaults(t *testing.T, s *stack) {
	c := s.admin.For(t)
	crashed := fromCLI(t, s, "web1", "extra.late_crash")
	m := harness.Only(t, c.Wait(fromCLI(t, s, "web2", "fault.a_decimal").ID))
	harness.WantError(t, m.Error, diagnose.EncodeFailure, confirmed, `"path":"price"`)
	if m.Result != nil {
		t.Errorf("the result must be left to Salt, which sends none: %s", m.Result)
	}
	job := fromCLI(t, s, "web2", "--return=nosuch,down", "test.ping")
	job = c.Until(job.ID, func(j jobs.Job) bool { return len(j.Minions[0].Warnings) == 2 })
	harness.WantSuccess(t, job, "true")
	shown := harness.Show(job.Minions[0].Warnings)
	if !strings.Contains(shown, "nosuch") || !strings.Contains(shown, "raised ConnectionError") || strings.Contains(shown, "hunter2") {
		t.Errorf("want both returners, and no text of an error: %s", shown)
	}
	harness.WantError(t, harness.Only(t, c.Wait(crashed.ID)).Error, diagnose.ProcessDied, confirmed, "in late_crash")
}

func testHealthyOutsideJob(t *testing.T, s *stack) {
	c := s.admin.For(t)
	job := c.Wait(fromCLI(t, s, "--list", "web1,stock1", "extra.surroundings").ID)
	with, without := harness.Minion(t, job, "web1"), harness.Minion(t, job, "stock1")
	if string(with.Result) != string(without.Result) || *with.Retcode != *without.Retcode ||
		!strings.Contains(string(with.Result), `0\nprivate-output`) {
		t.Errorf("with the companion: %s\nwithout it: %s", harness.Show(with), harness.Show(without))
	}
	// Each report takes its number from the file "sequence".
	listing := c.Run(`{"target":"web1","function":"cmd.run","args":["ls {{ opts.cachedir }}/saltgate/%s"],"kwargs":{"template":"jinja"}}`,
		*job.JID)
	if files := string(harness.Only(t, listing).Result); !strings.Contains(files, "snapshot") || strings.Contains(files, "sequence") {
		t.Errorf("the job must be watched, and nothing reported: %s", files)
	}
}
