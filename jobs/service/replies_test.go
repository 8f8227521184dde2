package service_test

import (
	"context"
	"encoding/json"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"saltgate/jobs"
	"saltgate/jobs/service"
)

// watchedStore counts reads and writes, and lets a test act at the moments when a kept reply could go stale.
type watchedStore struct {
	jobs.Store
	reads, commits                       atomic.Int64
	afterRead, beforeCommit, afterCommit atomic.Pointer[func()] // each runs once
}

func (s *watchedStore) Read(ctx context.Context, read func(jobs.Reader) error) error {
	s.reads.Add(1)
	defer runOnce(&s.afterRead)
	return s.Store.Read(ctx, read)
}

func (s *watchedStore) Commit(ctx context.Context, b jobs.Batch) error {
	if !b.Empty() {
		s.commits.Add(1)
	}
	runOnce(&s.beforeCommit)
	defer runOnce(&s.afterCommit)
	return s.Store.Commit(ctx, b)
}

func runOnce(hook *atomic.Pointer[func()]) {
	if run := hook.Swap(nil); run != nil {
		(*run)()
	}
}

func (w *world) watchStore() *watchedStore {
	store := &watchedStore{Store: w.disk}
	w.crash(func() { w.store = store })
	return store
}

// reply reads a job, and checks the reply against a read of the store.
func (w *world) reply(as user, id string) *jobs.Job {
	w.t.Helper()
	reply, err := w.Reply(w.ctx, as, id)
	must(w.t, err)
	job := w.get(as, &jobs.Job{ID: id})
	var want strings.Builder
	encoder := json.NewEncoder(&want)
	encoder.SetEscapeHTML(false)
	must(w.t, encoder.Encode(job))
	w.equal(string(reply.JSON), want.String())
	w.equal(*reply.Head, jobs.Job{ID: job.ID, Status: job.Status, Phase: job.Phase, Ended: job.Ended})
	return job
}

// isKept reports whether a reply came without a read of the store.
func (w *world) isKept(store *watchedStore, as user, job *jobs.Job) bool {
	w.t.Helper()
	before := store.reads.Load()
	_, err := w.Reply(w.ctx, as, job.ID)
	must(w.t, err)
	return store.reads.Load() == before
}

func TestAReplyIsKeptUntilItsJobChanges(t *testing.T) {
	scenario(t, func(w *world) {
		store := w.watchStore()
		job := w.submit(ops, timesOut)
		read := func(want string) {
			t.Helper()
			w.equal([]bool{w.isKept(store, ops, job), w.isKept(store, admin, job)}, "[false true]")
			w.equal([]string{describe(w.reply(ops, job.ID)), describe(w.reply(ops, *job.JID))}, []string{want, want})
		}
		read("running web1=pending")
		w.pass(300)
		read("failed web1=timeout!")
		w.submit(ops, sleepOnOne)
		w.equal(w.isKept(store, ops, job), true)
		w.returns(job, "web1", "<late>", 0)
		read("succeeded web1=succeeded+late_return")
	})
}

func TestAKeptReplyReachesOnlyThoseWhoSeeTheWholeJob(t *testing.T) {
	scenario(t, func(w *world) {
		both := w.submit(ops, `{"target": ["db1", "web1"], "function": "test.echo"}`)
		hidden := w.submit(ops, `{"target": "web1", "function": "cmd.run"}`)
		sensitive := w.submit(ops, `{"target": "web1", "function": "cmd.run", "sensitive": true}`)
		w.returns(sensitive, "web1", "private-result", 0)
		withExtra := w.submit(limited, sleepOnOne)
		w.returns(withExtra, "db1", true, 0)
		for range 2 {
			for _, job := range []*jobs.Job{both, withExtra} {
				w.lacks(w.reply(limited, job.ID), "db1")
				w.holds(w.reply(admin, job.ID), "db1")
			}
			w.holds(w.reply(ops, sensitive.ID), "private-result")
			w.lacks(w.reply(admin, sensitive.ID), "private-result")

			w.reply(admin, hidden.ID)
			demoted := user{admin.name, "test.*", "*"}
			_, err := w.Reply(w.ctx, demoted, hidden.ID)
			w.fails(err, jobs.ErrNotFound)
		}
	})
}

func TestAReadThatRacesACommitKeepsNothingStale(t *testing.T) {
	scenario(t, func(w *world) {
		store := w.watchStore()
		job := w.submit(ops, `{"target": "web*", "function": "test.ping"}`)
		store.afterRead.Store(new(func() { w.returns(job, "web1", true, 0) }))
		w.isKept(store, ops, job)
		w.equal(w.reply(ops, job.ID).Counts.Succeeded, 1)

		// Within a commit: before the change is on disk, and after.
		store.beforeCommit.Store(new(func() { w.reply(ops, job.ID) }))
		store.afterCommit.Store(new(func() { w.reply(ops, job.ID) }))
		w.returns(job, "web2", true, 0)
		w.equal([]any{store.afterCommit.Load() == nil, w.reply(ops, job.ID).Ended}, "[true true]")
	})
}

func TestAPrunedJobHasNoReply(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, sleepOnOne)
		w.returns(job, "web1", true, 0)
		for range 4 {
			w.pass(70)
			_, stored := w.Get(w.ctx, ops, job.ID)
			_, err := w.Reply(w.ctx, ops, job.ID)
			w.equal(err, stored)
		}
		_, err := w.Reply(w.ctx, ops, job.ID)
		w.fails(err, jobs.ErrNotFound)
	}, func(o *service.Options) { o.Settings.Retention = 2 * time.Minute })
}
