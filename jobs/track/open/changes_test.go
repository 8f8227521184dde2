package open

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"

	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

var everyStatus = []diagnose.Status{
	diagnose.Pending, diagnose.Running, diagnose.Succeeded, diagnose.Failed, diagnose.Canceled, diagnose.Unknown, diagnose.Skipped,
}

func randomFinding(random *rand.Rand) *diagnose.Finding {
	code := []diagnose.Code{diagnose.Timeout, diagnose.SubmitUnconfirmed}[random.IntN(2)]
	certainty := []diagnose.Certainty{diagnose.Inferred, diagnose.Confirmed}[min(random.IntN(20), 1)]
	return diagnose.NewFinding(code, certainty, diagnose.Yes, fmt.Sprint("Message ", min(random.IntN(20), 1)))
}

func TestARunningTallyEqualsOneMadeAfresh(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 20 {
		table := NewTable(Options{})
		job := NewJob(jobs.Record{Staged: true, Job: jobs.Job{Client: jobs.ClientLocal, Sensitive: round%2 == 0}}, nil)
		table.Add(job)
		if round%3 == 0 { // as after a restart
			job.attach(&Minion{Minion: jobs.Minion{ID: "stored", Status: diagnose.Succeeded}})
		}
		for _, n := range random.Perm(80) {
			job.AddMinion(fmt.Sprint("web", n), "", nil)
			for range random.IntN(3) {
				m := job.Minions[random.IntN(len(job.Minions))]
				m.Status, m.Changed, m.Error = everyStatus[random.IntN(len(everyStatus))], random.IntN(2) == 0, nil
				if jobs.Rank(m.Status) < 2 {
					m.Error = randomFinding(random)
				}
				m.MarkDirty()
			}
			if random.IntN(30) == 0 {
				job.Error = randomFinding(random)
			}
			job.recount()
			got, want, summaries := *job.Job, *job.Job, job.summaries()
			random.Shuffle(len(summaries), func(i, j int) { summaries[i], summaries[j] = summaries[j], summaries[i] })
			got.SummarizeTally(job.tally)
			want.Summarize(summaries)
			if got.Counts != want.Counts || !cmp.Equal(got.Causes, want.Causes) {
				t.Fatal(cmp.Diff(want, got))
			}
			if random.IntN(4) > 0 { // or else the commit failed
				(&Committer{Table: table}).saved(job)
			}
		}
	}
}
