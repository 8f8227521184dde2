package service_test

import (
	"fmt"
	"testing"
	"time"

	"saltgate/internal/base/value"
	"saltgate/jobs"
	"saltgate/jobs/access"
	"saltgate/jobs/service"
)

var forReal = service.Rerun{ForReal: true}

func TestADryRunIsRunForRealFromItsTrueRequestOnItsOwnMinions(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, `{"target": "web*", "function": "state.apply", "argv": ["app", "test=True", "pillar={key: `+secret+`}"],
			"sensitive": true, "progress": false}`)
		w.returns(job, "web1", value.Map{}, 0)
		w.returns(job, "web2", value.Map{}, 0)
		w.stage(func(m *master) { m.keys.Accepted = append(m.keys.Accepted, "web3") })
		_, err := w.Rerun(w.ctx, admin, job.ID, forReal, "")
		w.fails(err, jobs.ErrForbidden)

		first, err := w.Rerun(w.ctx, ops, job.ID, forReal, "k")
		must(t, err)
		sent := w.publication(first.Job)
		w.equal([]any{job.DryRun, first.Job.DryRun, sent.minions}, []any{true, false, "[web1 web2]"})
		w.equal(string(value.JSON(sent.Kwargs)), `{"pillar":{"key":"`+secret+`"}}`)
		_, err = w.Rerun(w.ctx, ops, job.ID, service.Rerun{}, "k")
		w.fails(err, jobs.ErrKeyReused)
		_, err = w.Rerun(w.ctx, ops, first.Job.ID, forReal, "")
		w.holds(fmt.Sprint(err), "asks for no dry run")
	})
}

func TestTheRightToRunForRealShowsTheCallOrTheRefusal(t *testing.T) {
	scenario(t, func(w *world) {
		rightsAfter := func(word string) service.Rights {
			job := w.submit(ops, `{"target": "web1", "function": "state.apply", "argv": ["dep", "saltenv=dev", "`+word+`"]}`)
			w.returns(job, "web1", value.Map{}, 0)
			w.equal(job.DryRun, true)
			rights, err := w.review().Rights(w.ctx, ops, job.ID)
			must(t, err)
			return rights
		}
		plain := rightsAfter("Test=True")
		must(t, plain.RunForReal)
		w.equal(string(value.JSON(plain.RealRequest.Kwargs)), `{"saltenv":"dev"}`)
		w.holds(fmt.Sprint(rightsAfter("test=True pillar={version: 7}").RunForReal), "not a plain yes")
	})
}

func TestResultsShowADryRunOnlyIfNothingReallyChanged(t *testing.T) {
	state := func(result any, changes value.Map) value.Map {
		data := value.MapOf("result", result, "changes", changes, "comment", "", "__run_num__", int64(0))
		return value.MapOf("file_|-a_|-/a_|-managed", data)
	}
	diff := value.MapOf("diff", "New file")
	scenario(t, func(w *world) {
		for _, c := range []struct {
			other value.Map
			want  bool
		}{{state(true, value.Map{}), true}, {state(nil, diff), true}, {state(true, diff), false}} {
			job := w.submit(ops, `{"target": "web*", "function": "state.apply"}`)
			w.returns(job, "web1", state(nil, diff), 0)
			w.equal(w.get(ops, job).DryRun, false) // web2 may be making changes
			w.returns(job, "web2", c.other, 0)
			w.equal(w.get(ops, job).DryRun, c.want)
		}
	})
}

func TestARunForRealNeedsItsOwnApprovalAndSomeMinion(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.foreign("web1", "state.apply", value.MapOf(jobs.KeywordMarker, true, "test", true))
		w.returns(job, "web1", value.Map{}, 0)
		w.equal(w.rerun(job, forReal).Phase, jobs.PhaseAwaitingApproval)
		w.equal(len(w.master.published("state.apply")), 1)

		nowhere := w.submit(ops, `{"target": "new*", "function": "state.sls", "argv": ["app", "True"]}`)
		_, err := w.Rerun(w.ctx, ops, nowhere.ID, forReal, "")
		w.fails(err, jobs.ErrNothingToRerun)
	}, func(o *service.Options) {
		o.Approvals = access.Policy{Expires: time.Hour, Rules: []access.Rule{{Functions: []string{"state.apply"}}}}
	})
}

func TestARunForRealTakesBackNoMinionThatMissedTheDryRun(t *testing.T) {
	scenario(t, func(w *world) {
		w.stage(func(m *master) { m.uncached, m.offline = []string{"web2"}, []string{"web2"} })
		job := w.submit(ops, `{"target": "id:web*", "target_type": "grain", "function": "state.apply", "argv": ["test=True"], "rollout": {}}`)
		w.pass(1)
		w.returns(job, "web1", value.Map{}, 0)
		w.stage(func(m *master) { m.offline = nil })
		w.pass(1)
		again := w.rerun(job, forReal)
		w.equal([]any{again.Target.List, again.LeftOut}, "[[web1] [web2]]")
	})
}

func TestTheSkippedCanBeRunWithoutADeadCanary(t *testing.T) {
	scenario(t, func(w *world) {
		w.stage(func(m *master) { m.offline = []string{"db1"} })
		job := w.submit(ops, `{"target": "*", "function": "test.sleep", "rollout": {"canary": 1}}`)
		w.pass(120)
		w.equal(w.get(ops, job).Counts.Skipped, 2)
		_, err := w.Rerun(w.ctx, ops, job.ID, service.Rerun{Only: "skipped"}, "")
		w.fails(err, jobs.ErrNotEnded) // db1 may yet take the job, and so holds its place
		again := w.rerun(job, service.Rerun{Only: "skipped", LeaveOut: []string{"db1"}})
		for range 2 {
			w.pass(1)
			w.finish(0)
		}
		w.pass(1)
		w.want(again, "succeeded web1=succeeded web2=succeeded")
		_, err = w.Rerun(w.ctx, ops, again.ID, service.Rerun{Only: "skipped"}, "")
		w.fails(err, jobs.ErrNothingToRerun)
	})
}
