// Package growth serves tests of how a cost grows with the size of an input. They count bytes or
// steps and never time, so a busy machine does not change the outcome.
package growth

import (
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
)

// Allocated returns the bytes that work allocates. No other test may run beside it.
//
// With the race detector it skips the test: a sync.Pool, as in package regexp, then drops items at
// random. `make test-growth` runs such tests without it.
func Allocated(t testing.TB, work func()) int {
	t.Helper()
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("allocations cannot be counted with the race detector")
	}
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
