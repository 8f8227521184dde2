package service_test

import (
	"slices"
	"testing"

	"saltgate/internal/base/value"
	"saltgate/jobs"
	"saltgate/jobs/service"
)

const killedAt40 = `{"target": "web1", "function": "test.sleep", "timeout": 40, "on_timeout": "kill"}`

func (w *world) freeze() { w.stage(func(m *master) { m.offline = []string{"*"} }) }

// thaw has web1 speak again, and start the jobs.
func (w *world) thaw(starts ...*jobs.Job) {
	w.stage(func(m *master) {
		m.offline, m.jobs["web1"] = nil, map[string]value.Map{}
		for _, job := range starts {
			m.jobs["web1"][*job.JID] = m.running.With("jid", *job.JID)
		}
	})
	w.minionFires("web1", "any/tag", nil)
}

func TestNothingIsSignalledWithoutProof(t *testing.T) {
	for name, c := range map[string]struct {
		function string
		answer   any
		says     string
	}{
		"a thread of the daemon":    {"config.get", false, "multiprocessing off"},
		"a pid that another has":    {"ps.proc_info", value.MapOf("create_time", 1767225660.0), "could not be shown"},
		"a minion that cannot tell": {"ps.proc_info", "'ps.proc_info' is not available.", "could not be shown"},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				w.answers(c.function, c.answer)
				canceled, overdue := w.submit(ops, sleepOnOne), w.submit(ops, killedAt40)
				w.pass(3)
				w.cancel(ops, canceled)
				w.pass(300)
				w.holds(w.want(canceled, "unknown web1=not_stopped!").Causes, c.says)
				w.holds(w.want(overdue, "failed web1=timeout!").Causes, c.says)
				w.equal(w.signals(), "[]")
				tries := slices.DeleteFunc(w.master.published("config.get"), func(p publication) bool { return p.Args[0] != "multiprocessing" })
				w.equal(len(tries), 2)
				w.returns(canceled, "web1", true, 0)
				w.lacks(w.want(canceled, "succeeded web1=succeeded+late_return"), c.says)
			})
		})
	}
}

func TestTheReleasedCompanionIsNotAskedToEndAJob(t *testing.T) {
	for version, asked := range map[string]bool{"1.0.0": false, "1.1.0": true} {
		t.Run(version, func(t *testing.T) {
			scenario(t, func(w *world) {
				job := w.submit(ops, sleepOnOne)
				w.reports(job, "start", recorded(t, "start").Map("data").With("version", version))
				w.cancel(ops, job)
				w.pass(20)
				w.want(job, "canceled web1=canceled")
				w.equal(len(w.master.published("saltgate.end")) > 0, asked)
			})
		})
	}
}

func TestACancelWaitsForASilentMinion(t *testing.T) {
	for name, meanwhile := range map[string]func(*world){
		"for an hour":       func(w *world) { w.pass(3600) },
		"through a restart": func(w *world) { w.crash(); w.pass(120) },
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				w.freeze()
				job := w.submit(ops, sleepOnOne)
				w.pass(100)
				w.want(job, "failed web1=unreachable!")
				w.cancel(ops, job)
				w.pass(60)
				w.holds(w.want(job, "failed web1=unreachable!").Causes, "may yet start")
				asked := len(w.master.published("*"))
				meanwhile(w)
				if more := len(w.master.published("*")) - asked; more > 1 {
					t.Errorf("a silent minion got %d more probes", more)
				}
				w.thaw(job)
				w.pass(65)
				w.holds(w.want(job, "canceled web1=canceled"), `"outcome":"terminated"`)
				w.equal(w.signals(), terminated)
			})
		})
	}
}

func TestADeadlineToKillOutlastsTheVerdict(t *testing.T) {
	const job = `{"target": "web1", "function": "test.sleep", "timeout": 200, "on_timeout": "kill"}`
	for name, frozenFor := range map[string]float64{"the job starts before it": 100, "the job starts after it": 400} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				w.freeze()
				job := w.submit(ops, job)
				w.pass(frozenFor)
				w.thaw(job)
				if frozenFor < 200 {
					w.pass(99)
					w.equal(w.signals(), "[]")
				}
				w.pass(15)
				w.holds(w.want(job, "failed web1=timeout"), `"outcome":"terminated"`)
				w.equal(w.signals(), terminated)
			})
		})
	}
}

func TestMayBeRunningClearsOnlyOnProof(t *testing.T) {
	scenario(t, func(w *world) {
		w.freeze()
		runs, dropped := w.submit(ops, sleepOnOne), w.submit(ops, sleepOnOne)
		w.pass(100)
		w.want(dropped, "failed web1=unreachable!")
		w.thaw(runs)
		w.pass(10)
		w.want(dropped, "failed web1=unreachable")
		w.want(runs, "failed web1=unreachable!")
		_, err := w.Cancel(w.ctx, ops, dropped.ID)
		w.fails(err, jobs.ErrEnded)

		w.stage(func(m *master) { m.jobs["web1"] = nil })
		w.minionFires("web1", "salt/minion/web1/start", nil)
		w.pass(10)
		w.want(runs, "failed web1=unreachable")
		w.equal(w.signals(), "[]")
	})
}

func TestAClearedCacheDoesNotHideAJob(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, killedAt40)
		w.pass(3)
		clearing := w.foreign("web1", "saltutil.clear_cache")
		w.stage(func(m *master) { m.jobs["web1"] = nil })
		w.returns(clearing, "web1", true, 0)
		w.pass(1)
		w.crash()
		w.pass(600)
		got := w.get(admin, job)
		w.equal(got.Minions[0].MayBeRunning, true)
		w.holds(got.Causes, "cache was cleared")
		w.minionFires("web1", "salt/minion/web1/start", nil)
		w.pass(10)
		w.equal(w.get(admin, job).Minions[0].MayBeRunning, false)
	}, func(o *service.Options) { o.Settings.ProcessProbes = false })
}

func TestAJobThatSaltDoesNotListIsFoundByItsTitle(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, sleepOnOne)
		w.pass(3)
		w.answers("cmd.run_stdout", "job 40 "+*job.JID+"\nend")
		w.stage(func(m *master) { m.jobs["web1"] = nil })
		w.pass(300)
		w.want(job, "running web1=running")
		w.answers("cmd.run_stdout", "end")
		w.pass(200)
		w.want(job, "failed web1=no_return")
	})
}

func TestWhatTheCompanionSparesIsTold(t *testing.T) {
	for reason, want := range map[string]string{"finished": "canceled web1=canceled", "unproven": "unknown web1=not_stopped!"} {
		t.Run(reason, func(t *testing.T) {
			scenario(t, func(w *world) {
				job := w.submit(ops, sleepOnOne)
				w.reports(job, "start", recorded(t, "start").Map("data").With("version", "1.1.0"))
				spared := []any{value.MapOf("pid", int64(4246), "reason", reason)}
				w.answers("saltgate.end", recorded(t, "ended_cancel").Map("data").With("spared", spared))
				w.cancel(ops, job)
				w.pass(300)
				w.holds(w.want(job, want).Minions[0].Termination.Message, "4246")
			})
		})
	}
}
