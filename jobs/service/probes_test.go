package service_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/salt"
	"saltgate/jobs"
)

// probesAtMost counts probes of every kind.
func (w *world) probesAtMost(limit int) {
	w.t.Helper()
	var sent []string
	all := w.master.published("*")
	for _, p := range all {
		if p.Background {
			sent = append(sent, fmt.Sprint(p.Function, " at ", p.at.Sub(all[0].at)))
		}
	}
	if len(sent) > limit {
		w.t.Errorf("got %d probes, want at most %d: %s", len(sent), limit, strings.Join(sent, ", "))
	}
}

// showsProcess makes samples show the process of the minion's jobs while it has any. It uses CPU
// time in the seconds, counted from now, for which busy is true.
func (w *world) showsProcess(busy func(second int) bool) {
	began := time.Now()
	pid, _ := w.master.running.Int("pid")
	sample := func(publication) any {
		if len(w.master.jobs["web1"]) == 0 {
			return "end"
		}
		ticks := 0
		for second := range int(time.Since(began).Seconds()) + 1 {
			if busy(second) {
				ticks += 50
			}
		}
		return fmt.Sprintf("%d 9 9 S %d 7 0 futex_wait salt-minion\nend", pid, ticks)
	}
	w.stage(func(m *master) { m.answers = map[string]func(publication) any{"cmd.run_stdout": sample} })
}

func always(int) bool { return true }
func never(int) bool  { return false }

func (w *world) goesOffline() { w.stage(func(m *master) { m.offline = []string{"*"} }) }

func (w *world) isListedAsConnected() {
	w.stage(func(m *master) { m.links = &salt.Links{Connected: []string{"web1"}, Complete: true} })
}

func (w *world) submitMany(count int) (all []*jobs.Job) {
	for range count {
		all = append(all, w.submit(ops, sleepOnOne))
	}
	return all
}

func TestAHealthyJobOnAStockMinionCostsFewProbes(t *testing.T) {
	for name, stage := range map[string]func(w *world){
		"busy":              func(w *world) { w.showsProcess(always) },
		"idle":              func(w *world) { w.showsProcess(never) },
		"busy now and then": func(w *world) { w.showsProcess(func(second int) bool { return second%30 == 0 }) },
		"not on Linux":      func(w *world) { w.answers("cmd.run_stdout", "") },
		"hidden processes":  func(w *world) { w.answers("cmd.run_stdout", "end") },
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				stage(w)
				job := w.submit(ops, sleepOnOne)
				w.pass(120)
				w.equal(w.get(ops, job).Minions[0].Status, "running")
				w.probesAtMost(10)
			})
		})
	}
}

func TestManyLongJobsOfAMinionShareTheirSamples(t *testing.T) {
	scenario(t, func(w *world) {
		w.showsProcess(always)
		for range 10 {
			w.submit(ops, sleepOnOne)
			w.pass(7)
		}
		before := len(w.master.published("cmd.run_stdout"))
		w.pass(100)
		w.equal(len(w.master.published("cmd.run_stdout"))-before, 5)
	})
}

func TestAJobFromOutsideCostsAlmostNothing(t *testing.T) {
	scenario(t, func(w *world) {
		w.showsProcess(never)
		job := w.foreign("web1", "test.sleep")
		w.pass(120)
		w.want(job, "running web1=running+stalled")
		w.probesAtMost(3)
	})
}

func TestTheSaltCommandsOwnQuestionsSpareProbes(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.foreign("web1", "test.sleep")
		for range 24 {
			w.pass(5)
			w.returns(w.foreign("web1", jobs.FindJob, *job.JID), "web1", w.master.running.With("jid", *job.JID), 0)
		}
		w.want(job, "running web1=running")
		w.equal(len(w.master.published("saltutil.running")), 0)
		w.probesAtMost(2)
	})
}

func TestAHeartbeatTakesThePlaceOfProbes(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, sleepOnOne)
		w.equal(w.publication(job).ExecutorOpts.Map("saltgate").Get("heartbeat"), 20)
		w.pass(1)
		w.replays(job, "start")
		beat := func(activity string) {
			w.pass(20)
			w.reports(job, "heartbeat", value.MapOf("status", "running", "activity", recorded(t, activity).Map("data")))
		}
		for range 6 {
			beat("activity_moving")
		}
		w.want(job, "running web1=running")
		beat("activity_stuck")
		w.want(job, "running web1=running+stalled")
		w.probesAtMost(0)

		w.goesOffline()
		w.pass(60)
		w.want(job, "unknown web1=minion_lost!")
	})
}

func TestACompanionWithNoHeartbeatIsAsked(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, sleepOnOne)
		w.replays(job, "start")
		w.pass(120)
		w.probesAtMost(5)
		w.vanishes(job)
		w.pass(60)
		w.want(job, "failed web1=no_return")
	})
}

func TestTroubleShowsWithinAMinuteWheneverItBegins(t *testing.T) {
	for _, begins := range []int{2, 7, 26, 27, 45, 700} {
		for want, trouble := range map[string]func(w *world, job *jobs.Job){
			"running web1=running+stalled": func(*world, *jobs.Job) {},
			"failed web1=no_return":        (*world).vanishes,
			"unknown web1=minion_lost!":    func(w *world, _ *jobs.Job) { w.goesOffline() },
		} {
			t.Run(fmt.Sprint(want, " from ", begins), func(t *testing.T) {
				scenario(t, func(w *world) {
					w.isListedAsConnected()
					w.showsProcess(func(second int) bool { return second < begins })
					job := w.submit(ops, sleepOnOne)
					w.pass(float64(begins))
					trouble(w, job)
					w.pass(60)
					w.want(job, want)
				})
			})
		}
	}
}

func TestAShortStallAfterGetsTheProbesThatItNeeds(t *testing.T) {
	scenario(t, func(w *world) {
		w.showsProcess(func(second int) bool { return second < 30 })
		job := w.submit(ops, `{"target": "web1", "function": "test.sleep", "stall_after": 3, "timeout": 50}`)
		w.pass(30)
		w.want(job, "running web1=running")
		w.pass(6)
		w.want(job, "running web1=running+stalled")
		w.pass(15)
		w.want(job, "failed web1=hung!")
	})
}

func TestProbesFollowASlowMinion(t *testing.T) {
	scenario(t, func(w *world) {
		const each = 25 * time.Second
		w.isListedAsConnected()
		w.showsProcess(always)
		var free time.Time
		var longest time.Duration
		w.stage(func(m *master) {
			m.queueProbe = func(answer func()) {
				free = slices.MaxFunc([]time.Time{free, time.Now()}, time.Time.Compare).Add(each)
				longest = max(longest, time.Until(free))
				time.AfterFunc(time.Until(free), answer)
			}
		})
		all := w.submitMany(5)
		w.pass(300)
		for _, job := range all {
			w.want(job, "running web1=running")
		}
		w.probesAtMost(12)
		w.stage(func(m *master) {
			m.queueProbe = nil
			w.equal(longest <= 2*each, true)
		})
		w.pass(60)
	})
}

func TestJobsOnAFullMinionAreQueued(t *testing.T) {
	scenario(t, func(w *world) {
		w.isListedAsConnected()
		var queue []func()
		w.stage(func(m *master) { m.queueProbe = func(answer func()) { queue = append(queue, answer) } })
		all := w.submitMany(4)
		w.pass(300)
		w.probesAtMost(5)
		for _, job := range all {
			w.want(job, "running web1=pending+queued")
		}
		for _, job := range all[:3] {
			w.returns(job, "web1", true, 0)
		}
		w.stage(func(m *master) { m.queueProbe = nil })
		for _, answer := range queue {
			answer()
		}
		w.pass(100)
		w.want(all[3], "running web1=running")
	})
}

func TestAShortConnectTimeoutDoesNotWaitForAFullMinion(t *testing.T) {
	scenario(t, func(w *world) {
		w.isListedAsConnected()
		w.goesOffline()
		patient := w.submit(ops, sleepOnOne)
		hurried := w.submit(ops, `{"target": "web1", "function": "test.sleep", "connect_timeout": 3}`)
		w.pass(13)
		w.want(hurried, "failed web1=unreachable!")
		w.equal(w.get(ops, patient).Ended, false)
	})
}

func TestASilentMinionGetsLongerOnlyIfItIsConnected(t *testing.T) {
	scenario(t, func(w *world) {
		w.isListedAsConnected()
		w.goesOffline()
		job := w.submit(ops, sleepOnWeb)
		w.pass(11)
		w.want(job, "running web1=pending web2=unreachable")
		later := w.submit(ops, sleepOnWeb)
		w.pass(15)
		w.want(later, "running web1=pending web2=unreachable")
		w.pass(15)
		w.want(job, "failed web1=unreachable! web2=unreachable")
	})
}

func TestAMinionThatIsBackIsNotJudgedByItsOldSilence(t *testing.T) {
	scenario(t, func(w *world) {
		w.goesOffline()
		for range 8 {
			w.submit(ops, sleepOnOne)
			w.pass(11)
		}
		w.stage(func(m *master) { m.offline = nil })
		job := w.submit(ops, sleepOnOne)
		w.pass(60)
		w.want(job, "running web1=running")
	})
}

func TestAJobThatMayHaveCutOffItsMinionMayBeRunning(t *testing.T) {
	scenario(t, func(w *world) {
		w.stage(func(m *master) { m.links = &salt.Links{Complete: true} })
		w.returns(w.submit(ops, sleepOnOne), "web1", true, 0)
		job := w.submit(ops, `{"target": "web1", "function": "site.deploy"}`)
		w.goesOffline()
		w.pass(15)
		w.want(job, "failed web1=unreachable!")
	})
}

func TestTheStartEventIsAskedForOnlyWhereItDecidesSomething(t *testing.T) {
	scenario(t, func(w *world) {
		for fields, want := range map[string]bool{
			`"function": "test.sleep"`:                                        false,
			`"function": "service.status", "args": ["salt-minion"]`:           false,
			`"function": "cmd.run", "args": ["uptime"]`:                       false,
			`"function": "cmd.run", "args": ["sync; reboot -f"]`:              true,
			`"function": "cmd.run", "kwargs": {"cmd": "pkill python"}`:        true,
			`"function": "service.restart", "args": ["salt-minion"]`:          true,
			`"function": "state.apply"`:                                       true,
			`"function": "cmd.run", "args": ["/opt/patch"]`:                   true,
			`"function": "cmd.run", "args": ["echo b > /proc/sysrq-trigger"]`: true,
			`"function": "cmd.script", "args": ["salt://patch.sh"]`:           true,
		} {
			if got := w.publication(w.submit(ops, `{"target": "web1", `+fields+`}`)).StartEvent; got != want {
				t.Errorf("%s: the start event is asked for: %v", fields, got)
			}
		}
	})
}

func TestABurstOfShortJobsCostsOneProbe(t *testing.T) {
	scenario(t, func(w *world) {
		all := w.submitMany(50)
		w.pass(3)
		for _, job := range all {
			w.returns(job, "web1", true, 0)
		}
		w.pass(30)
		w.probesAtMost(1)
	})
}
