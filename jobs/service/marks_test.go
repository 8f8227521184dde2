package service_test

import (
	"fmt"
	"testing"

	"saltgate/internal/base/value"
	"saltgate/internal/salt"
	"saltgate/jobs"
)

// ofAnotherGateway publishes a sensitive job that this gateway's history lacks.
func (w *world) ofAnotherGateway(function string) *jobs.Job {
	rec := jobs.Record{Job: jobs.Job{ID: jobs.NewID(), Sensitive: true}}
	nextJID := fmt.Sprintf("2026%016d", len(w.master.published("*"))+1)
	w.fire(nextJID, value.MapOf("minions", []any{"web1"})) // as a master does before it announces a job
	published, err := w.master.Publish(w.ctx, salt.Publication{
		Credentials: salt.Credentials{User: "ops"}, Target: "web1", Function: function,
		Args: []any{"private-argument"}, Metadata: rec.Metadata(0),
	})
	must(w.t, err)
	w.pass(0.1)
	return &jobs.Job{ID: published.JID, JID: &published.JID}
}

func (w *world) showsNothingPrivate() {
	w.t.Helper()
	w.lacks(w.everything(admin), "private-")
	w.lacks(w.streamed(admin), "private-")
	w.diskLacks("private-")
}

func TestAnotherGatewaysSensitiveJobIsSoFromItsFirstEvent(t *testing.T) {
	hidesJobs := func(hides bool) func(*master) { return func(m *master) { m.hidesJobs = hides } }
	for name, run := range map[string]func(w *world) *jobs.Job{
		"the cache has it": func(w *world) *jobs.Job {
			job := w.ofAnotherGateway("test.echo")
			w.equal(w.get(limited, job).Sensitive, true)
			w.returns(job, "web1", "private-result", 0)
			return job
		},
		"the cache gets it late": func(w *world) *jobs.Job {
			w.stage(hidesJobs(true))
			job := w.ofAnotherGateway("test.echo")
			w.pass(1)
			w.stage(hidesJobs(false))
			w.pass(3)
			w.returns(job, "web1", "private-result", 0)
			return job
		},
		"the copy of the publish tells": func(w *world) *jobs.Job {
			w.stage(hidesJobs(true))
			job := w.ofAnotherGateway("test.echo")
			p := w.publication(job)
			w.fire("salt/job/"+p.jid+"/publish",
				captured(w.t, "3008.4-job", "publish").With("jid", p.jid).With("arg", p.Args).With("metadata", p.Metadata))
			w.pass(3)
			w.returns(job, "web1", "private-result", 0)
			return job
		},
		"only the return tells": func(w *world) *jobs.Job {
			w.stage(hidesJobs(true))
			job := w.ofAnotherGateway("test.echo")
			w.returns(job, "web1", "private-result", 0)
			return job
		},
		"the return is read from the cache": func(w *world) *jobs.Job {
			job := w.ofAnotherGateway("test.echo")
			w.crash(func() { w.returns(job, "web1", "private-result", 0) })
			w.pass(5)
			return job
		},
		"the announcement was missed": func(w *world) (job *jobs.Job) {
			w.returns(w.submit(ops, sleepOnOne), "web1", true, 0)
			w.crash(func() { job = w.ofAnotherGateway("test.echo") })
			w.pass(5)
			w.minionFires("web1", "salt/job/"+*job.JID+"/prog/web1/0", value.MapOf("ret", value.MapOf("comment", "private-state")))
			w.returns(job, "web1", "private-result", 0)
			return job
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				w.equal(w.want(run(w), "succeeded web1=succeeded").Sensitive, true)
				w.showsNothingPrivate()
			})
		})
	}
}

func TestAnIgnoredFunctionKeepsItsMark(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.ofAnotherGateway("mine.update")
		w.holds(w.streamed(admin), *job.JID+"/new")
		w.showsNothingPrivate()
	})
}

func TestALateMarkCountsOnlyIfTheCacheCouldNotTell(t *testing.T) {
	scenario(t, func(w *world) {
		plain := w.foreign("web1", "test.echo", "public-argument")
		p := w.publication(plain)
		p.Metadata = value.MapOf(jobs.MarkKey, value.MapOf("sensitive", true))
		w.stage(func(m *master) { m.returnLocked(p, "web1", true, 0) })
		w.holds(w.get(admin, plain), "public-argument")

		w.stage(func(m *master) { m.hidesJobs = true })
		job := w.ofAnotherGateway("test.echo")
		w.pass(3)
		w.equal(w.get(admin, job).Sensitive, false)
		w.returns(job, "web1", "private-result", 0)
		w.crash()
		w.equal(w.want(job, "succeeded web1=succeeded").Sensitive, true)
		w.lacks(w.get(admin, job), "private-")
	})
}
