package service_test

import (
	"fmt"
	"testing"

	"saltgate/internal/base/value"
	"saltgate/jobs"
	"saltgate/jobs/service"
)

func TestAMinionThatMayBeRunningKeepsItsPlace(t *testing.T) {
	const twoAtOnce = `{"target": "*", "function": "test.sleep", "timeout": 20, "rollout": {"batch": 2, "max_errors": 9}}`
	for _, c := range []struct {
		name          string
		then          func(w *world, job *jobs.Job) // db1 and web1 have just timed out
		want, reached string
	}{
		{"until no place is left", func(w *world, job *jobs.Job) {
			w.pass(20)
			w.holds(w.get(admin, job).Error.Message, "running on db1, web1.")
			seen := w.get(limited, job)
			w.holds(seen.Causes[0].Message, "running on web1.")
			w.lacks(string(jobs.Encode(seen)), "db1")
		}, "failed no_free_place db1=timeout! web1=timeout! web2=skipped", "[db1 web1]"},
		{"until a probe shows the job gone", func(w *world, _ *jobs.Job) {
			w.stage(func(m *master) { clear(m.jobs["db1"]) })
			w.pass(10)
		}, "running db1=timeout web1=timeout! web2=running", "[db1 web1 web2]"},
		{"until it returns", func(w *world, job *jobs.Job) {
			w.returns(job, "web1", true, 0)
			w.pass(1)
		}, "running db1=timeout! web1=succeeded+late_return web2=pending", "[db1 web1 web2]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			scenario(t, func(w *world) {
				job := w.submit(ops, twoAtOnce)
				w.pass(24)
				w.want(job, "running paused db1=timeout! web1=timeout! web2=pending")
				c.then(w, job)
				w.want(job, c.want)
				w.equal(w.reached(), c.reached)
			})
		})
	}
}

func TestTheRerunOfARolloutKeepsToItsBatch(t *testing.T) {
	const oneAtOnce = `{"target": "*", "function": "test.sleep", "timeout": 20, "leave_out": "*", "rollout": {"batch": 1, "max_errors": 9}}`
	failed := service.Rerun{Only: "failed"}
	for _, c := range []struct {
		name string
		then func(w *world, job *jobs.Job)
		how  service.Rerun
		want string
	}{
		{"until the holder returns", func(w *world, job *jobs.Job) { w.returns(job, "db1", true, 0) }, failed, "[web1 web2]"},
		{"until a cancel", func(w *world, job *jobs.Job) { w.cancel(ops, job) }, failed, "[db1 web1 web2]"},
		{"unless forced", func(*world, *jobs.Job) {}, service.Rerun{Only: "failed", Force: true}, "[db1 web1 web2]"},
		{"unless it leaves out a dead holder", func(w *world, job *jobs.Job) {
			w.stage(func(m *master) { m.offline = []string{"db1"} })
			w.cancel(ops, job)
			w.pass(120)
			_, err := w.Rerun(w.ctx, ops, job.ID, failed, "")
			w.fails(err, jobs.ErrNotEnded)
		}, service.Rerun{Only: "failed", LeaveOut: []string{"db*"}}, "[web1 web2]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			scenario(t, func(w *world) {
				job := w.submit(ops, oneAtOnce)
				w.pass(45)
				w.want(job, "failed no_free_place db1=timeout! web1=skipped web2=skipped")
				for _, how := range []service.Rerun{{}, failed, {Only: "no_free_place"}, {LeaveOut: []string{"web2"}}} {
					_, err := w.Rerun(w.ctx, ops, job.ID, how, "")
					w.fails(err, jobs.ErrNotEnded)
					w.holds(fmt.Sprint(err), "running on db1,")
				}
				_, err := w.Rerun(w.ctx, limited, job.ID, failed, "")
				w.fails(err, jobs.ErrNotEnded)
				w.lacks(fmt.Sprint(err), "db1")
				w.equal(w.reached(), "[db1]")

				c.then(w, job)
				w.pass(30)
				w.equal(w.rerun(job, c.how).Target.List, c.want)
			})
		})
	}
}

// forgesReturn fires what a batch of events can: all of a return, with nothing of its sender.
func (w *world) forgesReturn(job *jobs.Job, minion string, metadata value.Map) {
	p := w.publication(job)
	data := w.master.ret.With("id", minion).With("jid", p.jid).With("fun", p.Function).With("metadata", metadata)
	w.fire("salt/job/"+p.jid+"/ret/"+minion, data)
}

func TestAForgedReturnCountsForNothing(t *testing.T) {
	t.Run("in a rollout, though it has the secret", func(t *testing.T) {
		scenario(t, func(w *world) {
			job := w.submit(ops, `{"target": "web*", "function": "test.sleep", "rollout": {"canary": 1}}`)
			w.pass(1)
			for _, wait := range []float64{30, 0.001} { // the true return comes long after, or while the cache is asked
				w.forgesReturn(job, "web1", w.publication(job).Metadata)
				w.pass(wait)
				w.equal(w.reached(), "[web1]")
			}
			w.stage(func(m *master) { m.listener = nil }) // so that the forged one stays the latest
			w.returns(job, "web1", "", 1)
			w.pass(1)
			w.want(job, "failed error_budget_spent web1=nonzero_exit web2=skipped")
		})
	})
	t.Run("in any job, if it has only what streams show", func(t *testing.T) {
		scenario(t, func(w *world) {
			job := w.submit(ops, sleepOnWeb)
			w.returns(job, "web2", true, 0)
			mark := w.publication(job).Metadata.Map("saltgate")
			for _, e := range w.streamed(admin) {
				w.lacks(string(e.Data), mark.Str("secret"))
			}
			w.forgesReturn(job, "web1", value.MapOf("saltgate", mark.Without("secret")))
			w.pass(30)
			w.returns(job, "web1", "", 1)
			w.want(job, "failed web1=nonzero_exit web2=succeeded")
		})
	})
}

func TestARolloutsReturnCountsThoughTheJobCacheNeverGetsIt(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, `{"target": "web1", "function": "test.sleep", "rollout": {}}`)
		w.pass(1)
		p := w.publication(job)
		w.stage(func(m *master) { m.returnLocked(p, "web1", true, 0); clear(m.cache) })
		w.pass(90)
		w.want(job, "succeeded web1=succeeded")
	})
}
