package service_test

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"saltgate/internal/base/leader"
	"saltgate/jobs"
	"saltgate/jobs/history"
)

// countingStore counts the parts and the listed jobs that are read.
type countingStore struct {
	jobs.Store
	parts, records atomic.Int64
}

type countingReader struct {
	jobs.Reader
	store *countingStore
}

func (s *countingStore) Read(ctx context.Context, read func(jobs.Reader) error) error {
	return s.Store.Read(ctx, func(r jobs.Reader) error { return read(countingReader{r, s}) })
}

func (r countingReader) Minions(id string, q jobs.MinionQuery) ([]jobs.MinionRecord, error) {
	parts, err := r.Reader.Minions(id, q)
	r.store.parts.Add(int64(len(parts)))
	return parts, err
}

func (r countingReader) Jobs(q jobs.Query) ([]jobs.Record, error) {
	records, err := r.Reader.Jobs(q)
	r.store.records.Add(int64(len(records)))
	return records, err
}

// following is the link of a gateway that is never the leader.
type following struct{ leader.Link }

func (following) Here() bool { return false }

// follower returns a second gateway on the world's store.
func (w *world) follower() (*history.History, *countingStore) {
	options, store := w.options, &countingStore{Store: w.disk}
	options.Leader = following{}
	return w.withFreshState(options, store).History, store
}

// largeJob runs on db000 to db299 and web000 to web299. Of each, those that end in 7 have failed,
// those that end in 0 are pending, and the rest have succeeded.
func (w *world) largeJob() *jobs.Job {
	var ids []string
	for n := range 300 {
		ids = append(ids, fmt.Sprintf("web%03d", n), fmt.Sprintf("db%03d", n))
	}
	w.stage(func(m *master) { m.keys.Accepted = ids })
	job := w.submit(ops, `{"target": "*", "function": "test.retcode"}`)
	p := w.publication(job)
	w.stage(func(m *master) {
		for i, id := range ids {
			if last := i / 2 % 10; last != 0 {
				m.returnLocked(p, id, id, map[bool]int64{true: 1}[last == 7])
			}
		}
	})
	return job
}

func idsOf(minions []jobs.Minion) (ids []string) {
	for _, m := range minions {
		ids = append(ids, m.ID+"="+string(m.Result))
	}
	return ids
}

func TestAPartialViewIsTheWholeOneLessTheHiddenMinions(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.largeJob()
		pages := func(as user, f history.MinionFilter) (all []jobs.Minion) {
			for f.Limit = 70; ; {
				page, err := w.Minions(w.ctx, as, job.ID, f)
				must(t, err)
				all = append(all, page.Items...)
				if page.Next == nil {
					return all
				}
				f.Cursor = *page.Next
			}
		}
		hidden := func(m jobs.Minion) bool { return !limited.SeesMinion(m.ID) }
		cause := string(w.get(ops, job).Causes[0].Code)
		for f, count := range map[history.MinionFilter]int{{}: 300, {Status: "succeeded"}: 240, {Status: "pending"}: 30, {Cause: cause}: 30,
			{Status: "pending", Cause: cause}: 0} {
			got := pages(limited, f)
			w.equal(len(got), count)
			w.equal(idsOf(got), idsOf(slices.DeleteFunc(pages(ops, f), hidden)))
		}

		worstFirst := pages(limited, history.MinionFilter{})
		slices.SortStableFunc(worstFirst, func(a, b jobs.Minion) int { return jobs.Rank(a.Status) - jobs.Rank(b.Status) })
		view := w.get(limited, job)
		w.equal(idsOf(view.Minions), idsOf(worstFirst[:200]))
		w.equal([]any{view.MinionsTruncated, view.Counts.Total, view.Counts.Failed}, "[true 300 30]")
		_, err := w.Minion(w.ctx, limited, job.ID, "db007")
		w.fails(err, jobs.ErrMinionNotFound)
	})
}

func TestALargeJobsMinionsAreReadOnceForEachRevision(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.largeJob()
		other, store := w.follower()
		summary := func(as user) []any {
			store.parts.Store(0)
			seen, err := other.Summary(w.ctx, as, job.ID)
			must(t, err)
			return []any{seen.Counts.Total, seen.Counts.Pending, store.parts.Load()}
		}
		w.equal(summary(limited), "[300 30 600]")
		w.equal(summary(limited), "[300 30 0]")
		w.equal(summary(user{limited.name, "test.*", "web00*"}), "[10 1 0]")
		w.returns(job, "web000", true, 0)
		w.equal(summary(limited), "[300 29 600]")
	})
}

func TestAFollowerKeepsAReplyUntilTheLeaderChangesTheJob(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, `{"target": ["db1", "web1"], "function": "test.echo"}`)
		other, store := w.follower()
		partsRead := func(as user, id string) int64 {
			t.Helper()
			store.parts.Store(0)
			got, err := other.Reply(w.ctx, as, id)
			must(t, err)
			want, err := w.Reply(w.ctx, as, job.ID)
			must(t, err)
			w.equal(string(got.JSON) == string(want.JSON), true)
			return store.parts.Load()
		}
		for _, minion := range []string{"db1", "web1"} {
			w.returns(job, minion, true, 0)
			w.equal([]int64{partsRead(ops, job.ID), partsRead(admin, job.ID), partsRead(ops, *job.JID), partsRead(limited, job.ID)}, "[2 0 0 3]")
		}

		job = w.submit(ops, `{"target": "web1", "function": "cmd.run", "sensitive": true}`)
		w.returns(job, "web1", "private-result", 0)
		w.equal([]int64{partsRead(ops, job.ID), partsRead(admin, job.ID), partsRead(ops, job.ID)}, "[1 1 1]")
	})
}
