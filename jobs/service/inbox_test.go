package service_test

import (
	"math"
	"testing"
	"time"

	"saltgate/events"
	"saltgate/internal/base/value"
	"saltgate/internal/salt"
)

func TestReturnsThatWaitedPackedArriveWhole(t *testing.T) {
	scenario(t, func(w *world) {
		result := value.MapOf(
			"z",
			[]byte{255},
			"at",
			time.Date(2026, 3, 1, 0, 0, 0, 1000, time.UTC),
			"n",
			uint64(math.MaxUint64),
			"f",
			math.Inf(1),
			"list",
			[]any{nil, 1.0, value.Map{}},
			"password",
			secret,
		)
		prompt, late := w.submit(ops, `{"target":"web*","function":"test.echo"}`), w.submit(ops, `{"target":"web*","function":"test.echo"}`)
		w.returns(prompt, "web1", result, 0)
		w.returns(prompt, "web2", "second", 1)
		p := w.publication(late)
		w.stop()
		w.startAfter(func() {
			w.Listener("").Connected()
			w.Listener("").Event(salt.Event{Tag: "custom/large", Size: 20 << 20})
			w.stage(func(m *master) {
				m.listener, m.noCache = w.Listener(""), true
				m.returnLocked(p, "web1", result, 0)
				m.returnLocked(p, "web2", "second", 1)
			})
		})
		want, got := w.get(ops, prompt), w.want(late, "failed web1=succeeded web2=nonzero_exit")
		for i, m := range want.Minions {
			w.equal(string(got.Minions[i].Result), string(m.Result))
			w.holds(w.streamed(ops, events.TypeMinionEnded), `"result":`+string(m.Result))
			w.holds(w.streamed(ops, events.TypeSalt), `"return":`+string(m.Result))
		}
		w.lacks(got, secret)
	})
}
