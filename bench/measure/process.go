//go:build linux

// Package measure reads what a process has used, and sums samples up.
package measure

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// Process is a running process, by its id. Its methods end the benchmark if it is gone.
type Process int

// CPU returns the user and system time of the process and its living descendants.
func (p Process) CPU(t testing.TB) time.Duration {
	t.Helper()
	used, err := p.cpu()
	if err != nil {
		t.Fatalf("read the CPU time of process %d: %v", p, err)
	}
	return used
}

func (p Process) cpu() (time.Duration, error) {
	// This is the id that clock_getcpuclockid gives. /proc would count in steps of 10 ms.
	var clock unix.Timespec
	if err := unix.ClockGettime(^int32(p)<<3|2, &clock); err != nil {
		return 0, err
	}
	used := time.Duration(clock.Nano())
	for _, child := range p.children() {
		more, _ := child.cpu() // it may just have ended
		used += more
	}
	return used, nil
}

func (p Process) children() (children []Process) {
	files, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, file := range files {
		text, _ := os.ReadFile(file)
		// The name, in brackets, may hold anything. The state and the parent follow it.
		fields := strings.Fields(string(text[strings.LastIndexByte(string(text), ')')+1:]))
		if len(fields) > 1 && fields[1] == strconv.Itoa(int(p)) {
			id, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			children = append(children, Process(id))
		}
	}
	return children
}

// Memory returns the resident bytes of the process alone.
func (p Process) Memory(t testing.TB) int64 {
	t.Helper()
	return p.status(t, "VmRSS")
}

// PeakMemory returns the most that [Process.Memory] has been since the start, or since [Process.ResetPeak].
func (p Process) PeakMemory(t testing.TB) int64 {
	t.Helper()
	return p.status(t, "VmHWM")
}

// ResetPeak lowers the peak to the present memory.
func (p Process) ResetPeak(t testing.TB) {
	t.Helper()
	if err := os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", p), []byte("5"), 0); err != nil {
		t.Fatal(err)
	}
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
