//go:build linux

// Package measure reads what a process has used, and sums samples up.
package measure

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"saltgate/internal/lab/process"
)

// Process is a running process, by its id. Its methods end the benchmark if it is gone.
type Process int

// CPU returns the user and system time of the process and its living descendants.
func (p Process) CPU(t testing.TB) time.Duration {
	t.Helper()
	used, err := cpuTime(int(p))
	if err != nil {
		t.Fatalf("read the CPU time of process %d: %v", p, err)
	}
	for _, descendant := range process.Descendants(int(p)) {
		more, _ := cpuTime(descendant) // it may just have ended
		used += more
	}
	return used
}

func cpuTime(pid int) (time.Duration, error) {
	// This is the id that clock_getcpuclockid gives. /proc would count in steps of 10 ms.
	var clock unix.Timespec
	err := unix.ClockGettime(^int32(pid)<<3|2, &clock)
	return time.Duration(clock.Nano()), err
}

// Memory returns the resident bytes of the process alone.
func (p Process) Memory(t testing.TB) int64 {
	t.Helper()
	return p.status(t, "VmRSS")
}

// PeakMemory returns the most that [Process.Memory] has been since the start.
func (p Process) PeakMemory(t testing.TB) int64 {
	t.Helper()
	return p.status(t, "VmHWM")
}

func (p Process) status(t testing.TB, name string) int64 {
	t.Helper()
	size, err := kilobytes(fmt.Sprintf("/proc/%d/status", p), name)
	if err != nil {
		t.Fatalf("read %s of process %d: %v", name, p, err)
	}
	return size << 10
}

func kilobytes(file, name string) (int64, error) {
	return strconv.ParseInt(strings.TrimSuffix(field(file, name), " kB"), 10, 64)
}

// field reads the first line "name: value" of a file in /proc.
func field(file, name string) string {
	text, _ := os.ReadFile(file)
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
