package jobs

import (
	"fmt"
	"testing"

	"saltgate/internal/rules/diagnose"
)

var everyStatus = []diagnose.Status{
	diagnose.Pending, diagnose.Running, diagnose.Succeeded, diagnose.Failed, diagnose.Canceled, diagnose.Unknown, diagnose.Skipped,
}

func TestACauseSamplesItsFirstMinionsAndQuotesTheVeryFirst(t *testing.T) {
	var minions []MinionSummary
	for n := 'l'; n >= 'a'; n-- {
		hung := &diagnose.Finding{Code: diagnose.Hung, Message: string(n) + " hangs."}
		minions = append(minions, MinionSummary{ID: string(n), Status: diagnose.Failed, Error: hung})
	}
	job := Job{Client: ClientLocal}
	job.Summarize(minions)
	if c := job.Causes[0]; fmt.Sprint(
		c.Count,
		c.Minions,
		c.Message,
	) != "12 [a b c d e f g h i j]a hangs. (On a; the details differ on others.)" {
		t.Errorf("got %+v", c)
	}
}

// A list by status would otherwise leave out a job that a reader with narrow rights should get.
func TestAKindMayShowTheStatusOfAnyOfItsMinions(t *testing.T) {
	ended := everyStatus[2:]
	for _, problem := range []*diagnose.Finding{nil, {Code: diagnose.SubmitUnconfirmed}, {Code: diagnose.ErrorBudgetSpent}} {
		for all := range 1 << len(ended) {
			for seen := range 1 << len(ended) {
				sum := func(chosen int) Record {
					var minions []MinionSummary
					for i, status := range ended {
						if chosen&(1<<i) != 0 {
							minions = append(minions, MinionSummary{ID: string(status), Status: status})
						}
					}
					rec := Record{Job: Job{Client: ClientLocal, Ended: true, Outcome: Outcome{Error: problem}}}
					rec.Job.Summarize(minions)
					return rec
				}
				whole, part := sum(all), sum(all&seen)
				if kind := whole.Kind(); !kind.MayShow(string(part.Job.Status)) {
					t.Fatalf("%+v hides the status %s of %+v", kind, part.Job.Status, part.Job.Counts)
				}
			}
		}
	}
}
