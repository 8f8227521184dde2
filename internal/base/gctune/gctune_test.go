package gctune

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func TestTheCollectorFollowsTheLiveHeap(t *testing.T) {
	await := func(want uint64) {
		t.Helper()
		setting := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		for deadline := time.Now().Add(time.Minute); ; runtime.GC() {
			metrics.Read(setting)
			if setting[0].Value.Uint64() == want {
				return
			} else if time.Now().After(deadline) {
				t.Fatalf("the collector's percent is %d, want %d", setting[0].Value.Uint64(), want)
			}
		}
	}
	t.Setenv("GOGC", "")
	Limit()
	large := make([]byte, 3*cheapBytes)
	await(leastPercent)
	runtime.KeepAlive(large)
	await(usualPercent)
}
