package service_test

import (
	"fmt"
	"testing"
	"time"

	"saltgate/jobs"
	"saltgate/jobs/access"
	"saltgate/jobs/history"
	"saltgate/jobs/service"
)

func TestAPreviewSendsAndStoresNothing(t *testing.T) {
	scenario(t, func(w *world) {
		w.stage(func(m *master) { m.uncached = []string{"web2"} })
		before := len(w.master.published("*"))
		for body, want := range map[string]string{
			`"target": "web*", "function": "test.ping"`:                               "[web1 web2] [] false",
			`"target": ["web1", "gone"], "function": "test.ping"`:                     "[web1] [] false",
			`"target": "none", "function": "test.fib"`:                                "[] [] false",
			`"target": "db1", "function": "test.fib"`:                                 "[db1] [] true",
			`"target": "*", "function": "test.version"`:                               "[db1 web1 web2] [] true",
			`"target": "db1", "function": "test.version"`:                             "[db1] [] false",
			`"target": "id:web*", "target_type": "grain", "function": "test.ping"`:    "[web1] [web2] false",
			`"target": "id:web*", "target_type": "grain", "function": "test.version"`: "[web1] [web2] true",
			`"target": "id:web2", "target_type": "grain", "function": "test.fib"`:     "[] [web2] true",
			`"target": "db1", "function": "test.echo", "args": ["a=b"]`:               "[db1] [] false",
			`"client": "runner", "function": "manage.up"`:                             "[] [] false",
		} {
			p, err := w.Preview(w.ctx, ops, w.request("{"+body+"}"))
			if got := fmt.Sprint(p.Minions, p.Uncertain, p.NeedsApproval); got != want || err != nil {
				t.Errorf("%s: got %s, %v; want %s", body, got, err, want)
			}
		}
		w.pass(1)
		w.equal([]int{len(w.master.published("*")), len(w.list(admin, history.Filter{}))}, []int{before, 0})
	}, func(o *service.Options) {
		o.Approvals = access.Policy{Expires: time.Hour, Rules: []access.Rule{
			{Functions: []string{"test.fib"}}, {Functions: []string{"test.version"}, MinMinions: 2},
		}}
	})
}

func TestAPreviewRefusesWhatASubmitWould(t *testing.T) {
	scenario(t, func(w *world) {
		for _, body := range []string{
			`{"target": "*", "function": "test.ping"}`, `{"target": ["db1"], "function": "test.ping"}`,
			`{"target": "web1", "function": "cmd.run"}`, `{"client": "runner", "function": "manage.up"}`,
		} {
			_, err := w.Preview(w.ctx, limited, w.request(body))
			w.fails(err, jobs.ErrForbidden)
		}
		twice := w.request(`{"target": "web1", "function": "cmd.run", "args": ["A=1 make"], "kwargs": {"cmd": "id"}}`)
		_, previewed := w.Preview(w.ctx, ops, twice)
		_, submitted := w.Submit(w.ctx, ops, twice, "")
		w.holds(fmt.Sprint(previewed), "kwargs gives as well")
		w.equal(previewed, submitted)

		w.stage(func(m *master) { m.config.NetapiClients = []string{"runner"} })
		_, err := w.Preview(w.ctx, ops, w.request(`{"target": "*", "function": "test.ping"}`))
		w.fails(err, jobs.ErrClientDisabled)
	})
}
