package service_test

import (
	"slices"
	"testing"
	"time"

	"saltgate/internal/salt"
	"saltgate/jobs"
	"saltgate/jobs/access"
	"saltgate/jobs/history"
	"saltgate/jobs/service"
)

const oneByOne = `{"target": "*", "function": "test.sleep", "args": ["` + secret + `"], "sensitive": true, "rollout": {"batch": 1}}`

// reached lists the minions that test.sleep was sent to, in order.
func (w *world) reached() (minions []string) {
	for _, p := range w.master.published("test.sleep") {
		minions = append(minions, p.minions...)
	}
	return minions
}

// finish has every minion return that runs test.sleep now.
func (w *world) finish(retcode int64) {
	for _, p := range w.master.published("test.sleep") {
		for _, id := range p.minions {
			w.stage(func(m *master) {
				if m.jobs[id][p.jid] != nil {
					m.returnLocked(p, id, secret, retcode)
				}
			})
		}
	}
}

func TestARolloutReachesEachMinionAtMostOnce(t *testing.T) {
	const (
		whole = "succeeded db1=succeeded web1=succeeded web2=succeeded"
		all   = "[db1 web1 web2]"
	)
	// Each fault begins while db1, the first, is running.
	for _, c := range []struct {
		name          string
		fault         func(w *world, job *jobs.Job)
		want, reached string
	}{
		{"with no fault", func(*world, *jobs.Job) {}, whole, all},
		{"across a restart", func(w *world, _ *jobs.Job) { w.crash(func() { w.finish(0) }) }, whole, all},
		{"across a crash in the middle of a publish", func(w *world, _ *jobs.Job) {
			w.stage(func(m *master) { m.delay = time.Second })
			w.finish(0)
			w.pass(0.5)
			w.crash()
		}, whole, all},
		{"when replies are lost", func(w *world, _ *jobs.Job) { w.stage(func(m *master) { m.loseReply = true }) }, whole, all},
		{"when the master is away for a time", func(w *world, _ *jobs.Job) {
			w.stage(func(m *master) { m.refusal = salt.ErrUnreachable })
			w.finish(0)
			w.pass(20)
			w.stage(func(m *master) { m.refusal = nil })
		}, whole, all},
		{"and sends nothing while the store fails", func(w *world, _ *jobs.Job) {
			w.disk.full.Store(true)
			w.finish(0)
			w.pass(20)
			w.equal(w.reached(), "[db1]")
			w.crash()
		}, whole, all},
		{
			"and stops at an error", func(w *world, _ *jobs.Job) { w.finish(1) },
			"failed error_budget_spent db1=nonzero_exit web1=skipped web2=skipped", "[db1]",
		},
		{
			"and stops at a logout", func(w *world, _ *jobs.Job) { w.loggedOut.Store(true) },
			"failed credentials_expired db1=succeeded web1=skipped web2=skipped", "[db1]",
		},
		{
			"and stops at a cancel", func(w *world, job *jobs.Job) { w.cancel(ops, job) }, "canceled db1=succeeded web1=skipped web2=skipped",
			"[db1]",
		},
		{"and a cancel follows a publish in flight", func(w *world, job *jobs.Job) {
			w.stage(func(m *master) { m.delay = 2 * time.Second })
			w.finish(0)
			w.pass(0.5)
			w.cancel(ops, job)
			w.pass(15)
		}, "canceled db1=succeeded web1=canceled web2=skipped", "[db1 web1]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			scenario(t, func(w *world) {
				job := w.submit(ops, oneByOne)
				w.pass(3)
				w.equal(w.reached(), "[db1]")
				c.fault(w, job)
				for range 4 {
					w.finish(0)
					w.pass(3)
				}
				w.want(job, c.want)
				w.equal([]any{w.reached(), len(w.list(admin, history.Filter{}))}, []any{c.reached, 1})
				w.lacks(w.everything(admin), secret)
				w.diskLacks(secret)
			})
		})
	}
}

func TestAStagedJobThatWasAcknowledgedOutlivesACrash(t *testing.T) {
	scenario(t, func(w *world) {
		w.disk.fillsSoon.Store(true)
		job := w.submit(ops, oneByOne)
		w.crash()
		w.pass(3)
		w.want(job, "running db1=running web1=pending web2=pending")
	})
}

func TestApproval(t *testing.T) {
	policy := func(o *service.Options) {
		o.Approvals = access.Policy{Expires: time.Minute, Rules: []access.Rule{{Functions: []string{"test.sleep"}}}}
	}
	decide := func(w *world, as user, job *jobs.Job, approve bool) error {
		_, err := w.Decide(w.ctx, as, job.ID, approve, "")
		return err
	}
	for _, c := range []struct {
		name          string
		act           func(w *world, job *jobs.Job)
		want, reached string
	}{
		{"sends the job to the minions that were shown", func(w *world, job *jobs.Job) {
			w.stage(func(m *master) { m.keys.Accepted = append(slices.Clone(m.keys.Accepted), "web3") })
			must(w.t, decide(w, admin, job, true))
			w.crash()
		}, "running db1=running web1=running web2=running", "[db1 web1 web2]"},
		{"is final when denied", func(w *world, job *jobs.Job) { must(w.t, decide(w, admin, job, false)) },
			"failed approval_denied db1=skipped web1=skipped web2=skipped", "[]"},
		{"expires", func(w *world, _ *jobs.Job) { w.pass(60) }, "failed approval_expired db1=skipped web1=skipped web2=skipped", "[]"},
		{"cannot follow a cancel", func(w *world, job *jobs.Job) { w.cancel(ops, job) }, "canceled db1=skipped web1=skipped web2=skipped", "[]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			scenario(t, func(w *world) {
				job := w.submit(ops, sleepOnAll)
				w.fails(decide(w, ops, job, true), jobs.ErrForbidden)
				w.fails(decide(w, limited, job, true), jobs.ErrForbidden)
				w.crash()
				w.pass(20)
				w.equal([]any{w.get(ops, job).Phase, w.reached()}, "[awaiting_approval []]")
				c.act(w, job)
				w.fails(decide(w, admin, job, true), jobs.ErrNotAwaitingApproval)
				w.pass(5)
				w.want(job, c.want)
				w.equal(w.reached(), c.reached)
			}, policy)
		})
	}
}
