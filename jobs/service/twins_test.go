package service_test

import (
	"slices"
	"testing"

	"saltgate/internal/base/value"
)

func TestTwoJobsThatGetOneJIDKeepTheirOwnReturns(t *testing.T) {
	scenario(t, func(w *world) {
		first := w.submit(ops, `{"target": "web1", "function": "cmd.run"}`)
		w.master.firstJID--
		second := w.submit(ops, `{"target": "web*", "function": "test.ping"}`)
		w.equal(*second.JID, *first.JID)
		ofFirst, ofSecond := w.master.published("cmd.run")[0], w.master.published("test.ping")[0]

		// A minion runs a jid only once, so web1 never runs the second job.
		w.stage(func(m *master) { m.returnLocked(ofFirst, "web1", "done", 0) })
		w.stage(func(m *master) { m.returnLocked(ofSecond, "web2", true, 0) })
		w.pass(120)
		w.want(first, "succeeded web1=succeeded")
		w.want(second, "failed web1=no_return web2=succeeded")
	})
}

func TestWhatMayBeEitherTwinsIsNeitherShownNorSignalled(t *testing.T) {
	scenario(t, func(w *world) {
		first := w.submit(ops, `{"target": "web*", "function": "cmd.run"}`)
		w.master.firstJID--
		second := w.submit(ops, `{"target": "web1", "function": "test.sleep"}`)
		for _, minion := range []string{"web1", "web2"} {
			w.minionFires(minion, "saltgate/job/"+*first.JID+"/progress", value.MapOf("done", int64(1), "total", int64(2)))
		}
		for _, m := range slices.Concat(w.get(admin, first).Minions, w.get(admin, second).Minions) {
			w.equal(m.Progress != nil, m.ID == "web2")
		}

		_, err := w.Cancel(w.ctx, ops, second.ID)
		must(t, err)
		w.pass(30)
		w.holds(w.get(admin, second).Minions[0].Termination.Message, "the same jid")
	})
}

func TestATwinsAnnouncementAddsNoMinion(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, `{"target": "web1", "function": "cmd.run"}`)
		w.fire("salt/job/"+*job.JID+"/new", w.master.newEvent.With("jid", *job.JID).With("fun", "cmd.run").With("minions", []any{"web2"}))
		w.returns(job, "web1", "done", 0)
		w.want(job, "succeeded web1=succeeded")
	})
}
