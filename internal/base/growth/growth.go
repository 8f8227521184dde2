// Package growth serves tests of how a cost grows with the size of an input. They count bytes or
// steps and never time, so a busy machine does not change the outcome.
package growth

import (
	"runtime"
	"testing"
)

// Allocated returns the bytes that work allocates. No other test may run beside it.
func Allocated(work func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

// Linear fails the test if ten times the size costs more than thirty times as much. That leaves
// room for slices and maps, which grow in jumps, and none for a square, which gives a hundred.
func Linear(t testing.TB, name string, size int, cost func(size int) int) {
	t.Helper()
	const factor, allowed = 10, 30
	small, large := cost(size), cost(factor*size)
	if large > allowed*max(small, size) {
		t.Errorf("%s: a size of %d costs %d, and one of %d costs %d", name, size, small, factor*size, large)
	}
}
