package service_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"saltgate/events"
	"saltgate/internal/base/value"
	"saltgate/internal/salt"
	"saltgate/jobs"
	"saltgate/jobs/history"
)

func TestAJobsStreamResumesExactlyAfterAnyEvent(t *testing.T) {
	scenario(t, func(w *world) {
		submitted, err := w.Submit(w.ctx, ops, w.request(`{"target": "web1", "function": "state.apply"}`), "")
		must(t, err)
		job := submitted.Job
		stream, err := w.Follow(w.ctx, ops, submitted)
		must(t, err)
		w.progresses(job, "web1", "0", "first")
		w.submit(ops, sleepOnWeb)
		w.progresses(job, "web1", "0", "first")
		w.progresses(job, "web1", "1", "second")
		w.returns(job, "web1", stock(t, "baseline").Get("return"), 0)
		all := w.drain(stream)
		w.equal(typesOf(all), "job.snapshot job.started minion.started minion.progress minion.progress minion.ended job.ended")
		for i, e := range all {
			resumed := w.subscribe(ops, history.Subscription{Job: *job.JID, After: e.ID})
			if rest := w.drain(resumed); !slices.Equal(rest, all[i+1:]) || !resumed.Over() {
				t.Errorf("after %s came %q", e.Type, typesOf(rest))
			}
		}
		w.crash()
		w.equal(typesOf(w.drain(w.subscribe(ops, history.Subscription{Job: job.ID, After: all[2].ID}))), "gap job.snapshot job.ended")
	})
}

func TestAClientThatDropsAfterTheSnapshotOfAnEndedJobStillHearsItsEnd(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, sleepOnOne)
		w.returns(job, "web1", true, 0)
		all := w.drain(w.subscribe(ops, history.Subscription{Job: job.ID}))
		w.equal(typesOf(all), "job.snapshot job.ended")
		w.holds(w.drain(w.subscribe(ops, history.Subscription{Job: job.ID, After: all[0].ID})), `"type":"job.ended"`)
		w.equal(typesOf(w.drain(w.subscribe(ops, history.Subscription{Job: job.ID, After: all[1].ID}))), "")
	})
}

func TestASnapshotTakenWhileReturnsArriveMissesAndRepeatsNone(t *testing.T) {
	scenario(t, func(w *world) {
		minions := fleet(15)
		w.stage(func(m *master) { m.keys.Accepted = minions })
		job := w.submit(ops, sleepOnAll)
		p := w.publication(job)
		streams := make([]*history.Stream, len(minions))
		for i, id := range minions {
			var both sync.WaitGroup
			both.Go(func() { w.master.locked(func() { w.master.returnLocked(p, id, true, 0) }) })
			streams[i] = w.subscribe(limited, history.Subscription{Job: job.ID})
			both.Wait()
		}
		w.pass(0)
		for _, stream := range streams {
			all := w.drain(stream)
			var snapshot jobs.Job
			must(t, json.Unmarshal(all[0].Data, &snapshot))
			w.equal(typesOf(all), "job.snapshot "+strings.Repeat("minion.ended ", len(minions)-snapshot.Counts.Succeeded)+"job.ended")
		}
	})
}

func TestSubscriptionsSelectButNeverHideAGap(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, sleepOnOne)
		w.minionFires("web1", "custom/deploy", "done")
		w.Listener("").FrameSkipped("a bad frame")
		w.returns(job, "web1", true, 0)
		for want, subscription := range map[string]history.Subscription{
			"salt gap":                  {Tags: []string{"custom/*"}},
			"job.started gap job.ended": {Types: []string{"job.*"}},
			"salt gap salt":             {Job: job.ID, Tags: []string{"*"}},
		} {
			subscription.After = w.origin
			w.equal(typesOf(w.drain(w.subscribe(ops, subscription))), want)
		}
	})
}

func TestAFloodIsDroppedWithAGapAndItsReturnsAreCollected(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, sleepOnOne)
		p := w.publication(job)
		w.stop()
		// A service that has yet to run reads nothing, like one that is far behind.
		w.startAfter(func() {
			w.Listener("").Connected()
			w.Listener("").Event(salt.Event{Tag: "custom/large", Size: 200 << 20})
			w.stage(func(m *master) { m.listener = w.Listener(""); m.returnLocked(p, "web1", true, 0) })
		})
		w.holds(w.streamed(ops, events.TypeGap), events.GapOverload)
		w.lacks(w.streamed(ops, events.TypeSalt), "/ret/")
		w.want(job, "succeeded web1=succeeded")
	})
}

func TestTheBodyOfALargeJobIsBoundedAndPagesHaveTheRest(t *testing.T) {
	scenario(t, func(w *world) {
		minions := fleet(1000)
		w.stage(func(m *master) { m.keys.Accepted = minions })
		job := w.submit(ops, sleepOnAll)
		p, large := w.publication(job), strings.Repeat("7", 250<<10)
		w.stage(func(m *master) {
			for i, id := range minions {
				switch {
				case i < 20:
					m.returnLocked(p, id, large, 0)
				case i == 999:
					m.returnLocked(p, id, "", 1)
				default:
					m.returnLocked(p, id, true, 0)
				}
			}
		})
		got := w.get(ops, job)
		w.equal(
			[]any{got.Counts.Total, len(got.Minions), got.MinionsTruncated, got.Minions[0].ID, got.Minions[20].ResultOmitted},
			"[1000 200 true web0999 true]",
		)
		if size := len(value.JSON(got)); size > 4<<20+100<<10 {
			t.Errorf("the body has %d bytes", size)
		}
		var paged []string
		for filter := (history.MinionFilter{Limit: 300}); ; {
			page, err := w.Minions(w.ctx, ops, job.ID, filter)
			must(t, err)
			for _, m := range page.Items {
				paged = append(paged, m.ID)
				if len(m.Result) != m.ResultBytes {
					t.Errorf("%s lacks its result", m.ID)
				}
			}
			if page.Next == nil {
				break
			}
			filter.Cursor = *page.Next
		}
		w.equal(paged, minions)
	})
}

func TestListsPageOverHiddenJobs(t *testing.T) {
	scenario(t, func(w *world) {
		for i := range 7 {
			w.foreign([]string{"web1", "db1"}[i%2], fmt.Sprint("test.n", i))
		}
		var pages []string
		for filter := (history.Filter{Limit: 2}); ; {
			page, err := w.List(w.ctx, limited, filter)
			must(t, err)
			for _, job := range page.Items {
				pages = append(pages, job.Function)
			}
			if page.Next == nil {
				break
			}
			pages, filter.Cursor = append(pages, "|"), *page.Next
		}
		w.equal(pages, "[test.n6 test.n4 | test.n2 test.n0]")
	})
}
