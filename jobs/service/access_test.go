package service_test

import (
	"testing"

	"saltgate/internal/base/value"
	"saltgate/jobs"
	"saltgate/jobs/history"
	"saltgate/jobs/service"
)

// everything returns all that a user can read or stream.
func (w *world) everything(as user) []any {
	all := []any{w.streamed(as)}
	for _, job := range w.list(as, history.Filter{}) {
		minions, err := w.Minions(w.ctx, as, job.ID, history.MinionFilter{})
		must(w.t, err)
		one, _ := w.Minion(w.ctx, as, job.ID, "web1")
		all = append(all, job, w.get(as, &job), minions, one, w.drain(w.subscribe(as, history.Subscription{Job: job.ID})))
	}
	return all
}

// progresses fires one of Salt's own progress events, for a state of the given id.
func (w *world) progresses(job *jobs.Job, minion, number, id string) {
	data := captured(w.t, "3008.4-state", "prog").Map("data")
	w.minionFires(
		minion,
		"salt/job/"+*job.JID+"/prog/"+minion+"/"+number,
		data.With("ret", data.Map("ret").With("__id__", id).With("name", id)),
	)
}

func TestAJobOutsideTheRightsDoesNotExist(t *testing.T) {
	scenario(t, func(w *world) {
		for _, job := range []*jobs.Job{
			w.submit(ops, `{"target": "web1", "function": "cmd.run"}`), w.submit(ops, `{"target": "db1", "function": "test.ping"}`),
			w.submit(ops, `{"client": "wheel", "function": "test.ping"}`), w.foreign("web1", "test.ping,cmd.run"),
		} {
			_, err := w.Get(w.ctx, limited, *job.JID)
			w.fails(err, jobs.ErrNotFound)
			_, err = w.Minion(w.ctx, limited, job.ID, "web1")
			w.fails(err, jobs.ErrNotFound)
			_, err = w.Subscribe(w.ctx, limited, history.Subscription{Job: job.ID, After: w.origin})
			w.fails(err, jobs.ErrNotFound)
			_, err = w.Cancel(w.ctx, limited, job.ID)
			w.fails(err, jobs.ErrNotFound)
			_, err = w.Rerun(w.ctx, limited, job.ID, service.Rerun{}, "")
			w.fails(err, jobs.ErrNotFound)
			w.fails(w.Wait(w.ctx, limited, job.ID), jobs.ErrNotFound)
		}
		w.minionFires("web1", "custom/event", "hello")
		w.pass(60)
		w.equal(w.everything(limited), "[[]]")
		w.holds(w.everything(ops), "custom/event")
	})
}

func TestAPartialViewTellsNothingOfTheOtherMinions(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, `{"target": ["db1", "web1"], "function": "test.echo"}`)
		w.pass(2)
		w.progresses(job, "db1", "0", "hidden-state")
		w.returns(job, "db1", "hidden-result", 1)
		w.returns(job, "web1", "shown-result", 0)
		view := w.get(limited, job)
		w.equal([]any{describe(view), view.Partial, view.Counts.Total}, "[succeeded web1=succeeded true 1]")
		all := w.everything(limited)
		w.holds(all, "shown-result")
		for _, hidden := range []string{"db1", "hidden-", "nonzero_exit"} {
			w.lacks(all, hidden)
		}
		found := func(f history.Filter) int { return len(w.list(limited, f)) }
		w.equal(
			[]int{
				found(history.Filter{Minion: "db1"}),
				found(history.Filter{Cause: "nonzero_exit"}),
				found(history.Filter{Status: "failed"}),
				found(history.Filter{Status: "succeeded"}),
			},
			"[0 0 0 1]",
		)
		_, err := w.Minion(w.ctx, limited, job.ID, "db1")
		w.fails(err, jobs.ErrMinionNotFound)
		again, err := w.Rerun(w.ctx, limited, job.ID, service.Rerun{}, "")
		must(t, err)
		w.equal([]any{w.publication(again.Job).minions, w.publication(again.Job).Token}, "[[web1] token-of-limited]")
	})
}

func TestAnUnlistedMinionIsShownOnlyWithinTheOwnersRights(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(limited, sleepOnOne)
		w.returns(job, "web2", true, 0)
		w.returns(job, "web1", true, 0)
		w.progresses(job, "db1", "0", "hidden-state")
		w.returns(job, "db1", "hidden-result", 1)
		w.want(job, "failed db1=nonzero_exit web1=succeeded web2=succeeded")
		w.equal(describe(w.get(limited, job)), "succeeded web1=succeeded web2=succeeded")
		w.lacks(w.everything(limited), "db1")
		w.lacks(w.everything(limited), "hidden-")
	})
}

func TestASecretArgumentIsMaskedWhereverItShows(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, `{"target": "web1", "function": "cmd.run", "args": ["sync --p4Passwd `+secret+`"]}`)
		w.returns(w.foreign("web1", "saltutil.running"), "web1", []any{w.master.running.With("jid", *job.JID).With("arg", []any{secret})}, 0)
		w.crash() // the secret must be known again from the sealed request
		w.progresses(job, "web1", "0", secret)
		w.reports(job, "output", value.MapOf("chunks", []any{value.MapOf("text", "using "+secret)}))
		w.returns(job, "web1", value.MapOf(secret, "bad login: "+secret), 1)
		w.holds(w.everything(ops), "bad login: ********")
		w.lacks(w.everything(ops), secret)
		w.diskLacks(secret)
	})
}

func TestASensitiveJobIsItsOwnersAlone(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, `{"target": "web1", "function": "cmd.run", "args": ["echo `+secret+`"], "sensitive": true}`)
		w.progresses(job, "web1", "0", "private-state")
		w.reports(job, "output", value.MapOf("chunks", []any{value.MapOf("text", "private-output")}))
		w.reports(job, "activity", recorded(t, "activity_stuck").Map("data").With("state", value.MapOf("id", "private-place")))
		w.returns(job, "web1", "private-result", 1)
		wheel := w.submit(ops, `{"client": "wheel", "function": "key.gen"}`)
		w.equal(string(wheel.Result), `{"priv":"`+secret+`"}`)
		w.returns(w.foreign("web1", "pillar.items"), "web1", value.MapOf("motd", "private-pillar"), 0)
		for range 2 {
			w.lacks(w.everything(admin), "private-")
			w.lacks(w.everything(admin), secret)
			w.holds(w.everything(ops), `"result":"private-result"`)
			w.holds(w.everything(ops), "private-output")
			w.want(job, "failed web1=nonzero_exit")
			w.crash()
		}
		w.diskLacks("private-")
		w.diskLacks(secret)
	})
}

func TestTheStepsOfASensitiveOrchestrationAreHidden(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, `{"client": "runner", "function": "state.orchestrate", "args": ["deploy"], "sensitive": true}`)
		steps := w.publication(job).Kwargs.Str("orchestration_jid")
		w.fire(
			"salt/run/"+steps+"/args",
			value.MapOf("type", "function", "tgt", "web1", "name", "cmd.run", "args", value.MapOf("arg", []any{"private-argument"})),
		)
		w.fire("salt/run/"+*job.JID+"/ret", stock(t, "orch_step_fails").With("jid", *job.JID))
		w.want(job, "failed state_failed")
		w.holds(w.get(ops, job).Error, "disk full")
		for _, hidden := range []string{"private-", "disk full"} {
			w.lacks(w.everything(admin), hidden)
			w.diskLacks(hidden)
		}
	})
}
