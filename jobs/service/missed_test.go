package service_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/salt"
	"saltgate/jobs"
	"saltgate/jobs/history"
)

func (m *master) FindMissed(ctx context.Context, gap jobs.Gap) ([]salt.CachedJob, error) {
	return gap.Find(ctx, func(_ context.Context, since time.Time, visit func(salt.CachedJob) bool) error {
		for _, p := range slices.Backward(m.published("*")) {
			if p.minions != nil && !p.at.Before(since) && !visit(p.cached()) {
				break
			}
		}
		return nil
	})
}

func (m *master) CachedJob(_ context.Context, jid string) (salt.CachedJob, bool, error) {
	var hides bool
	m.locked(func() { hides = m.hidesJobs })
	for _, p := range m.published("*") {
		if p.jid == jid && !hides {
			return p.cached(), true, nil
		}
	}
	return salt.CachedJob{}, false, nil
}

func (p publication) cached() salt.CachedJob {
	return salt.CachedJob{
		Published: salt.Published{JID: p.jid, Minions: p.minions}, Time: p.at, Metadata: p.Metadata,
		Call: value.MapOf("fun", p.Function, "arg", p.busArguments(), "tgt", p.Target, "user", p.User),
	}
}

// history describes all jobs, oldest first.
func (w *world) history() (all []string) {
	for _, job := range slices.Backward(w.list(admin, history.Filter{Limit: 100})) {
		all = append(all, job.Function+" "+describe(w.get(admin, &job)))
	}
	return all
}

func TestJobsFromOutsideAreCollectedAfterAGap(t *testing.T) {
	for name, gap := range map[string]func(w *world, meanwhile func()){
		"restart":  func(w *world, meanwhile func()) { w.crash(meanwhile) },
		"bus lost": func(w *world, meanwhile func()) { w.disconnect(); meanwhile(); w.connect() },
		"overload": func(w *world, meanwhile func()) {
			var listener salt.Listener
			w.stage(func(m *master) { listener, m.listener = m.listener, nil })
			meanwhile()
			w.stage(func(m *master) { m.listener = listener; listener.FrameSkipped("it is cut short") })
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				w.returns(w.submit(ops, sleepOnOne), "web1", true, 0)
				w.returns(w.foreign("db1", "test.heard"), "db1", true, 0)
				var ended, running *jobs.Job
				var began time.Time
				gap(w, func() {
					w.pass(100)
					began, ended = time.Now(), w.foreign("web*", "cmd.run", "deploy --password hunter2-x9")
					w.pass(7)
					w.returns(ended, "web1", "done", 0)
					w.returns(ended, "web2", "no disk", 1)
					w.returns(w.foreign("db1", "mine.update"), "db1", true, 0)
					w.returns(w.foreign("db1", "pillar.items"), "db1", "private-result", 0)
					running = w.foreign("db1", "test.long")
					w.pass(100)
				})
				w.pass(5)
				// Jobs that are collected together have no fixed order.
				w.equal(slices.Sorted(slices.Values(w.history())),
					"[cmd.run failed web1=succeeded web2=nonzero_exit pillar.items succeeded db1=succeeded "+
						"test.heard succeeded db1=succeeded test.long running db1=running test.sleep succeeded web1=succeeded]")
				job := w.get(admin, ended)
				w.equal([]any{job.User, job.Origin, job.Target, job.CreatedAt.Sub(began), job.EndedAt.Sub(began)}, "[root master web* 0s 7s]")
				w.diskLacks("hunter2")
				w.diskLacks("private-result")

				w.returns(running, "db1", true, 0)
				w.want(running, "succeeded db1=succeeded")
				gap(w, func() {})
				w.pass(5)
				w.equal(len(w.history()), 5)
			})
		})
	}
}

func TestAMissedJobWithNoReturnIsUnknown(t *testing.T) {
	scenario(t, func(w *world) {
		w.returns(w.submit(ops, sleepOnOne), "web1", true, 0)
		var job *jobs.Job
		w.crash(func() {
			w.stage(func(m *master) { m.offline, m.unlisted = []string{"web1"}, []string{"web2"} })
			job = w.foreign("web*", "cmd.run")
			w.pass(3600)
		})
		w.pass(200)
		w.want(job, "unknown web1=master_lost! web2=master_lost")
	})
}

func TestAFirstStartCollectsNothing(t *testing.T) {
	scenario(t, func(w *world) {
		w.crash(func() { w.returns(w.foreign("db1", "test.ping"), "db1", true, 0) })
		w.pass(5)
		w.equal(w.history(), "[]")
	})
}

func TestAGapYieldsItsNewestJobsWithinBounds(t *testing.T) {
	end := time.Now()
	for minions, want := range map[int]int{1: 1000, 30_000: 4} {
		found, err := jobs.Gap{Until: end}.Find(t.Context(), func(_ context.Context, _ time.Time, visit func(salt.CachedJob) bool) error {
			job := salt.CachedJob{
				Call:      value.MapOf("fun", "test.ping"),
				Time:      end.Add(time.Second),
				Published: salt.Published{Minions: make([]string, minions)},
			}
			for visit(job) {
				job.Time = job.Time.Add(-time.Second)
			}
			return nil
		})
		must(t, err)
		if len(found) != want || !found[want-1].Time.Equal(end) {
			t.Errorf("of jobs on %d minions it found %d, want %d up to the gap's end", minions, len(found), want)
		}
	}
}
