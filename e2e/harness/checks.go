package harness

import (
	"flag"
	"slices"
	"strings"
	"testing"
	"time"

	"saltgate/internal/lab/process"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

// Minion returns one minion of a job.
func Minion(t testing.TB, job jobs.Job, id string) jobs.Minion {
	t.Helper()
	i := slices.IndexFunc(job.Minions, func(m jobs.Minion) bool { return m.ID == id })
	if i < 0 {
		t.Fatalf("the job has no minion %s: %s", id, Show(job))
	}
	return job.Minions[i]
}

// Only returns the one minion of a job.
func Only(t testing.TB, job jobs.Job) jobs.Minion {
	t.Helper()
	if len(job.Minions) != 1 {
		t.Fatalf("want one minion in %s", Show(job))
	}
	return job.Minions[0]
}

// WantError checks an error's code, and that the texts show in it or in its evidence.
func WantError(t testing.TB, got *diagnose.Finding, code diagnose.Code, texts ...string) {
	t.Helper()
	if got == nil || got.Code != code {
		t.Fatalf("got the error %s, want the code %s", Show(got), code)
	}
	if got.Message == "" || got.Hint == "" {
		t.Errorf("the error lacks a message or a hint: %s", Show(got))
	}
	evidence, _ := got.Evidence.MarshalJSON()
	whole := got.Message + string(evidence) + " certainty=" + string(got.Certainty) + " executed=" + string(got.Executed)
	for _, text := range texts {
		if !strings.Contains(whole, text) {
			t.Errorf("%q does not show in %s", text, Show(got))
		}
	}
}

// WantSuccess checks that a job succeeded with no cause, and that each minion's result is
// the given JSON, unless that is empty.
func WantSuccess(t testing.TB, job jobs.Job, result string) {
	t.Helper()
	if job.Status != diagnose.Succeeded || len(job.Causes) > 0 {
		t.Fatalf("the job did not succeed: %s", Show(job))
	}
	for _, m := range job.Minions {
		if result != "" && string(m.Result) != result {
			t.Errorf("%s returned %.500s, want %s", m.ID, m.Result, result)
		}
	}
}

// Warning returns a minion's warning of the code, or nil.
func Warning(m jobs.Minion, code diagnose.Code) *diagnose.Finding {
	for _, w := range m.Warnings {
		if w.Code == code {
			return w
		}
	}
	return nil
}

var timed = flag.Bool("timed", false, "hold each verdict to its promised time, which needs an idle machine")

// busySlack is what a busy machine may add to the time that Salt takes to start a job and to answer
// probes. With it, 15 s is still less than [diagnose.ReturnWindow], after which a verdict comes anyway.
const busySlack = 15 * time.Second

// WantVerdictWithin checks the time to a verdict, on the gateway's own clock. Without -timed, it only
// tells a verdict that came from evidence from one that waited for a longer limit.
func WantVerdictWithin(t testing.TB, job jobs.Job, since time.Time, limit time.Duration) {
	t.Helper()
	if !*timed {
		limit += busySlack
	}
	took := job.EndedAt.Sub(since)
	t.Logf("verdict after %.1f s", took.Seconds())
	if took > limit {
		t.Errorf("the verdict took %v, want at most %v", took, limit)
	}
}

// Running reports whether a live process on this machine has the text in its command line. A shell's
// holds its whole script, so a job that is to be seen as "sleep 7021" runs `sleep $((7021))`.
func Running(text string) bool {
	return slices.ContainsFunc(process.All(), func(pid int) bool { return strings.Contains(process.CommandLine(pid), text) })
}

// Together runs tests that share something at the same time, and returns when all have ended.
func Together[T any](t *testing.T, name string, shared T, tests map[string]func(*testing.T, T)) {
	t.Run(name, func(t *testing.T) {
		for name, test := range tests {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t, shared)
			})
		}
	})
}
