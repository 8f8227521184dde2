package service_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/salt"
	"saltgate/jobs"
	"saltgate/jobs/history"
	"saltgate/jobs/service"
)

const timesOut = `{"target": "web1", "function": "test.sleep", "timeout": 5}`

func (w *world) vanishes(job *jobs.Job) {
	w.stage(func(m *master) { delete(m.jobs["web1"], *job.JID) })
}

func (w *world) answers(function string, answer any) {
	w.stage(func(m *master) {
		if m.answers == nil {
			m.answers = map[string]func(publication) any{}
		}
		m.answers[function] = func(publication) any { return answer }
	})
}

func TestWhatBecomesOfARunningJob(t *testing.T) {
	for _, c := range []struct {
		name    string
		fault   func(w *world, job *jobs.Job)
		seconds float64
		want    string
	}{
		{"a slow one runs on", func(*world, *jobs.Job) {}, 200, "running web1=running"},
		{"one that vanishes may still be returning", (*world).vanishes, 30, "running web1=running"},
		{"and then has no return", (*world).vanishes, 45, "failed web1=no_return"},
		{"a return that only the cache has is found", func(w *world, job *jobs.Job) {
			p := w.publication(job)
			w.stage(func(m *master) { m.listener = nil; m.returnLocked(p, "web1", true, 0); m.listener = w.Listener("") })
		}, 15, "succeeded web1=succeeded"},
		{"a job cache that hangs only delays the verdict", func(w *world, job *jobs.Job) {
			w.stage(func(m *master) { m.cacheHangs = true })
			w.vanishes(job)
		}, 120, "failed web1=no_return"},
		{"a traceback in the log names an encode failure", func(w *world, job *jobs.Job) {
			grep := stock(w.t, "log_unencodable")
			w.answers("config.get", "/var/log/salt/minion")
			w.answers("file.grep", grep.Map("return").With("stdout",
				strings.ReplaceAll(grep.Map("return").Str("stdout"), grep.Str("asked_for"), *job.JID)))
			w.vanishes(job)
		}, 15, "failed web1=encode_failure"},
		{"a minion that restarts loses it", func(w *world, job *jobs.Job) {
			w.vanishes(job)
			w.minionFires("web1", "salt/minion/web1/start", "started")
		}, 15, "unknown web1=minion_restarted"},
		{
			"one that only reconnects does not", func(w *world, _ *jobs.Job) { w.minionFires("web1", "salt/minion/web1/start", "started") }, 60,
			"running web1=running",
		},
		{
			"a minion that falls silent is lost", func(w *world, _ *jobs.Job) { w.stage(func(m *master) { m.offline = []string{"*"} }) }, 45,
			"unknown web1=minion_lost!",
		},
		{
			"an error in place of an answer proves nothing", func(w *world,
				_ *jobs.Job) {
				w.answers("saltutil.running", stock(w.t, "blackout").Get("return"))
			}, 90, "running web1=running",
		},
		{"another job can kill it", func(w *world, job *jobs.Job) {
			kill := stock(w.t, "kill_job")
			w.vanishes(job)
			w.returns(w.foreign("web1", "saltutil.kill_job", *job.JID), "web1",
				strings.ReplaceAll(kill.Str("return"), kill.Strings("fun_args")[0], *job.JID), 0)
		}, 15, "failed web1=killed"},
		{"idle processes are a warning", func(w *world, _ *jobs.Job) {
			pid, _ := w.master.running.Int("pid")
			w.answers("cmd.run_stdout", fmt.Sprintf("%d 9 9 S 1 7 0 futex_wait salt-minion\nend", pid))
		}, 60, "running web1=running+stalled"},
		{"a long outage leaves it unknown", func(w *world, _ *jobs.Job) { w.disconnect() }, 61, "unknown web1=master_lost!"},
		{"it outlives a restart", func(w *world, _ *jobs.Job) { w.crash() }, 120, "running web1=running"},
		{"a return during a restart is collected", func(w *world, job *jobs.Job) {
			w.crash(func() { w.returns(job, "web1", true, 0) })
		}, 0, "succeeded web1=succeeded"},
		{"and without a job cache is admitted lost", func(w *world, job *jobs.Job) {
			w.stage(func(m *master) { m.noCache = true })
			w.crash(func() { w.returns(job, "web1", true, 0) })
		}, 45, "unknown web1=master_lost"},
		{"a return during a long outage replaces the verdict", func(w *world, job *jobs.Job) {
			w.disconnect()
			w.pass(120)
			w.returns(job, "web1", true, 0)
			w.connect()
		}, 0, "succeeded web1=succeeded+late_return"},
	} {
		t.Run(c.name, func(t *testing.T) {
			scenario(t, func(w *world) {
				w.stage(func(m *master) {
					m.answers = map[string]func(publication) any{"cmd.run_stdout": func(publication) any { return "end" }}
				})
				job := w.submit(ops, sleepOnOne)
				w.pass(3)
				c.fault(w, job)
				w.pass(c.seconds)
				w.want(job, c.want)
				w.equal(len(w.master.published("test.sleep")), 1)
			})
		})
	}
}

func TestALateReturnUpdatesAJobThatHasLeftMemory(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, timesOut)
		must(t, w.Wait(w.ctx, ops, job.ID))
		before := w.want(job, "failed web1=timeout!")
		w.equal(before.Minions[0].Error.Certainty, "confirmed")
		w.pass(300)
		w.returns(job, "web1", "done", 0)
		after := w.want(job, "succeeded web1=succeeded+late_return")
		w.equal([]any{after.Revision > before.Revision, len(after.Causes), len(w.list(ops, history.Filter{Cause: "timeout"}))}, "[true 0 0]")
		w.equal(typesOf(w.streamed(ops, "job.*")), "job.started job.ended job.updated")
	})
}

func TestAMinionThatIgnoresTheTargetIsNotCalledCrashed(t *testing.T) {
	scenario(t, func(w *world) {
		w.stage(func(m *master) { m.unlisted = []string{"*"} })
		submit := func(matches bool) *jobs.Job {
			w.answers("match.grain", matches)
			defer w.pass(12)
			return w.submit(ops, `{"target": "id:web1", "target_type": "grain", "function": "test.sleep"}`)
		}
		w.want(submit(true), "running web1=pending")
		job := w.want(submit(false), "failed web1=not_matched")
		_, err := w.Rerun(w.ctx, ops, job.ID, service.Rerun{Only: "failed"}, "")
		w.fails(err, jobs.ErrNothingToRerun)
		_, err = w.Rerun(w.ctx, ops, job.ID, service.Rerun{Only: "not_matched"}, "")
		must(t, err)
	})
}

func TestAParallelStateThatHasOnlyBegunIsNoDryRun(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, `{"target": "web1", "function": "state.apply"}`)
		begun := value.MapOf("__id__", "slow", "result", nil, "changes", value.Map{}, "comment", "Started in a separate process")
		w.minionFires("web1", "salt/job/"+*job.JID+"/prog/web1/0", value.MapOf("ret", begun, "len", int64(2)))
		progress := w.want(job, "running web1=running").Minions[0].Progress
		w.equal([]any{progress.Done, progress.Running, progress.Last == nil}, "[0 slow true]")
	})
}

func TestEachOfSeveralFunctionsIsDiagnosedFromTheBusOrTheCache(t *testing.T) {
	scenario(t, func(w *world) {
		several := stock(t, "several")
		submit := func() *jobs.Job {
			r := w.request(`{"target": "web1", "function": "test.ping"}`)
			r.Function, r.Args, r.Verbatim = "test.ping,state.apply", jobs.Args{
				[]any{},
				[]any{"failing"},
			}, &jobs.Verbatim{
				Client:  "local",
				Several: true,
			}
			submitted, err := w.Submit(w.ctx, admin, r, "")
			must(t, err)
			return submitted.Job
		}
		heard, missed := submit(), submit()
		w.fire("salt/job/"+*heard.JID+"/ret/web1", several.With("jid", *heard.JID).With("metadata", w.publication(heard).Metadata))
		w.stage(func(m *master) {
			ret := salt.Return{Value: several.Get("return")}
			ret.Retcode, ret.Retcodes = salt.ReadRetcode(several)
			m.cache[*missed.JID] = map[string]salt.Return{"web1": ret}
			clear(m.jobs)
		})
		w.pass(15)
		w.want(heard, "failed web1=state_failed")
		w.want(missed, "failed web1=state_failed")
	})
}

// queuedRun submits a state run that waits, unlisted, behind another.
func (w *world) queuedRun() (first, second *jobs.Job) {
	first = w.foreign("web1", "state.apply", "stuck")
	w.stage(func(m *master) { m.unlisted = []string{"*"} })
	return first, w.submit(ops, `{"target": "web1", "function": "state.apply", "kwargs": {"queue": true}}`)
}

func TestAQueuedStateRunIsNoFailure(t *testing.T) {
	scenario(t, func(w *world) {
		first, second := w.queuedRun()
		w.pass(120)
		w.want(second, "running web1=pending+queued")
		w.returns(first, "web1", value.Map{}, 0)
		w.pass(10)
		w.returns(second, "web1", stock(t, "baseline").Get("return"), 0)
		w.want(second, "succeeded web1=succeeded")
	})
}

func TestJobsFromOutsideAreKeptLessTheNoise(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.foreign("web1", "test.sleep")
		w.returns(w.foreign("web1", "mine.update"), "web1", true, 0)
		call := recorded(t, "call_return")
		w.fire("salt/job/"+call.Str("jid")+"/ret/web1", call)
		w.pass(20)
		w.returns(job, "web1", true, 0)
		var got []string
		for _, job := range w.list(admin, history.Filter{}) {
			got = append(got, fmt.Sprint(job.Function, " ", job.Origin, " ", job.Status))
		}
		w.equal(got, "[fault.hang_at_exit minion succeeded test.sleep master succeeded]")
		w.lacks(w.streamed(admin), "saltutil.running")
	})
}

func TestEventsThatAMinionFiresDecideNothingForAnother(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, sleepOnWeb)
		prefix := "salt/job/" + *job.JID
		for _, tag := range []string{prefix + "/ret/web1", prefix + "/ret/web2", prefix + "/start/web2", prefix + "/prog/web2/0",
			"salt/run/" + *job.JID + "/ret", "salt/job/" + job.ID + "/start/web1"} {
			w.minionFires("web1", tag, value.MapOf("return", true, "len", int64(1)))
		}
		w.fire(prefix+"/ret/web2", w.master.ret.With("id", "web1"))
		w.fire("salt/job/20269999999999999999/new", w.master.newEvent.With("id", "web1").With("cmd", "_minion_event"))
		w.want(job, "running web1=pending web2=pending")
		w.equal(len(w.list(admin, history.Filter{})), 1)
	})
}

// checkProbeRate fails if any ten seconds had more probes than the limit and one burst allow.
func (w *world) checkProbeRate() {
	w.t.Helper()
	var probes []publication
	for _, p := range w.master.published("*") {
		if p.Background {
			probes = append(probes, p)
		}
	}
	for i, first := range probes {
		publishes, returns := 0, 0
		for _, p := range probes[i:] {
			if p.at.Sub(first.at) <= 10*time.Second {
				publishes, returns = publishes+1, returns+len(p.minions)
			}
		}
		if publishes > 110 || returns > 3000 {
			w.t.Fatalf("%d probes went to %d minions within 10 s", publishes, returns)
		}
	}
}

func fleet(size int) []string {
	ids := make([]string, size)
	for i := range ids {
		ids[i] = fmt.Sprintf("web%04d", i)
	}
	return ids
}

func TestThousandsOfSilentMinionsAreProbedWithinTheLimit(t *testing.T) {
	scenario(t, func(w *world) {
		w.stage(func(m *master) { m.keys.Accepted, m.offline = fleet(2000), []string{"*"} })
		job := w.submit(ops, sleepOnAll)
		w.pass(20)
		got := w.get(ops, job)
		w.equal([]any{got.Status, got.Causes[0].Code, got.Causes[0].Count, len(got.Causes[0].Minions)}, "[failed unreachable 2000 10]")
		w.checkProbeRate()
	})
}

func TestOneProbeServesAllOpenJobsOfAMinion(t *testing.T) {
	scenario(t, func(w *world) {
		const open = 200
		w.stage(func(m *master) {
			for i := range open {
				jid := fmt.Sprintf("2025%016d", i)
				m.fireLocked("salt/job/"+jid+"/new", m.newEvent.With("minions", []any{"web1"}))
				if i == 0 {
					m.jobs["web1"] = map[string]value.Map{}
				}
				m.jobs["web1"][jid] = m.running.With("jid", jid).With("fun", "test.sleep")
			}
		})
		w.pass(30)
		if probes := len(w.master.published("*")); probes == 0 || probes > 15 {
			t.Errorf("30 s took %d probes", probes)
		}
		// Each job that vanishes needs questions of its own.
		w.stage(func(m *master) { clear(m.jobs) })
		w.pass(90)
		w.equal(len(w.list(admin, history.Filter{Cause: "no_return", Limit: open})), open)
		w.checkProbeRate()
	})
}

func TestWithProbesOffNothingIsAskedAndLittleIsClaimed(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, `{"target": "web1", "function": "test.sleep", "timeout": 60}`)
		w.pass(61)
		w.equal([]any{w.want(job, "failed web1=timeout!").Causes[0].Certainty, len(w.master.published("*"))}, "[inferred 1]")
	}, func(o *service.Options) { o.Settings.LivenessProbes = false })
}

func TestLogAndProcessProbesCanBeTurnedOffAlone(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, sleepOnOne)
		w.pass(20)
		w.vanishes(job)
		w.pass(60)
		w.want(job, "failed web1=no_return")
		w.equal(len(w.master.published("*"))-len(w.master.published("saltutil.*")), 1)
	}, func(o *service.Options) { o.Settings.LogProbes, o.Settings.ProcessProbes = false, false })
}
