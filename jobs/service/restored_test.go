package service_test

import (
	"path/filepath"
	"testing"
	"time"

	"saltgate/internal/store"
	"saltgate/jobs"
	"saltgate/jobs/access"
	"saltgate/jobs/service"
)

// backUp returns a function that puts the history back as it is now.
func (w *world) backUp() (restore func()) {
	backup := filepath.Join(w.dir, "backup.db")
	must(w.t, store.Backup(w.ctx, filepath.Join(w.dir, store.FileName), backup))
	return func() {
		w.crash(func() {
			db, err := store.Open(w.ctx, backup)
			must(w.t, err)
			w.t.Cleanup(func() { w.stop(); must(w.t, db.Close()) })
			w.disk.db = db
		})
		w.pass(20)
	}
}

func TestARestoredRolloutSendsNothingAgain(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, oneByOne)
		w.pass(3)
		restore := w.backUp()
		for range 3 {
			w.finish(0)
			w.pass(3)
		}
		w.want(job, "succeeded db1=succeeded web1=succeeded web2=succeeded")
		restore()
		w.want(job, "unknown db1=succeeded web1=submit_unconfirmed! web2=submit_unconfirmed!")
		w.equal(w.reached(), "[db1 web1 web2]")
	})
}

func TestARolloutThatAClusterMarksAsRestoredSendsNothingMore(t *testing.T) {
	scenario(t, func(w *world) {
		job, plain := w.submit(ops, oneByOne), w.submit(ops, `{"target": "web2", "function": "cmd.run"}`)
		w.pass(3)
		w.crash(func() {
			w.disk.full.Store(false)
			must(w.t, w.MarkRestored(w.ctx))
		})
		w.finish(0)
		w.returns(plain, "web2", "", 0)
		w.pass(20)
		w.want(job, "unknown db1=succeeded web1=submit_unconfirmed! web2=submit_unconfirmed!")
		w.want(plain, "succeeded web2=succeeded")
		w.equal(w.reached(), "[db1]")
	})
}

func TestARestoredJobCannotBeApprovedAgain(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, sleepOnAll)
		restore := w.backUp()
		_, err := w.Decide(w.ctx, admin, job.ID, true, "")
		must(w.t, err)
		w.pass(3)
		restore()
		_, err = w.Decide(w.ctx, admin, job.ID, true, "")
		w.fails(err, jobs.ErrNotAwaitingApproval)
		w.want(job, "unknown db1=submit_unconfirmed! web1=submit_unconfirmed! web2=submit_unconfirmed!")
		w.equal(w.reached(), "[db1 web1 web2]")
	}, func(o *service.Options) {
		o.Approvals = access.Policy{Expires: time.Hour, Rules: []access.Rule{{Functions: []string{"test.sleep"}}}}
	})
}
