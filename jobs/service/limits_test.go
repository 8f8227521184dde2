package service_test

import (
	"testing"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/salt"
	"saltgate/jobs"
	"saltgate/jobs/history"
	"saltgate/jobs/service"
)

func TestALateReturnWaitsForAStoreThatCannotBeRead(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, timesOut)
		w.pass(60) // it has ended, and left memory
		w.disk.unreadable.Store(true)
		w.returns(job, "web1", true, 0)
		w.pass(5)
		w.disk.unreadable.Store(false)
		w.pass(2)
		w.want(job, "succeeded web1=succeeded+late_return")
		w.equal(len(w.list(admin, history.Filter{})), 1)
	})
}

func TestAStoreThatCannotBeReadIsNoReasonForNotFound(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, timesOut)
		w.pass(60)
		w.disk.readsBeforeFailing.Store(1) // the check of the viewer's rights
		w.disk.unreadable.Store(true)
		_, err := w.Cancel(w.ctx, ops, job.ID)
		w.disk.unreadable.Store(false)
		w.fails(err, jobs.ErrStorage)
	})
}

func TestJobsFromOutsideHaveTheirOwnLimit(t *testing.T) {
	scenario(t, func(w *world) {
		oldest := w.foreign("web1", "test.sleep", 100)
		w.pass(0.1)
		others := []*jobs.Job{w.foreign("web1", "test.sleep", 100), w.foreign("web1", "test.sleep", 100)}
		own := w.submit(ops, sleepOnOne)
		w.pass(3)
		w.want(oldest, "unknown web1=not_followed!")
		for _, job := range append(others, own) {
			w.want(job, "running web1=running")
		}
		w.returns(oldest, "web1", true, 0)
		w.want(oldest, "succeeded web1=succeeded+late_return")
	}, func(o *service.Options) { o.Settings.MaxOpenJobs = 2 })
}

func TestAMinionThatIsLongGoneIsForgotten(t *testing.T) {
	scenario(t, func(w *world) {
		seen := map[string]jobs.LastSeen{"gone": {At: time.Now().AddDate(0, 0, -91)}, "resting": {At: time.Now().AddDate(0, 0, -89)}}
		must(t, w.Commit(w.ctx, jobs.Batch{LastSeen: seen}))
		w.crash()
		w.pass(15)
		must(t, w.Read(w.ctx, func(reader jobs.Reader) (err error) {
			seen, err = reader.LastSeen()
			return err
		}))
		w.equal([]any{len(seen), seen["resting"].At.IsZero(), w.options.LastSeen.Of("gone").At.IsZero()}, []any{1, false, true})
	})
}

// flooder keeps hundreds of events waiting in the loop's inbox at every tick.
type flooder struct {
	w     *world
	until time.Time
}

func (*flooder) JobChanged(jobs.Job)            {}
func (*flooder) ConnectionChanged(string, bool) {}
func (*flooder) Missed(string)                  {}

func (f *flooder) Observe(_ string, e salt.Event, _ value.Map) {
	if e.Tag != "flood/last" || time.Now().After(f.until) {
		return
	}
	f.flood()
	time.Sleep(100 * time.Millisecond)
}

func (f *flooder) flood() {
	for range 600 {
		f.w.Listener("").Event(salt.Event{Tag: "flood/more", Received: time.Now()})
	}
	f.w.Listener("").Event(salt.Event{Tag: "flood/last", Received: time.Now()})
}

func TestABacklogHoldsUpOnlyVerdictsFromSilence(t *testing.T) {
	flood := &flooder{}
	scenario(t, func(w *world) {
		w.stage(func(m *master) { m.offline = []string{"db1"} })
		canceled := w.submit(ops, `{"target": "web2", "function": "test.sleep"}`)
		overdue := w.submit(ops, timesOut)
		silent := w.submit(ops, `{"target": "db1", "function": "test.sleep"}`)
		rollout := w.submit(ops, `{"target": "web*", "function": "test.echo", "rollout": {"batch": 2}}`)
		flood.w, flood.until = w, time.Now().Add(40*time.Second)
		flood.flood()
		w.cancel(ops, canceled)
		w.pass(35)
		w.want(canceled, "canceled web2=canceled")
		w.equal(w.get(ops, overdue).Causes[0].Code, "timeout")
		w.equal(len(w.get(ops, rollout).SaltJobs), 1)
		w.want(silent, "running db1=pending")
		w.pass(30)
		w.want(silent, "failed db1=unreachable!")
	}, func(o *service.Options) { o.Observer = flood })
}
