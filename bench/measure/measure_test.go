//go:build linux

package measure

import (
	"os"
	"slices"
	"syscall"
	"testing"
	"time"
)

func TestQuantileIsTheNearestRank(t *testing.T) {
	var samples []int
	for n := 200; n > 0; n-- {
		samples = append(samples, n)
	}
	for q, want := range map[float64]int{0: 1, 0.5: 100, 0.99: 198, 1: 200} {
		if got := Quantile(samples, q); got != want {
			t.Errorf("Quantile(%v) = %d, want %d", q, got, want)
		}
	}
}

func TestInTurnsRotatesAndKeepsPeersApart(t *testing.T) {
	clock := 0
	tick := func() int { clock++; return clock }
	// The first peer has the turns 1, 4 and 5, and the second 2, 3 and 6.
	if got := InTurns(3, tick, tick); !slices.Equal(got, []int{4, 3}) {
		t.Errorf("got the medians %v, want [4 3]", got)
	}
}

func TestProcessAgreesWithRusage(t *testing.T) {
	usage := func() time.Duration {
		var u syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &u); err != nil {
			t.Fatal(err)
		}
		return time.Duration(u.Utime.Nano() + u.Stime.Nano())
	}
	const slack = 20 * time.Millisecond // of the kernel's accounting
	for usage() < 3*slack {
		continue
	}
	self := Process(os.Getpid())
	if before, got, after := usage(), self.CPU(t), usage(); got < before-slack || got > after+slack {
		t.Errorf("CPU() = %v, want between %v and %v", got, before, after)
	}
	if memory := self.Memory(t); memory < 1<<20 || memory > 1<<30 {
		t.Errorf("Memory() = %d, which is no number of bytes for this test", memory)
	}
}
