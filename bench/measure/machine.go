//go:build linux

package measure

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"strings"
)

// Machine describes the hardware, the kernel and the compiler.
func Machine() string {
	memory, _ := kilobytes("/proc/meminfo", "MemTotal")
	release, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	kernel, _, _ := strings.Cut(strings.TrimSpace(string(release)), "-")
	return fmt.Sprintf("%d cores of %s, %.0f GiB, Linux %s, %s",
		runtime.NumCPU(), cmp.Or(field("/proc/cpuinfo", "model name"), runtime.GOARCH), float64(memory)/(1<<20), kernel, runtime.Version())
}

// LoadAverage is that of the last minute. It tells whether the machine is idle.
func LoadAverage() string {
	text, _ := os.ReadFile("/proc/loadavg")
	average, _, _ := strings.Cut(string(text), " ")
	return average
}
