package service_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/salt"
	"saltgate/jobs"
	"saltgate/jobs/history"
	"saltgate/jobs/service"
)

const (
	sleepOnOne = `{"target": "web1", "function": "test.sleep"}`
	sleepOnWeb = `{"target": "web*", "function": "test.sleep"}`
	sleepOnAll = `{"target": "*", "function": "test.sleep"}`
)

func TestAJobIsSentOnceWithItsUsersToken(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, `{"target": "web*", "function": "cmd.run", "args": ["FOO=1 make"]}`)
		w.equal(describe(job), "running web1=pending web2=pending")
		w.returns(job, "web1", false, 0)
		w.returns(job, "web1", false, 0)
		w.returns(job, "web2", "", 3)
		w.equal(string(w.want(job, "failed web1=succeeded web2=nonzero_exit").Minions[1].Result), "false")
		sent := w.master.published("*")
		w.equal(len(sent), 1)
		w.equal([]any{sent[0].Token, sent[0].Args, sent[0].Kwargs}, "[token-of-ops [] [{cmd FOO=1 make}]]")
	})
}

func TestAJobThatTheMasterRefusesLeavesNothingBehind(t *testing.T) {
	scenario(t, func(w *world) {
		for refusal, want := range map[error]error{salt.ErrDenied: jobs.ErrForbidden, salt.ErrUnreachable: salt.ErrUnreachable,
			salt.ErrAuthentication: salt.ErrAuthentication} {
			w.stage(func(m *master) { m.refusal = refusal })
			_, err := w.Submit(w.ctx, ops, w.request(sleepOnOne), "key")
			w.fails(err, want)
		}
		w.equal([]int{len(w.list(admin, history.Filter{})), len(w.streamed(admin))}, "[0 0]")
		w.stage(func(m *master) { m.refusal = nil })
		again, err := w.Submit(w.ctx, ops, w.request(sleepOnOne), "key")
		w.equal([]any{again.Replayed, err}, "[false <nil>]")
	})
}

func TestEachAbsentMinionGetsItsOwnCode(t *testing.T) {
	scenario(t, func(w *world) {
		w.stage(func(m *master) { m.offline = []string{"db1"} })
		job := w.submit(ops, `{"target": ["db1", "newcomer", "typo"], "function": "test.ping"}`)
		none := w.submit(ops, `{"target": "mail*", "function": "test.ping"}`)
		w.pass(9)
		w.want(job, "running db1=pending newcomer=key_not_accepted typo=unknown_minion")
		w.pass(2)
		w.want(job, "failed db1=unreachable! newcomer=key_not_accepted typo=unknown_minion")
		w.want(none, "failed no_minions_matched")
	})
}

func TestRequestsThatRaceWithOneKeyMakeOneJob(t *testing.T) {
	scenario(t, func(w *world) {
		w.stage(func(m *master) { m.delay = time.Second })
		var clients sync.WaitGroup
		var made atomic.Int32
		ids := make([]string, 20)
		request := w.request(sleepOnOne)
		for i := range ids {
			clients.Go(func() {
				submitted, err := w.Submit(w.ctx, ops, request, "key")
				if err != nil || submitted.Job.JID == nil {
					t.Errorf("got %+v, %v", submitted.Job, err)
					return
				}
				ids[i] = submitted.Job.ID
				if !submitted.Replayed {
					made.Add(1)
				}
			})
		}
		clients.Wait()
		w.equal([]any{made.Load(), len(w.master.published("test.sleep")), len(w.list(admin, history.Filter{}))}, "[1 1 1]")
		for _, id := range ids {
			w.equal(id, ids[0])
		}
	})
}

func TestAKeyOutlivesARestartAndBindsOneUserToOneRequest(t *testing.T) {
	scenario(t, func(w *world) {
		replayed := func(as user, kwargs string) (bool, error) {
			submitted, err := w.Submit(w.ctx, as, w.request(`{"target": "web1", "function": "test.arg", "kwargs": `+kwargs+`}`), "key")
			return submitted.Replayed, err
		}
		_, err := replayed(ops, `{"a": 1, "password": "one-secret"}`)
		must(t, err)
		w.crash()
		same, _ := replayed(ops, `{"password": "one-secret", "a": 1}`)
		_, err = replayed(ops, `{"a": 1, "password": "another-secret"}`)
		w.fails(err, jobs.ErrKeyReused)
		other, _ := replayed(admin, `{"a": 1, "password": "one-secret"}`)
		w.equal([]any{same, other, len(w.master.published("test.arg"))}, "[true false 2]")
	})
}

func TestACallerWhoLeavesCancelsNothing(t *testing.T) {
	scenario(t, func(w *world) {
		w.stage(func(m *master) { m.delay = 2 * time.Second })
		ctx, cancel := context.WithTimeout(w.ctx, time.Second)
		defer cancel()
		submitted, err := w.Submit(ctx, ops, w.request(sleepOnOne), "")
		must(t, err)
		w.returns(submitted.Job, "web1", true, 0)
		w.want(submitted.Job, "succeeded web1=succeeded")
	})
}

func TestLimitsRefuseBeforeAnythingIsSent(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, sleepOnOne)
		_, err := w.Submit(w.ctx, ops, w.request(sleepOnOne), "")
		w.fails(err, jobs.ErrTooManyJobs)
		w.returns(job, "web1", true, 0)
		_, err = w.Submit(w.ctx, limited, w.request(`{"target": "web1", "function": "saltutil.find_job", "args": ["1"]}`), "")
		w.fails(err, jobs.ErrForbidden)
		w.master.config.NetapiClients = []string{"local_async"}
		_, err = w.Submit(w.ctx, ops, w.request(`{"client": "runner", "function": "test.arg"}`), "")
		w.fails(err, jobs.ErrClientDisabled)
		w.submit(ops, sleepOnOne)
		w.equal(len(w.master.published("*")), 2)
	}, func(o *service.Options) { o.Settings.MaxOpenJobs = 1 })
}

func TestALostReply(t *testing.T) {
	for _, c := range []struct {
		name             string
		noCache, loseNew bool
		want             string
	}{
		{"is made good by the job cache", false, true, "running web1=succeeded web2=running"},
		{"leaves no twin of the job in the history", false, false, "running web1=succeeded web2=running"},
		{"does not let one return speak for all minions", true, true, "unknown submit_unconfirmed web1=succeeded"},
		{"does not give the job's return to its twin", true, false, "unknown submit_unconfirmed web1=succeeded"},
	} {
		t.Run(c.name, func(t *testing.T) {
			scenario(t, func(w *world) {
				w.stage(func(m *master) { m.loseReply, m.noCache, m.loseNew = true, c.noCache, c.loseNew })
				job := w.submit(ops, `{"target": "web*", "function": "test.echo", "args": ["`+secret+`"], "sensitive": true}`)
				w.pass(1)
				w.returns(job, "web1", secret, 0)
				w.pass(15)
				w.want(job, c.want)
				w.equal([]int{len(w.master.published("test.echo")), len(w.list(admin, history.Filter{}))}, "[1 1]")
				w.holds(w.get(ops, job), secret)
				w.lacks(w.streamed(admin), secret)
				w.diskLacks(secret)
			})
		})
	}
}

func TestAStartEventDoesNotMakeAnUnconfirmedJobSucceed(t *testing.T) {
	scenario(t, func(w *world) {
		w.stage(func(m *master) { m.loseReply, m.noCache, m.loseNew = true, true, true })
		job := w.submit(ops, sleepOnOne)
		w.pass(1)
		p := w.publication(job)
		w.fire("salt/job/"+p.jid+"/start/web1", value.MapOf("id", "web1", "cmd", "_minion_event", "fun", "test.sleep", "metadata", p.Metadata))
		w.want(job, "unknown submit_unconfirmed")
	})
}

func TestACrashDuringASubmit(t *testing.T) {
	for _, c := range []struct {
		name    string
		refusal error
		want    string
		sent    int
	}{
		{"after the publish finds the job again", nil, "running web1=running", 1},
		{"before the publish never sends it", errors.New("the process is gone"), "unknown submit_unconfirmed", 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			scenario(t, func(w *world) {
				w.stage(func(m *master) { m.delay, m.refusal = time.Second, c.refusal })
				request, first := w.request(sleepOnOne), w.Service
				go func() { _, _ = first.Submit(w.ctx, ops, request, "key") }() // nobody gets the answer
				w.pass(0.5)
				w.crash(func() { w.pass(1) })
				w.pass(15)
				again, err := w.Submit(w.ctx, ops, request, "key")
				must(t, err)
				w.equal([]any{again.Replayed, describe(again.Job), len(w.master.published("test.sleep"))}, []any{true, c.want, c.sent})
			})
		})
	}
}

func TestWhileTheStoreFailsNothingIsSentToldOrLost(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, sleepOnOne)
		stream := w.subscribe(ops, history.Subscription{Job: job.ID})
		w.disk.full.Store(true)
		_, err := w.Submit(w.ctx, ops, w.request(sleepOnWeb), "key")
		w.fails(err, jobs.ErrStorage)
		w.returns(job, "web1", "done", 0)
		w.pass(60)
		w.equal(typesOf(w.drain(stream)), "job.snapshot")
		w.disk.full.Store(false)
		w.pass(2)
		w.equal(typesOf(w.drain(stream)), "minion.ended job.ended")
		w.holds(w.want(job, "succeeded web1=succeeded"), `"result":"done"`)
		w.equal([]int{len(w.master.published("test.sleep")), len(w.list(admin, history.Filter{}))}, "[1 1]")
	})
}

func TestAJobThatWasSentIsAcknowledgedThoughTheStoreThenFails(t *testing.T) {
	scenario(t, func(w *world) {
		w.stage(func(m *master) { m.delay = time.Second })
		time.AfterFunc(time.Second/2, func() { w.disk.full.Store(true) })
		job := w.submit(ops, sleepOnOne)
		w.returns(job, "web1", true, 0)
		w.crash()
		w.want(job, "succeeded web1=succeeded")
	})
}

func TestRerun(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, `{"target": "*", "function": "test.arg", "kwargs": {"password": "`+secret+`"}, "timeout": 5}`)
		rerun := func(as user, how service.Rerun) (any, error) {
			submitted, err := w.Rerun(w.ctx, as, job.ID, how, "")
			if err != nil {
				return nil, err
			}
			p := w.publication(submitted.Job)
			w.equal([]any{*submitted.Job.Parent, p.Kwargs.Str("password")}, []any{job.ID, secret})
			return p.minions, nil
		}
		_, err := rerun(ops, service.Rerun{})
		w.fails(err, jobs.ErrNotEnded)
		w.returns(job, "web1", true, 0)
		w.returns(job, "web2", "", 1)
		w.pass(10)
		for want, how := range map[string]service.Rerun{
			"[web1 web2]": {}, "[db1 web1 web2]": {Force: true}, "[web2]": {Only: "failed"}, "[db1]": {Only: "timeout", Force: true},
		} {
			minions, err := rerun(ops, how)
			w.equal([]any{minions, err}, []any{want, nil})
		}
		_, err = rerun(ops, service.Rerun{Only: "timeout"})
		w.fails(err, jobs.ErrNothingToRerun)
		_, err = rerun(admin, service.Rerun{})
		w.fails(err, jobs.ErrForbidden)
	})
}
