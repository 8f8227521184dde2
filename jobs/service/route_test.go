package service_test

import (
	"errors"
	"testing"
	"time"

	"saltgate/internal/base/validation"
	"saltgate/internal/base/value"
	"saltgate/internal/rules/rights"
	"saltgate/internal/salt"
	"saltgate/jobs"
	"saltgate/jobs/history"
	"saltgate/jobs/service"
)

const (
	eastSucceeded = "db1=succeeded web1=succeeded web2=succeeded"
	allSucceeded  = "succeeded app1=succeeded " + eastSucceeded + " web3=succeeded"
	westUnknown   = "unknown app1=submit_unconfirmed! " + eastSucceeded + " web3=submit_unconfirmed!"
	westLost      = "failed app1=master_lost " + eastSucceeded + " web3=master_lost"
)

func TestAJobOnTwoMasters(t *testing.T) {
	const byGrain = `{"target": "id:*", "target_type": "grain", "function": "test.sleep"}`
	shareWeb1 := func(w *world) { w.west.keys.Accepted = []string{"app1", "web1", "web3"} }
	loseWest := func(w *world) { w.lose(w.west) }
	loseUnlisted := func(w *world) { w.west.keys = salt.Keys{}; w.lose(w.west) }
	for _, c := range []struct {
		name                     string
		as                       jobs.Viewer
		before                   func(w *world)
		body, want, shares, west string
	}{
		{"is one job", ops, func(*world) {}, onAll, allSucceeded, "[east west]", "[app1 web3]"},
		{"reaches a minion of both once", ops, shareWeb1, onAll, allSucceeded, "[east west]", "[app1 web3]"},
		{
			"is one job though they give the same jid", ops, func(w *world) { w.west.firstJID = 0 }, onAll, allSucceeded, "[east west]",
			"[app1 web3]",
		},
		{
			"spares a master where the user has no right", regional{ops, "east", rights.Refused}, func(*world) {}, onAll,
			"succeeded " + eastSucceeded, "[east]", "[]",
		},
		{
			"fails if one refuses", ops, func(w *world) { w.west.refusal = salt.ErrDenied }, onAll, "failed " + eastSucceeded,
			"[east west=not_authorized]", "[]",
		},
		{
			"tells of one that the login missed", regional{ops, "east", rights.Unasked}, func(*world) {}, onAll, "failed " + eastSucceeded,
			"[east west=credentials_expired]", "[]",
		},
		{"names a lost master's minions", ops, loseWest, onAll, westLost, "[east west=master_lost]", "[]"},
		{
			"does not drop a lost master whose keys are unknown", ops, loseUnlisted, onAll, "failed " + eastSucceeded,
			"[east west=master_lost]", "[]",
		},
		{
			"does not call a key missing that a lost master may have", ops, loseUnlisted, `{"target": ["web1", "web3"], "function": "test.sleep"}`,
			"failed web1=succeeded web3=master_lost", "[east west=master_lost]", "[]",
		},
		{
			"does not drop a lost master whose grains are unknown", ops, func(w *world) { shareWeb1(w); loseWest(w) }, byGrain,
			"failed " + eastSucceeded, "[east west=master_lost]", "[]",
		},
		{
			"does not wait for a lost master's minions to name a parameter", ops, func(w *world) {
				w.master.answers = map[string]func(publication) any{"sys.argspec": func(publication) any {
					return value.MapOf("test.sleep", value.MapOf("args", []any{"length"}))
				}}
				w.options.Masters[0], w.options.Masters[1] = w.west, w.master
				w.crash()
				loseWest(w)
			}, `{"target": "*", "function": "test.sleep", "args": ["a=b"]}`, westLost, "[west=master_lost east]", "[]",
		},
		{
			"finds a lost reply in the job cache", ops, func(w *world) { w.west.loseReply = true }, onAll, allSucceeded, "[east west]",
			"[app1 web3]",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			twoMasters(t, func(w *world) {
				c.before(w)
				job := w.submit(c.as, c.body)
				w.finishOn(w.master, w.west)
				w.pass(1)
				w.equal(shares(w.want(job, c.want)), c.shares)
				w.equal(sentBy(w.west), c.west)
			})
		})
	}
}

func TestARightThatIsCheckedBeforeSendingFailsOnlyItsMaster(t *testing.T) {
	twoMasters(t, func(w *world) {
		job := w.submit(pinger{ops}, `{"target": "web*", "function": "cmd.run", "args": ["A=1 make"], "masters": ["west", "east"]}`)
		w.equal(shares(job), "[east west=not_authorized]")
		w.equal(len(w.master.published("cmd.run")), 1)
		w.equal(len(w.west.published("cmd.run")), 0)
	})
}

// pinger may only ping on west.
type pinger struct{ user }

func (p pinger) On(master string) jobs.Viewer {
	if master == "west" {
		return user{p.name, "test.ping", "*"}
	}
	return p.user
}

func TestNoJobIsMadeThatWouldSilentlyLackMinions(t *testing.T) {
	twoMasters(t, func(w *world) {
		w.lose(w.west)
		w.refuses(ops, `{"target": "id:*", "target_type": "grain", "function": "test.sleep", "rollout": {}}`, salt.ErrUnreachable)
		w.refuses(
			ops,
			`{"target": "id:*", "target_type": "grain", "function": "test.sleep", "rollout": {}, "masters": ["west"]}`,
			salt.ErrUnreachable,
		)
		w.equal(len(w.list(admin, history.Filter{})), 0)
	})
}

func TestAMasterThatTheLoginMissedDoesNotEndTheSession(t *testing.T) {
	twoMasters(t, func(w *world) {
		w.west.refusal = salt.ErrAuthentication // which ends a session
		w.refuses(regional{ops, "east", rights.Unasked}, `{"target": "app1", "function": "test.sleep"}`, jobs.ErrForbidden)
	})
}

func TestATargetWithAnotherDelimiterIsNotPinned(t *testing.T) {
	scenario(t, func(w *world) {
		r := w.request(`{"target": "id:web1", "target_type": "grain", "function": "test.sleep", "rollout": {}}`)
		r.Verbatim = &jobs.Verbatim{Client: "local", Options: value.MapOf("delimiter", "|")}
		_, err := w.Submit(w.ctx, ops, r, "")
		if _, invalid := errors.AsType[*validation.Error](err); !invalid {
			w.t.Errorf("got the error %v, want an invalid target", err)
		}
	})
}

func TestAJobThatTheJobCacheConfirmsEndsWithItsLastReturn(t *testing.T) {
	scenario(t, func(w *world) {
		w.stage(func(m *master) { m.loseReply, m.loseNew, m.hidesJobs = true, true, true })
		job := w.submit(ops, `{"target": "web1", "function": "test.sleep"}`)
		w.finish(0)
		w.stage(func(m *master) { m.hidesJobs = false })
		w.pass(3)
		w.want(job, "succeeded web1=succeeded")
	})
}

func TestEachMastersJIDNamesTheJobAfterItHasLeftMemory(t *testing.T) {
	for _, late := range []string{"east", "west"} {
		t.Run(late, func(t *testing.T) {
			twoMasters(t, func(w *world) {
				job := w.submit(ops, `{"target": "*", "function": "test.sleep", "timeout": 5}`)
				w.pass(60)
				w.finishOn(map[string]*master{"east": w.master, "west": w.west}[late])
				w.equal(w.get(admin, job).Counts.Succeeded, map[string]int{"east": 3, "west": 2}[late])
				w.equal(len(w.list(admin, history.Filter{})), 1)
			})
		})
	}
}

func TestACrashBetweenTwoMastersAnswers(t *testing.T) {
	twoMasters(t, func(w *world) {
		w.west.delay = 3 * time.Second
		go func() { _, _ = w.Submit(w.ctx, ops, w.request(onAll), "") }()
		w.pass(1)
		w.finishOn(w.master)
		job := &w.list(admin, history.Filter{})[0]
		w.want(job, "running "+eastSucceeded)
		w.crash()
		w.rollOn(5, w.west)
		w.want(job, allSucceeded)
		w.equal(append(sentBy(w.master), sentBy(w.west)...), "[db1 web1 web2 app1 web3]")
	})
}

func TestARolloutOnTwoMasters(t *testing.T) {
	for _, c := range []struct {
		name       string
		fault      func(w *world)
		want, west string
	}{
		{"survives a crash", func(w *world) { w.crash() }, allSucceeded, "[app1 web3]"},
		{
			"passes over a lost master", func(w *world) { w.lose(w.west) },
			"failed app1=succeeded " + eastSucceeded + " web3=master_lost", "[app1]",
		},
		{"waits for a master that comes back later than another", func(w *world) {
			w.lose(w.master)
			w.lose(w.west)
			w.pass(120)
			w.hear(w.master)
			w.rollOn(10, w.master)
			w.hear(w.west)
		}, "succeeded app1=succeeded db1=succeeded web1=succeeded web2=succeeded web3=succeeded", "[app1 web3]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			twoMasters(t, func(w *world) {
				job := w.submit(ops, rollOnAll)
				w.pass(0.3)
				w.finishOn(w.west)
				c.fault(w)
				w.rollOn(70, w.master, w.west)
				w.want(job, c.want)
				w.equal(sentBy(w.master), "[db1 web1 web2]")
				w.equal(sentBy(w.west), c.west)
			})
		})
	}
}

func TestJobsEndWhoseMasterHasLeftTheConfig(t *testing.T) {
	twoMasters(t, func(w *world) {
		job := w.submit(ops, `{"target": "*", "function": "test.sleep", "masters": ["west"], "rollout": {"batch": 1, "max_errors": 9}}`)
		w.pass(1)
		w.crash(func() { w.west.locked(func() { w.west.listener = nil }); w.options.Masters = w.options.Masters[:1] })
		w.pass(90)
		w.want(job, "failed no_free_place app1=master_lost! web3=skipped")
		w.equal(w.master.looks, "[]") // the first master is not asked in its place
	})
}

func TestAHistoryFromBeforeTheClusterIsTheFirstMasters(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, rollOnAll)
		w.pass(1)
		w.joinCluster()
		w.rollOn(5, w.master)
		w.want(job, "succeeded "+eastSucceeded)
		w.equal(len(w.list(westAdmin, history.Filter{})), 0)
		again, err := w.Rerun(w.ctx, ops, job.ID, service.Rerun{}, "")
		must(w.t, err)
		w.equal(shares(again.Job), "[east]")
	})
}

func TestARerunOnTwoMasters(t *testing.T) {
	t.Run("does not grow with the rights of another user", func(t *testing.T) {
		twoMasters(t, func(w *world) {
			job := w.submit(regional{ops, "east", rights.Refused}, onAll)
			w.finishOn(w.master)
			_, err := w.Rerun(w.ctx, admin, job.ID, service.Rerun{}, "")
			must(w.t, err)
			w.equal(sentBy(w.west), "[]")
		})
	})
	t.Run("spares a master on which the job may be running", func(t *testing.T) {
		twoMasters(t, func(w *world) {
			w.west.loseReply, w.west.loseNew, w.west.noCache = true, true, true
			job := w.submit(ops, onAll)
			w.rollOn(2, w.master)
			w.equal(shares(w.want(job, westUnknown)), "[east west=submit_unconfirmed]")
			_, err := w.Rerun(w.ctx, ops, job.ID, service.Rerun{}, "")
			must(w.t, err)
			w.equal(sentBy(w.west), "[app1 web3]")
		})
	})
}
