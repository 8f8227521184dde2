package service_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
	"saltgate/jobs/history"
)

// pastJob has ended on one minion. It has failed if it has a cause.
func pastJob(n int, at time.Time, owner user, function, minion string, cause diagnose.Code) jobs.Change {
	job := jobs.Job{
		ID: fmt.Sprintf("j_%06d", n), Client: jobs.ClientLocal, Function: function, TargetType: "glob", CreatedAt: at,
		Status: diagnose.Succeeded, Ended: true, EndedAt: &at, Counts: jobs.Counts{Total: 1},
	}
	part := jobs.MinionRecord{Minion: jobs.Minion{ID: minion, Status: job.Status}}
	if cause != "" {
		job.Status, job.Causes = diagnose.Failed, []jobs.Cause{{Code: cause, Count: 1, Minions: []string{minion}}}
		part.Minion.Status, part.Minion.Error = job.Status, &diagnose.Finding{Code: cause}
	}
	return jobs.Change{Record: jobs.Record{Job: job, Owner: owner.ID()}, Minions: []jobs.MinionRecord{part}}
}

func TestStatsCountWhatAListShows(t *testing.T) {
	scenario(t, func(w *world) {
		random, start := rand.New(rand.NewPCG(1, 2)), time.Now().Add(-10*time.Hour)
		var batch jobs.Batch
		for n := range 200 {
			batch.Changes = append(batch.Changes, pastJob(
				n,
				start.Add(time.Duration(n)*3*time.Minute),
				[]user{ops, limited}[random.IntN(2)],
				[]string{"test.ping", "cmd.run"}[random.IntN(2)],
				[]string{"web1", "db1"}[random.IntN(2)],
				[]diagnose.Code{"", "", diagnose.Hung}[random.IntN(3)],
			))
		}
		must(t, w.disk.Commit(w.ctx, batch))
		since, until := start.Add(time.Hour), start.Add(9*time.Hour)
		for _, as := range []user{admin, ops, limited, {"tester", "test.*", "*"}, {"nobody", "", ""}} {
			want, failures := make([]history.Bucket, 4), 0
			for i := range want {
				want[i].Start = since.Add(time.Duration(i) * 2 * time.Hour).UTC()
			}
			for _, job := range w.list(as, history.Filter{Since: since, Until: until, Limit: 200}) {
				if bucket := &want[job.CreatedAt.Sub(since)/(2*time.Hour)]; job.Status == diagnose.Failed {
					bucket.Failed, failures = bucket.Failed+1, failures+1
				} else {
					bucket.Succeeded++
				}
			}
			stats, err := w.Stats(w.ctx, as, since, until, 4)
			must(t, err)
			w.equal(stats.Buckets, want)
			w.equal(len(stats.Causes) > 0, as.name != "nobody")
			if failures > 0 {
				w.equal(stats.Causes[0].Jobs, failures)
			}
		}
	})
}

func TestStatsReadOnlyTheJobsThatNeedALook(t *testing.T) {
	scenario(t, func(w *world) {
		now := time.Now()
		must(t, w.disk.Commit(w.ctx, jobs.Batch{Changes: []jobs.Change{
			pastJob(
				1,
				now,
				ops,
				"test.ping",
				"web1",
				"",
			),
			pastJob(2, now, ops, "test.ping", "web1", diagnose.Hung),
			pastJob(3, now, ops, "test.ping", "web1", ""),
		}}))
		other, store := w.follower()
		for as, want := range map[user]int{admin: 1, ops: 1, limited: 3} {
			store.records.Store(0)
			// A period of any length has buckets.
			stats, err := other.Stats(w.ctx, as, time.Unix(-1e10, 0), now.Add(time.Nanosecond+time.Microsecond), 1)
			must(t, err)
			w.equal([]any{stats.Buckets[0].Succeeded, stats.Buckets[0].Failed, store.records.Load()}, []int{2, 1, want})
		}
	})
}
