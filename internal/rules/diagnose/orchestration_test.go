package diagnose

import (
	"strings"
	"testing"

	"saltgate/internal/base/value"
)

// orchestrated judges a recorded orchestration, each of whose steps started the given job.
func orchestrated(data value.Map, child StepJob) Verdict {
	job, facts := returned(data)
	for _, step := range OrchestrationStates(facts.Return.Value) {
		facts.Steps = append(facts.Steps, JudgeStep(step, child, nil))
	}
	return Judge(job, facts, start)
}

func offlineChild(status Status, code Code) StepJob {
	offline := StepMinion{ID: "offline1", Status: status}
	if code != "" {
		offline.Error = NewFinding(code, Inferred, Maybe, "Why.")
	}
	return StepJob{Confirmed: true, Minions: []StepMinion{offline, {ID: "web1", Status: Succeeded}}}
}

func TestAStepThatMissedAMinionIsNoSuccess(t *testing.T) {
	const incomplete = "unknown step_incomplete confirmed unknown"
	for _, recorded := range recordingsIn(t, stepsFolder) {
		missed, down := recorded["missed"], offlineChild(Failed, Unreachable)
		check(t, orchestrated(missed, down), incomplete, `Step "ping" got no answer from offline1`)
		check(t, orchestrated(missed, offlineChild(Pending, "")), incomplete, "offline1")
		check(t, orchestrated(missed, offlineChild(Failed, FunctionFailed)), failsInResult, `Step "ping" failed on offline1`)
		check(t, orchestrated(missed, offlineChild(Failed, NotMatched)), "succeeded", "")
		check(t, orchestrated(missed, StepJob{Minions: down.Minions}), "succeeded", "")
		check(t, orchestrated(recorded["allowed"], down), "succeeded +allowed_failure", "offline1")

		step := OrchestrationStates(missed.Get("return"))[0]
		if back := ReadComebacks([]State{step}); len(back) != 1 || back["web1"] != step.Number {
			t.Errorf("got %v", back)
		}
		for number, want := range map[int]Status{step.Number - 1: Unknown, step.Number + 1: Succeeded} {
			if got := JudgeStep(step, down, Comebacks{"offline1": number}).Status; got != want {
				t.Errorf("back at step %d: got %s", number, got)
			}
		}
	}
}

func TestEachStepThatFailedByItselfIsARootCause(t *testing.T) {
	for release, recorded := range recordingsIn(t, stepsFolder) {
		var got string
		for _, root := range orchestrated(recorded["inner"], StepJob{}).Error.RootsOn("") {
			got += root.Message + "\n"
		}
		for _, want := range []string{
			`Step "fetch" failed on web1: cp.get_file failed: the master has no such file.`,
			`Step "write" failed: file_roots.write failed: `,
			`Step "lacking" failed: The master has no runner function nosuch.create.`,
		} {
			if !strings.Contains(got, want) || strings.Contains(got, `"after"`) || strings.Contains(got, `"fine"`) {
				t.Errorf("%s: want %s in\n%s", release, want, got)
			}
		}
	}
}

func TestSaltCloudsErrorFailsOnlyItsOwnFunctions(t *testing.T) {
	all := recordingsIn(t, stepsFolder)
	job, facts := returned(all["3006.29"]["runner.cloud.profile bare"])
	check(t, Judge(job, facts, start), failsInResult, "must be defined")
	for _, recorded := range all {
		check(t, orchestrated(recorded["cloud"], StepJob{}), "succeeded +error_in_result", "srv1 already exists")
		step := OrchestrationStates(recorded["cloud"].Get("return"))[0]
		step.Data = step.Data.With("name", "cloud.profile")
		v := JudgeStep(step, StepJob{}, nil)
		check(t, Verdict{Status: v.Status, Error: v.Error}, failsInResult, "srv1: srv1 already exists")
	}
}

func TestWhatSaltOnlyHintsAtIsSpelledOut(t *testing.T) {
	const stateFailed, renderFailed = "failed state_failed confirmed yes", "failed render_failed confirmed no"
	for release, recorded := range recordingsIn(t, stepsFolder) {
		for name, c := range map[string]struct{ want, says string }{
			"module":            {failsInResult, "file.get_sum failed: File not found."},
			"module_old":        {failsInResult, "file.get_sum failed: File not found."},
			"module_ok":         {"succeeded", ""},
			"stdout":            {stateFailed, "code 1 after printing: there was a big problem."},
			"stateful":          {stateFailed, "code 1 after printing: there was a big problem."},
			"comment":           {stateFailed, "locked"},
			"refresh":           {"succeeded", ""}, // neither shows that the pillar is broken
			"pillar.get broken": {"succeeded", ""},
		} {
			t.Run(release+"/"+name, func(t *testing.T) {
				job, facts := returned(recorded[name])
				check(t, Judge(job, facts, start), c.want, c.says)
			})
		}
		for _, name := range []string{"star", "percent", "alias"} {
			job, facts := returned(recorded[name])
			if found := Judge(job, facts, start).Error; !strings.Contains(found.Hint, "*, &, % or @") {
				t.Errorf("%s %s: got %+v", release, name, found)
			}
		}
	}
	job, facts := returned(recordingsIn(t, stepsFolder)["3006.29"]["saltutil.wheel absolute"])
	check(t, Judge(job, facts, start), failsInResult, "file_roots.write failed")
	job, facts = returned(recordingsIn(t, stepsFolder)["3008.4"]["cycle"])
	for _, member := range []string{`"a" in case.cycle`, `"b" in case.cycle`} {
		check(t, Judge(job, facts, start), renderFailed, member)
	}
}
