package process

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// All lists the ids of this machine's processes. It needs Linux's /proc.
func All() []int {
	entries, _ := os.ReadDir("/proc")
	var pids []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// Descendants lists a process's live children, then theirs, and so on.
func Descendants(root int) []int {
	children := map[int][]int{}
	for _, pid := range All() {
		if state, parent := status(pid); isLive(state) {
			children[parent] = append(children[parent], pid)
		}
	}
	pids := children[root]
	for i := 0; i < len(pids); i++ {
		pids = append(pids, children[pids[i]]...)
	}
	return pids
}

// Alive counts a zombie as dead: in a container, nobody may ever collect it.
func Alive(pid int) bool {
	state, _ := status(pid)
	return isLive(state)
}

// CommandLine returns a process's arguments with spaces between them, or "" if it is gone.
func CommandLine(pid int) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return strings.ReplaceAll(string(text), "\x00", " ")
}

func isLive(state string) bool { return state != "" && state != "Z" }

func stopped(pid int) bool {
	state, _ := status(pid)
	return strings.EqualFold(state, "T") // "t" under a debugger
}

// status returns a process's state and its parent, or zero values if it is gone.
func status(pid int) (state string, parent int) {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	// The name, in brackets, may hold anything. The state and the parent follow it.
	stat := string(content)
	_, _ = fmt.Sscan(stat[strings.LastIndexByte(stat, ')')+1:], &state, &parent)
	return state, parent
}
