package bench

import (
	"errors"
	"flag"
	"fmt"
	"testing"

	"saltgate/bench/table"
	"saltgate/e2e/harness"
)

var (
	base   = flag.String("base", "", "a commit to compare the working tree with")
	rounds = flag.Int("rounds", 2, "with -base, how many times each build gets each load")
)

func comparing() bool { return *base != "" }

func checkFlags() error {
	switch {
	case !comparing():
		return nil
	case *profile != "":
		return errors.New("a profile slows the gateway down, so PROFILE cannot go with BASE")
	case *rounds < 1:
		return errors.New("ROUNDS must be at least 1")
	}
	_, err := harness.FindCommit(*base)
	return err
}

// A turn is one run of a load, on one build.
type turn struct {
	build harness.Build
	rows  []table.Row
}

// currentTurn is set while a load runs. Loads never run side by side.
var currentTurn *turn

// measuredBuild is the binary that the running load is to start.
func measuredBuild(b *testing.B) harness.Build {
	if currentTurn == nil {
		b.Fatal("a load must run inside eachBuild")
	}
	return currentTurn.build
}

// report adds rows to the table.
func report(b *testing.B, rows ...table.Row) {
	b.Helper()
	for _, row := range rows {
		harness.Must(b, row.Check())
	}
	currentTurn.rows = append(currentTurn.rows, rows...)
}

// eachBuild runs a load on the working tree. With -base, that commit and the working tree take
// turns, in the order ABBA, so that a machine that is slowing down is no help to either.
func eachBuild(b *testing.B, load func(*testing.B)) {
	present := harness.Current(b)
	if *profile != "" {
		present = harness.Build{Path: harness.Compile(b, "saltgate/cmd/api", "-tags", "profile")}
	}
	if !comparing() {
		currentTurn = &turn{build: present}
		load(b)
		results = append(results, result{load: b, rows: currentTurn.rows})
		return
	}

	builds := []harness.Build{harness.BuildOf(b, *base), present}
	names := []string{"base", "present"}
	runs := make([][][]table.Row, len(builds))
	for round := range *rounds {
		for _, i := range []int{round % 2, 1 - round%2} {
			currentTurn = &turn{build: builds[i]}
			if !b.Run(fmt.Sprintf("%s-%d", names[i], round+1), load) {
				return
			}
			runs[i] = append(runs[i], currentTurn.rows)
		}
	}
	comparisons, err := table.Compare(runs[1], runs[0])
	harness.Must(b, err)
	results = append(results, result{load: b, rows: runs[1][*rounds-1], comparisons: comparisons})
}

// runPart is [eachBuild] for a named part of a benchmark.
func runPart(b *testing.B, name string, load func(*testing.B)) {
	b.Run(name, func(b *testing.B) { eachBuild(b, load) })
}
