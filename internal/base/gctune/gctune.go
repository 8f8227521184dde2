// Package gctune keeps Go's collector from doubling a large heap. By default the heap
// may grow by all that is live, which is cheap for an idle gateway and hundreds of
// megabytes during a job on a large fleet.
package gctune

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// cheapBytes is the growth that is always worth the work that it saves.
	cheapBytes = 64 << 20
	// The growth between two collections, in percent of what is live.
	usualPercent, leastPercent = 100, 40
)

// Limit adjusts the collector after each collection, for the life of the process. It does
// nothing if the operator has set GOGC.
func Limit() {
	if os.Getenv("GOGC") == "" {
		adjust(usualPercent)
	}
}

func adjust(current int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	wanted := percent(live[0].Value.Uint64())
	if wanted != current { // which stops the world for a moment
		debug.SetGCPercent(wanted)
	}
	runtime.AddCleanup(new(*byte), adjust, wanted) // runs once the next collection has found it dead
}

func percent(live uint64) int {
	return int(max(leastPercent, min(usualPercent, 100*cheapBytes/max(live, 1))))
}
