package store_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"saltgate/internal/rules/diagnose"
	"saltgate/internal/store"
	"saltgate/jobs"
)

// writeFormat3 stores jobs as the versions before the tables listing and results did.
func writeFormat3(t *testing.T, path string, changes []jobs.Change) {
	db := plainSQL(t, path)
	must(t, store.Migrate(t.Context(), db, store.Migrations()[:3]))
	insert := func(statement string, args ...any) {
		_, err := db.ExecContext(t.Context(), statement, args...)
		must(t, err)
	}
	text := func(v any) string {
		encoded, err := json.Marshal(v)
		must(t, err)
		return string(encoded)
	}
	for i, c := range changes {
		job, position := c.Record.Job, i+1
		insert(`INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, ?, NULL, ?, NULL, ?)`, position, job.ID, job.JID, c.Record.Owner,
			job.User, job.Origin, job.Client, job.Function, string(job.Status), job.CreatedAt.UnixMicro(), c.Record.Unsettled, text(c.Record))
		for _, cause := range job.Causes {
			insert(`INSERT INTO marks VALUES (?, ?)`, position, "cause="+string(cause.Code))
		}
		for name := range job.Labels {
			insert(`INSERT INTO marks VALUES (?, ?)`, position, "label="+name)
		}
		for _, p := range c.Parts {
			var cause any
			if p.Minion.Error != nil {
				cause = string(p.Minion.Error.Code)
			}
			insert(`INSERT INTO parts VALUES (?, ?, ?, ?, ?, ?)`, position, p.Minion.ID, string(p.Minion.Status), jobs.Rank(p.Minion.Status), cause, text(p))
			if p.Result != nil || p.Output != nil {
				insert(`INSERT INTO payloads VALUES (?, ?, ?, ?)`, position, p.Minion.ID, p.Result, p.Output)
			}
		}
	}
	must(t, db.Close())
}

func TestAnOldHistoryReadsAsANewOneDoes(t *testing.T) {
	failed, paused, refused := endedJob("failed", 2, "both", "lost", "none", "output", "result"), openJob("paused", 3), endedJob("refused", 4)
	failed.Record.Job.Status, failed.Record.Job.Labels, failed.Record.Job.Counts.Unknown = diagnose.Failed, map[string]string{"team": "web"}, 1
	failed.Record.Job.Causes = []jobs.Cause{{Code: diagnose.Timeout}, {Code: diagnose.MinionLost}}
	parts := failed.Parts
	parts[0].Result, parts[0].Output, parts[0].Minion.Status, parts[0].Minion.Error = []byte("1"), []byte("[]"), diagnose.Failed, &diagnose.Finding{Code: diagnose.Timeout}
	parts[1].Minion.Status, parts[1].Minion.Error = diagnose.Unknown, &diagnose.Finding{Code: diagnose.MinionLost}
	parts[3].Output, parts[3].Extra = []byte("[1]"), true
	parts[4].Result, parts[4].Minion.Changed, parts[4].Returned = []byte{0, 255}, true, true
	paused.Record.Job.Phase, paused.Parts = jobs.PhasePaused, []jobs.Part{{Minion: jobs.Minion{ID: "result", Status: diagnose.Pending}}}
	refused.Record.Job.Error = &diagnose.Finding{Code: diagnose.SubmitUnconfirmed}
	changes := []jobs.Change{endedJob("fine", 1, "result"), failed, paused, refused}

	path, fresh := tempPath(t), openAt(t, tempPath(t))
	writeFormat3(t, path, changes)
	commitJobs(t, fresh, changes...)
	everything := func(r jobs.Reader) (all []any, err error) {
		add := func(v any, failure error) { all, err = append(all, v), errors.Join(err, failure) }
		for _, q := range []jobs.Query{{}, {Cause: "timeout"}, {Phase: "paused"}, {Labels: []string{"team"}}, {Minion: "result"}, {Since: hour(2), Until: hour(4)}} {
			add(r.Jobs(q))
		}
		for _, c := range changes {
			kind := fmt.Sprint(c.Record.Kind())
			add(r.Jobs(jobs.Query{Admits: func(k *jobs.Kind) bool { return fmt.Sprint(*k) == kind }}))
			for _, q := range []jobs.PartQuery{{}, {WorstFirst: true}, {Brief: true}} {
				add(r.Parts(c.Record.Job.ID, q))
			}
			for _, p := range c.Parts {
				result, output, failure := r.Payload(c.Record.Job.ID, p.Minion.ID)
				if add(nil, failure); !cmp.Equal([][]byte{result, output}, [][]byte{p.Result, p.Output}) {
					t.Errorf("%s has the result %q and the output %q", p.Minion.ID, result, output)
				}
			}
		}
		return all, err
	}
	if diff := cmp.Diff(readJobs(t, fresh, everything), readJobs(t, openAt(t, path), everything)); diff != "" {
		t.Error(diff)
	}
}
