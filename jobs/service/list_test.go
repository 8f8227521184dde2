package service_test

import (
	"fmt"
	"testing"

	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
	"saltgate/jobs/history"
)

func TestAPageOfLargeJobsIsCutShortOnlyWhereRightsAreCheckedByMinion(t *testing.T) {
	scenario(t, func(w *world) {
		var batch jobs.Batch
		for n := range 5 {
			// The count is what bounds the work, so the job needs only a few of its minions.
			job := jobs.Job{
				ID:       fmt.Sprint(n),
				Client:   jobs.ClientLocal,
				Function: "test.ping",
				Status:   diagnose.Running,
				Counts:   jobs.Counts{Total: 60_000},
			}
			batch.Changes = append(
				batch.Changes,
				jobs.Change{Record: jobs.Record{Job: job}, Minions: []jobs.MinionRecord{{Minion: jobs.Minion{ID: "web1", Status: diagnose.Pending}}}},
			)
		}
		must(w.t, w.disk.Commit(w.ctx, batch))
		for as, want := range map[user]string{admin: "43210|", limited: "43|21|0|"} {
			got := ""
			for cursor := new(""); cursor != nil; got += "|" {
				page, err := w.List(w.ctx, as, history.Filter{Cursor: *cursor})
				must(w.t, err)
				for _, job := range page.Items {
					got += job.ID
				}
				cursor = page.Next
			}
			w.equal(got, want)
		}
	})
}
