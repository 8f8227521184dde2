//go:build linux

package measure

import (
	"os"
	"slices"
	"strings"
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

func TestInTurnsMixesTheOrderAndKeepsPeersApart(t *testing.T) {
	var order string
	peer := func(name string, base int) func() int {
		return func() int {
			order += name
			return base + strings.Count(order, name)
		}
	}
	if got := InTurns(41, peer("a", 0), peer("b", 100), peer("c", 200)); !slices.Equal(got, []int{21, 121, 221}) {
		t.Errorf("got the medians %v, want [21 121 221]", got)
	}
	for _, pair := range []string{"ab", "ac", "ba", "bc", "ca", "cb"} {
		if strings.Count(order, pair) < 10 {
			t.Errorf("%s is rare in %s", pair, order)
		}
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
