package service_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/base/waitqueue"
	"saltgate/jobs"
	"saltgate/jobs/history"
)

func TestASmallJobIsNotKeptWaitingByACrowd(t *testing.T) {
	scenario(t, func(w *world) {
		w.stage(func(m *master) { m.keys.Accepted, m.offline = append([]string{"db1"}, fleet(4000)...), []string{"*"} })
		w.submit(ops, `{"target": "web*", "function": "test.ping"}`)
		w.pass(1)
		small := w.submit(ops, `{"target": "db1", "function": "test.ping"}`)
		w.pass(10.5)
		w.want(small, "failed db1=unreachable!")
		w.checkProbeRate()
	})
}

func TestCancelingACrowdTakesAFewPublishes(t *testing.T) {
	scenario(t, func(w *world) {
		w.stage(func(m *master) { m.keys.Accepted = fleet(1100) })
		w.answers("cmd.run_stdout", "job 40 1\nfound 40 9 salt-minion\nTERM 40\nend")
		job := w.submit(ops, sleepOnAll)
		w.cancel(ops, job)
		w.pass(5)
		w.equal(w.get(ops, job).Counts.Canceled, 1100)
		if probes := len(w.master.published("*")); probes > 10 {
			t.Errorf("it took %d publishes", probes)
		}
	})
}

func TestAFloodOfQuestionsAboutFunctionsIsRefusedAndStarvesNoVerdict(t *testing.T) {
	scenario(t, func(w *world) {
		w.stage(func(m *master) { m.offline = []string{"*"} })
		job := w.submit(ops, sleepOnOne)
		var busy atomic.Int64
		var callers sync.WaitGroup
		for n := range 1500 {
			callers.Go(func() {
				if _, err := w.FunctionDoc(w.ctx, ops, "local", fmt.Sprint("guess.number", n%1200)); errors.Is(err, waitqueue.ErrBusy) {
					busy.Add(1)
				}
			})
		}
		w.pass(11)
		w.want(job, "failed web1=unreachable!")
		w.equal([]any{len(w.master.published("sys.doc")), busy.Load() >= 196}, "[4 true]")
		callers.Wait()
	})
}

func TestProbesDoNotPileUpBeforeASlowMaster(t *testing.T) {
	scenario(t, func(w *world) {
		w.stage(func(m *master) { m.keys.Accepted = fleet(50) })
		for _, id := range fleet(50) {
			w.submit(ops, `{"target": "`+id+`", "function": "test.sleep"}`)
		}
		w.stage(func(m *master) { clear(m.jobs) })
		w.pass(1.7) // they are now known to be absent, and each needs a question of its own
		w.stage(func(m *master) { m.probeDelay = 20 * time.Second })
		before := len(w.master.published("*"))
		w.pass(25)
		w.equal(len(w.master.published("*"))-before, 3)
		w.stage(func(m *master) { m.probeDelay = 0 })
		w.pass(90)
		w.equal(len(w.list(admin, history.Filter{Cause: "no_return"})), 50)
	})
}

func TestReturnsAreCollectedFromTheCacheAFewAtATime(t *testing.T) {
	scenario(t, func(w *world) {
		minions := fleet(450)
		w.stage(func(m *master) { m.keys.Accepted = minions })
		job := w.submit(ops, sleepOnAll)
		w.disconnect()
		w.pass(120) // so that it has ended, and no tick looks at it
		p := w.publication(job)
		w.stage(func(m *master) {
			for _, id := range minions {
				m.returnLocked(p, id, true, 0)
			}
			m.looks = nil
		})
		w.connect()
		w.equal(w.get(ops, job).Counts.Succeeded, len(minions))
		w.stage(func(m *master) { w.equal(slices.Max(m.looks), 200) })
	})
}

// slowDisk makes each read take a minute whose context has slowKey.
type slowDisk struct{ jobs.Store }

type slowKey struct{}

func (d slowDisk) Read(ctx context.Context, read func(jobs.Reader) error) error {
	return d.Store.Read(ctx, func(reader jobs.Reader) error {
		if ctx.Value(slowKey{}) != nil {
			time.Sleep(time.Minute)
		}
		return read(reader)
	})
}

func TestSlowReadsAreRefusedAndLeaveTheLoopItsOwn(t *testing.T) {
	scenario(t, func(w *world) {
		w.store = slowDisk{w.disk}
		w.crash()
		job := w.submit(ops, timesOut)
		w.pass(60) // it has ended, and left memory
		slow, refusals := context.WithValue(w.ctx, slowKey{}, true), make(chan error, 600)
		var callers sync.WaitGroup
		defer callers.Wait()
		for range cap(refusals) / 2 {
			callers.Go(func() { _, err := w.List(slow, ops, history.Filter{}); refusals <- err })
			callers.Go(func() { _, err := w.Minions(slow, ops, job.ID, history.MinionFilter{}); refusals <- err })
		}
		w.pass(1)
		w.returns(job, "web1", true, 0)
		w.equal(typesOf(w.streamed(ops, "job.*")), "job.started job.ended job.updated")
		w.pass(20)
		w.equal(len(refusals), cap(refusals)-6)
		for len(refusals) > 0 {
			w.fails(<-refusals, waitqueue.ErrBusy)
		}
	})
}

func TestAJobsStreamEndsThoughTheStoreFailedForLong(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, sleepOnOne)
		stream := w.subscribe(ops, history.Subscription{Job: job.ID})
		w.drain(stream)
		w.disk.full.Store(true)
		w.returns(job, "web1", true, 0)
		for range 65 {
			w.fire("ballast", value.MapOf("jid", strings.Repeat("0", 1<<20)))
		}
		w.pass(2)
		w.disk.full.Store(false)
		w.pass(2)
		w.equal(typesOf(w.drain(stream)), "gap job.ended")
	})
}
