package service_test

import (
	"fmt"
	"strings"
	"testing"

	"saltgate/events"
	"saltgate/internal/base/value"
	"saltgate/jobs"
	"saltgate/jobs/service"
)

const applyOnAll = `{"target": "*", "function": "state.apply", "progress": false}`

// failedRun is a real return in which each given state id has failed with the stderr that follows it.
func failedRun(t testing.TB, idsAndErrors ...string) (run value.Map) {
	for _, e := range stock(t, "failing").Map("return") {
		state, _ := e.Value.(value.Map)
		for i := 0; i < len(idsAndErrors) && state.Str("__id__") == "root-cause"; i += 2 {
			id := idsAndErrors[i]
			changes := value.MapOf("retcode", int64(3), "stderr", idsAndErrors[i+1])
			own := state.Without("__id__").With("__id__", id).With("__run_num__", int64(i)).With("changes", changes)
			run = append(run, value.Entry{Key: strings.ReplaceAll(e.Key, "root-cause", id), Value: own})
		}
	}
	return run
}

func rootCausesOf(job *jobs.Job) string {
	var roots []string
	for _, root := range job.RootCauses {
		roots = append(roots, fmt.Sprint(root.State, root.Minions))
	}
	return strings.Join(roots, " ")
}

func TestEachFaultIsARootCauseThatCanBeRerun(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, applyOnAll)
		w.returns(job, "web1", failedRun(t, "disk", "disk full"), 2)
		w.returns(job, "web2", failedRun(t, "cert", "expired"), 2)
		w.crash()
		w.returns(job, "db1", failedRun(t, "dump", "private-dump failed", "cert", "expired"), 2)
		got := w.get(ops, job)
		w.equal(rootCausesOf(got), "cert[db1 web2] dump[db1] disk[web1]")
		w.equal([]any{len(got.Causes), got.RootCauses[0].Message}, []any{1, `State "cert" failed: its command exited with code 3: expired.`})
		w.holds(w.streamed(ops, events.TypeJobEnded), got.RootCauses[2].Fingerprint)

		narrow := user{"narrow", "*", "web*"}
		seen := w.get(narrow, job)
		w.equal(rootCausesOf(seen), "disk[web1] cert[web2]")
		w.equal(seen.RootCauses[1].Fingerprint, got.RootCauses[0].Fingerprint)
		hidden := got.RootCauses[1].Fingerprint
		for _, text := range []string{"private-", "db1", hidden} {
			w.lacks(w.everything(narrow), text)
		}
		_, err := w.Rerun(w.ctx, narrow, job.ID, service.Rerun{Only: hidden}, "")
		w.fails(err, jobs.ErrNothingToRerun)

		w.equal(w.rerun(job, service.Rerun{Only: got.RootCauses[0].Fingerprint}).Target.List, "[db1 web2]")
	})
}

func TestASensitiveJobHasOneRootCauseForEachCode(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, `{"target": "web*", "function": "state.apply", "sensitive": true}`)
		w.returns(job, "web1", failedRun(t, "private-disk", "full", "private-log", "full"), 2)
		w.returns(job, "web2", failedRun(t, "private-cert", "expired"), 2)
		got := w.get(ops, job)
		w.equal(rootCausesOf(got), "[web1 web2]")
		for _, hidden := range []string{"private-", got.Minions[0].Error.Roots[0].Fingerprint} {
			w.lacks(w.everything(admin), hidden)
			w.diskLacks(hidden)
		}
		w.equal(w.rerun(job, service.Rerun{Only: got.RootCauses[0].Fingerprint}).Target.List, "[web1 web2]")
	})
}

func TestRootCausesAreMaskedBeforeTheyAreToldApart(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, `{"target": "web*", "function": "state.apply"}`)
		w.returns(job, "web1", failedRun(t, "a", "no", "login", "refused password="+secret), 2)
		w.returns(job, "web2", failedRun(t, "login", "refused password=another-Secret-9"), 2)
		w.equal(rootCausesOf(w.get(ops, job)), "login[web1 web2] a[web1]")
		w.lacks(w.everything(ops), secret)
	})
}

func TestThousandsOfMinionsWithThreeFaultsHaveThreeRootCauses(t *testing.T) {
	faults := []string{
		"%s: cannot lock /var/lib/dpkg/lock, held by process %d since 10:%02d:07",
		"[%s] worker[%d]: 2026-03-01T10:%02d:00Z no space left on device",
		"%s.example.com (pid %d) could not reach 10.0.0.%d:5432",
	}
	scenario(t, func(w *world) {
		ids := fleet(5000)
		w.stage(func(m *master) { m.keys.Accepted = ids })
		job := w.submit(ops, applyOnAll)
		sent, template := w.publication(job), string(value.JSON(failedRun(t, "deploy", "STDERR")))
		w.stage(func(m *master) {
			for i, id := range ids {
				run, err := value.ParseJSON([]byte(strings.Replace(template, "STDERR", fmt.Sprintf(faults[i%3], id, 1000+i, i%60), 1)), 10)
				must(t, err)
				m.returnLocked(sent, id, run, 2)
			}
		})
		w.pass(1)
		var counts []int
		for _, root := range w.get(ops, job).RootCauses {
			counts = append(counts, root.Count)
		}
		w.equal(counts, "[1667 1667 1666]")
	})
}

func TestAFailureThatTheCompanionCallsHandledIsNoRootCause(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, `{"target": "web1", "function": "state.apply"}`)
		w.reports(job, "handled", value.MapOf("states", []any{int64(0), "text", nil}))
		w.returns(job, "web1", failedRun(t, "try", "no", "other", "no"), 2)
		w.equal(rootCausesOf(w.get(ops, job)), "other[web1]")
	})
}
