package table

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// tolerance is how much worse than its base a build may be.
const tolerance = 0.1

// Comparison holds one of Saltgate's own figures, as each run of two builds gave it.
type Comparison struct {
	Load, Unit    string
	Present, Base []float64
}

// Compare pairs the rows that runs of one load gave. It goes by their places, as a row's text
// may tell of its run. A row that only repeats a figure for another peer is left out.
func Compare(present, base [][]Row) ([]Comparison, error) {
	if len(present) == 0 || len(base) == 0 || len(present[0]) == 0 {
		return nil, errors.New("each build needs a run with rows")
	}
	model := present[0]
	sameUnit := func(a, b Row) bool { return a.Saltgate.Unit == b.Saltgate.Unit }
	for _, run := range slices.Concat(present, base) {
		if !slices.EqualFunc(run, model, sameUnit) {
			return nil, fmt.Errorf("%s: the runs gave different rows", model[0].Load)
		}
	}
	var comparisons []Comparison
	for i, row := range model {
		if i > 0 && model[i-1].Load == row.Load && sameUnit(model[i-1], row) {
			continue
		}
		comparisons = append(comparisons, Comparison{row.Load, row.Saltgate.Unit, column(present, i), column(base, i)})
	}
	return comparisons, nil
}

func column(runs [][]Row, i int) (values []float64) {
	for _, run := range runs {
		values = append(values, run[i].Saltgate.Value)
	}
	return values
}

// median lies halfway between the middle two of an even number, so it favours neither rates nor times.
func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// cell gives the median, and the range of several runs.
func (c Comparison) cell(values []float64) string {
	text := Figure{median(values), c.Unit}.String()
	if len(values) > 1 {
		text += fmt.Sprintf(" (%s to %s)", Number(slices.Min(values)), Number(slices.Max(values)))
	}
	return text
}

// ComparisonMarkdown writes comparisons as a table. base names the earlier build.
func ComparisonMarkdown(base string, comparisons []Comparison) string {
	var out strings.Builder
	fmt.Fprintf(&out, "| Load | Present | %s | Ratio | Target | Met |\n|---|--:|--:|--:|---|---|\n", base)
	for _, c := range comparisons {
		row := Row{Saltgate: Figure{median(c.Present), c.Unit}, Against: Figure{median(c.Base), c.Unit}, Target: RatioAtMost(1 + tolerance)}
		if row.Saltgate.isRate() {
			row.Target = RatioAtLeast(1 - tolerance)
		}
		target, met := row.verdict()
		writeCells(&out, c.Load, c.cell(c.Present), c.cell(c.Base), Number(row.ratio())+"×", target, met)
	}
	return out.String()
}
