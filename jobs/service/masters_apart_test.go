package service_test

import (
	"errors"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"saltgate/events"
	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/rules/rights"
	"saltgate/internal/salt"
	"saltgate/jobs"
	"saltgate/jobs/access"
	"saltgate/jobs/history"
	"saltgate/jobs/service"
)

const (
	onWeb1   = `{"target": "web1", "function": "test.sleep"}`
	onApp1   = `{"target": "app1", "function": "test.sleep"}`
	firstJID = "20260000000000000001"
)

// grouped is in the group "approvers" on some masters.
type grouped struct {
	user
	masters []string
	here    string
}

func (g grouped) On(master string) jobs.Viewer { g.here = master; return g }

func (g grouped) Groups() []string {
	if g.here == "" || matches(g.masters, g.here) {
		return []string{"approvers"}
	}
	return nil
}

func TestAnApproversGroupMustHoldOnEachMaster(t *testing.T) {
	twoMasters(t, func(w *world) {
		w.options.Approvals = access.Policy{
			Expires: time.Hour,
			Rules:   []access.Rule{{Functions: []string{"test.sleep"}, Approvers: []string{"approvers%"}}},
		}
		w.crash()
		job := w.submit(ops, onAll)
		_, err := w.Decide(w.ctx, grouped{user: admin, masters: []string{"east"}}, job.ID, true, "")
		w.fails(err, jobs.ErrForbidden)
		_, err = w.Decide(w.ctx, grouped{user: admin, masters: []string{"east", "west"}}, job.ID, true, "")
		must(w.t, err)
	})
}

func TestTwoJobsWithOneJIDStayApart(t *testing.T) {
	for _, c := range []struct {
		name   string
		faults faults
		then   func(w *world)
		want   string
	}{
		{"a return", faults{}, func(w *world) { w.finishOn(w.west) }, "succeeded app1=succeeded"},
		{
			"a return that confirms its job", faults{loseReply: true, loseNew: true, noCache: true}, func(w *world) { w.finishOn(w.west) },
			"unknown submit_unconfirmed app1=succeeded+late_return",
		},
		{"the answer to the leader before", faults{loseReply: true, loseNew: true, hidesJobs: true}, func(w *world) {
			p := w.west.published("test.sleep")[0]
			w.Listener("west").OrphanedPublish(p.Metadata, salt.Published{JID: p.jid, Minions: p.minions})
			w.finishOn(w.west)
		}, "succeeded app1=succeeded"},
	} {
		t.Run(c.name, func(t *testing.T) {
			twoMasters(t, func(w *world) {
				w.west.firstJID, w.west.faults = 0, c.faults
				ofEast, ofWest := w.submit(ops, onWeb1), w.submit(ops, onApp1)
				c.then(w)
				w.equal(w.west.published("test.sleep")[0].jid, *ofEast.JID)
				w.want(ofWest, c.want)
				w.want(ofEast, "running web1=pending")
			})
		})
	}
}

func TestAJobsSecretStaysMaskedOnAMasterThatReusesItsJID(t *testing.T) {
	twoMasters(t, func(w *world) {
		w.west.firstJID = 0
		w.submit(ops, `{"target": "web1", "function": "cmd.run", "kwargs": {"password": "`+secret+`"}}`)
		w.submit(ops, onApp1)
		w.finishOn(w.west)
		for range 2 { // while west's job is in memory, and afterwards
			w.west.locked(func() { w.west.fireLocked("salt/job/"+firstJID+"/error/app1", value.MapOf("said", secret)) })
			w.pass(30)
		}
		told := w.drain(w.subscribe(admin, history.Subscription{After: w.origin, Tags: []string{"*/error/*"}, Types: []string{events.TypeSalt}}))
		w.equal(len(told), 2)
		for _, e := range told {
			w.lacks(string(e.Data), secret)
		}
	})
}

func TestAJIDThatAMasterRepeatsWithdrawsNoUsersJob(t *testing.T) {
	twoMasters(t, func(w *world) {
		first := w.submit(ops, onApp1)
		w.west.firstJID, w.west.loseReply = w.west.firstJID-1, true
		second := w.submit(ops, `{"target": "web3", "function": "test.sleep"}`)
		w.equal(*w.get(admin, second).JID, *first.JID)
		w.equal(w.get(admin, first).Ended, false)
	})
}

func TestAReactorLinksOnlyItsOwnMastersJobs(t *testing.T) {
	twoMasters(t, func(w *world) {
		w.options.Hints.Attribute("west", firstJID, jobs.Attribution{Reaction: "re_west", Certainty: diagnose.Confirmed})
		synctest.Wait()
		ofEast := w.foreign("web1", "test.sleep")
		w.equal(*ofEast.JID, firstJID)
		parent := w.submit(ops, `{"client": "runner", "function": "state.orchestrate", "masters": ["west"]}`)
		w.options.Hints.Attribute("east", firstJID, jobs.Attribution{ParentJID: *parent.JID, Certainty: diagnose.Confirmed})
		synctest.Wait()
		got := w.get(admin, ofEast)
		w.equal([]any{got.Origin, got.Parent == nil}, []any{jobs.OriginMaster, true})
	})
}

func TestAnAnnouncementIsShownByTheMinionsThatItNames(t *testing.T) {
	twoMasters(t, func(w *world) {
		w.master.delay = time.Second // so that the job has west's minions by then
		job := w.submit(ops, `{"target": ["app1", "web1"], "function": "test.sleep"}`)
		seen := func() int {
			return len(
				w.drain(
					w.subscribe(
						regional{limited, "east", rights.Refused},
						history.Subscription{After: w.origin, Tags: []string{"*/new"}, Types: []string{events.TypeSalt}},
					),
				),
			)
		}
		w.equal(seen(), 1)
		jid := w.publication(job).jid
		w.fire("salt/job/"+jid+"/new", w.master.newEvent.With("jid", jid).With("fun", "test.sleep").With("minions", []any{"app1", "web1"}))
		w.equal(seen(), 1)
	})
}

func TestABusEventIsShownByTheRightsOnItsOwnMaster(t *testing.T) {
	twoMasters(t, func(w *world) {
		tag := "salt/job/" + w.publication(w.submit(ops, onAll)).jid + "/start/web1"
		w.minionFires("web1", tag, value.MapOf("tgt", "*")) // which is for those who see all that the target means
		for as, want := range map[jobs.Viewer]int{eastAdmin: 1, westAdmin: 0} {
			w.equal(
				len(w.drain(w.subscribe(as, history.Subscription{After: w.origin, Tags: []string{tag}, Types: []string{events.TypeSalt}}))),
				want,
			)
		}
	})
}

func TestARunnerIsRerunOnItsMasterThoughAnotherIsFirstByNow(t *testing.T) {
	twoMasters(t, func(w *world) {
		job := w.submit(ops, `{"client": "wheel", "function": "key.list_all"}`)
		w.crash(func() { w.options.Masters = []jobs.Master{w.west, w.master} })
		again, err := w.Rerun(w.ctx, ops, job.ID, service.Rerun{}, "")
		must(w.t, err)
		w.equal(shares(again.Job), "[east]")
	})
}

func TestAMasterThatIsUpSaysThatNoMinionMatches(t *testing.T) {
	twoMasters(t, func(w *world) {
		w.lose(w.master)
		w.equal(shares(w.want(w.submit(ops, `{"target": "nosuch*", "function": "test.sleep"}`), "failed no_minions_matched")), "[west]")
	})
}

func TestABusyMasterIsNotSaidToBeOutOfReach(t *testing.T) {
	twoMasters(t, func(w *world) {
		w.west.refusal = salt.ErrBusy
		w.holds(w.submit(ops, onAll).Masters[1].Error, "too busy")
	})
}

func TestANodegroupOfAMasterThatWasNeverHeardIsNotCalledInvalid(t *testing.T) {
	twoMasters(t, func(w *world) {
		w.west.config, w.west.refusal = salt.Config{Placeholder: true, NetapiClients: []string{"local"}}, salt.ErrUnreachable
		w.refuses(ops, `{"target": "apps", "target_type": "nodegroup", "function": "test.sleep", "masters": ["west"]}`, salt.ErrUnreachable)
	})
}

func TestEachMasterWaitsForItsOwnSyndics(t *testing.T) {
	twoMasters(t, func(w *world) {
		w.master.config.OrderMasters, w.master.config.SyndicWait = true, 8*time.Second
		w.west.config.OrderMasters, w.west.config.SyndicWait = true, time.Second
		job := w.submit(ops, `{"target": ["app1", "deep", "web1"], "function": "test.sleep"}`)
		w.finishOn(w.master, w.west)
		w.pass(5)
		w.want(job, "running app1=succeeded deep=pending web1=succeeded")
		w.pass(5)
		w.want(job, "failed app1=succeeded deep=unknown_minion web1=succeeded")
	})
}

func TestARolloutThatLeavesOutAMasterOfSyndicsSaysSo(t *testing.T) {
	twoMasters(t, func(w *world) {
		w.west.config.OrderMasters = true
		job := w.submit(ops, `{"target": "db*", "function": "test.sleep", "rollout": {}}`)
		w.equal(shares(job), "[east]")
		w.holds(job.Warnings, string(diagnose.SyndicsLeftOut))
	})
}

func (w *world) runnerReturns(job *jobs.Job, success bool) {
	w.fire(
		"salt/run/"+*job.JID+"/ret",
		value.MapOf("fun", "runner.test.sleep", "jid", *job.JID, "user", "ops", "return", "its own end", "success", success),
	)
}

func TestCancelingARunnerThatHasEndedNeedsNoMaster(t *testing.T) {
	twoMasters(t, func(w *world) {
		w.master.Machine = &machine{away: salt.ErrUnreachable}
		job := w.submit(ops, `{"client": "runner", "function": "test.sleep"}`)
		w.runnerReturns(job, true)
		_, err := w.Cancel(w.ctx, ops, job.ID)
		w.equal(errors.Is(err, jobs.ErrEnded), true)
	})
}

func TestARunnerThatCouldNotBeSignalledKeepsItsOwnFailure(t *testing.T) {
	twoMasters(t, func(w *world) {
		w.master.Machine = &machine{refusal: syscall.EPERM}
		job := w.submit(ops, `{"client": "runner", "function": "test.sleep", "timeout": 5, "on_timeout": "kill"}`)
		w.fire("salt/run/"+*job.JID+"/new", value.MapOf("fun", "runner.test.sleep", "jid", *job.JID, "user", "ops"))
		w.pass(15)
		w.equal(w.get(admin, job).Error.Code, diagnose.Timeout)
		w.runnerReturns(job, false)
		w.equal(w.get(admin, job).Error.Code != diagnose.Timeout, true)
	})
}
