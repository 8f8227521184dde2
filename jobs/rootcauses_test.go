package jobs

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"

	"saltgate/internal/rules/diagnose"
)

// failingMinions have as many faults as asked for, of which the first are the most common.
func failingMinions(count, faults int) []MinionSummary {
	minions := make([]MinionSummary, count)
	for i := range minions {
		id := fmt.Sprint("web", i)
		found := diagnose.NewFinding(diagnose.NonzeroExit, diagnose.Confirmed, diagnose.Yes, fmt.Sprint("No package p", i%faults))
		minions[i] = MinionSummary{ID: id, Status: diagnose.Failed, Error: found.WithFingerprints(id)}
	}
	return minions
}

func TestTheSummaryIsBoundedWhenEveryMinionFailsDifferently(t *testing.T) {
	job := Job{Client: ClientLocal}
	tally := NewTally(failingMinions(60_000, 60_000), nil)
	allocations := testing.AllocsPerRun(3, func() { job.SummarizeTally(tally) })
	if size := len(Encode(job)); len(job.RootCauses) != MostRootCauses || job.RootCausesOmitted != 60_000-MostRootCauses || size > 10_000 {
		t.Errorf("got %d root causes and %d more, in %d bytes", len(job.RootCauses), job.RootCausesOmitted, size)
	}
	if allocations > 100 {
		t.Errorf("a summary took %v allocations", allocations)
	}
}

func TestTheLargestRootCausesAreListedWhateverTheOrderOfReturns(t *testing.T) {
	minions := failingMinions(310, 100)
	want, got := Job{Client: ClientLocal}, Job{Client: ClientLocal}
	want.Summarize(minions)
	if want.RootCauses[9].Count != 4 || want.RootCauses[10].Count != 3 {
		t.Fatalf("got %+v", want.RootCauses)
	}
	for range 20 {
		rand.Shuffle(len(minions), func(i, j int) { minions[i], minions[j] = minions[j], minions[i] })
		got.Summarize(minions)
		if diff := cmp.Diff(want.RootCauses, got.RootCauses); diff != "" {
			t.Fatal(diff)
		}
	}
}

func TestAHealthyMinionCostsTheTallyNoMemory(t *testing.T) {
	var tally Tally
	if allocations := testing.AllocsPerRun(100, func() { tally.Add(MinionSummary{ID: "web1", Status: diagnose.Succeeded}) }); allocations > 0 {
		t.Errorf("got %v allocations", allocations)
	}
}

func TestSkippedMinionsAreExplainedButNoRootCause(t *testing.T) {
	job := Job{Client: ClientLocal, Outcome: Outcome{Error: &diagnose.Finding{Code: diagnose.ErrorBudgetSpent}}}
	job.Summarize(append(failingMinions(1, 1), MinionSummary{ID: "db1", Status: diagnose.Skipped}))
	if told := job.Explanations(); len(job.RootCauses) != 1 || len(told) != 2 || told[1].Code != diagnose.ErrorBudgetSpent {
		t.Errorf("got %+v and %+v", job.RootCauses, told)
	}
}
