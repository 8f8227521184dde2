package table

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func run(rate, milliseconds float64) []Row {
	return []Row{
		{Load: "Reads", Saltgate: PerSecond(rate), Peer: "one peer"},
		{Load: "Reads", Saltgate: PerSecond(rate), Peer: "another"},
		{Load: "Ping", Saltgate: Figure{milliseconds, "ms"}},
	}
}

func TestALowerRateAndALongerTimeAreWorse(t *testing.T) {
	worse, err := Compare([][]Row{run(70, 12), run(90, 12)}, [][]Row{run(100, 9), run(100, 11)})
	if err != nil {
		t.Fatal(err)
	}
	better, err := Compare([][]Row{run(200, 5)}, [][]Row{run(100, 10)})
	if err != nil {
		t.Fatal(err)
	}
	const want = `| Load | Present | v1 | Ratio | Target | Met |
|---|--:|--:|--:|---|---|
| Reads | 80/s (70 to 90) | 100/s (100 to 100) | 0.8× | at least 0.9× | **no** |
| Ping | 12 ms (12 to 12) | 10 ms (9 to 11) | 1.2× | at most 1.1× | **no** |
| Reads | 200/s | 100/s | 2× | at least 0.9× | yes |
| Ping | 5 ms | 10 ms | 0.5× | at most 1.1× | yes |
`
	if diff := cmp.Diff(want, ComparisonMarkdown("v1", append(worse, better...))); diff != "" {
		t.Error(diff)
	}
}

func TestRunsWithOtherRowsAreNotCompared(t *testing.T) {
	for name, base := range map[string][][]Row{"no run": nil, "no rows": {nil}, "fewer rows": {run(1, 1)[1:]}} {
		if _, err := Compare([][]Row{run(1, 1)}, base); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}
