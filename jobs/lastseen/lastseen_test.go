package lastseen

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

// saveAll commits until nothing is due, and returns the size of each commit.
func saveAll(table *Table, now time.Time, afterEach func()) (sizes []int) {
	for due := table.Due(now, false); due != nil; due = table.Due(now, false) {
		sizes = append(sizes, len(due))
		table.Saved(due)
		afterEach()
	}
	return sizes
}

func TestAFleetIsWrittenInSteps(t *testing.T) {
	table, now := New(), time.Now()
	for n := range 2*saveStep + 1 {
		table.See(fmt.Sprint(n), "", now)
	}
	sizes := saveAll(table, now, func() { table.See("0", "", now) }) // which waits for the next round
	if last := table.Due(now, true); !slices.Equal(sizes, []int{saveStep, saveStep, 1}) || len(last) != 1 || last["0"].At.IsZero() {
		t.Errorf("wrote %v, and at the close %v", sizes, last)
	}
}

func TestTheMinionsSeenLongestAgoAreForgottenPastTheLimit(t *testing.T) {
	table, now := New(), time.Now()
	table.limit = 10
	for n := range table.limit + 2 {
		table.See(fmt.Sprint(n), "", now.Add(time.Duration(n)*time.Millisecond))
	}
	saveAll(table, now, func() {})
	if len(table.known) != table.limit || !table.Of("1").At.IsZero() || table.Of("2").At.IsZero() {
		t.Errorf("it knows %d minions; the second: %v; the third: %v", len(table.known), table.Of("1"), table.Of("2"))
	}
}
