// Package masterproc finds and signals the processes of runners on the master's own
// machine, since Salt has no request that does either. It reads Linux's /proc, and
// finds nothing where there is none.
package masterproc

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"saltgate/internal/base/value"
)

// Process is one process, told apart from any later one with the same pid.
type Process struct {
	PID       int    `wire:"PID"`
	Parent    int    `wire:"Parent"`
	StartTime string `wire:"Born"`
	Command   string `wire:"Command"`
}

// Status is what a search can tell.
type Status int

// The results of a search.
const (
	// Hidden means that the master's processes, or their titles, cannot be seen from here.
	Hidden Status = iota
	// Missing means that no process is known to run the job.
	Missing
	// Shared means that the job is a thread of a process that does other work too.
	Shared
	// Own means that the process runs this job alone, so it can be signalled.
	Own
)

// Read returns a live process. A zombie is not one.
func Read(pid int) (Process, bool) {
	dir := "/proc/" + strconv.Itoa(pid)
	stat, err := os.ReadFile(dir + "/stat")
	// The name in brackets may hold anything, so fields count from its end.
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if err != nil || len(fields) < 20 || fields[0] == "Z" {
		return Process{}, false
	}
	command, _ := os.ReadFile(dir + "/cmdline")
	parent, _ := strconv.Atoi(fields[1])
	return Process{
		PID: pid, Parent: parent, StartTime: fields[19],
		Command: strings.TrimSpace(strings.ReplaceAll(string(command), "\x00", " ")),
	}, true
}

// Alive reports whether the process is still there.
func (p Process) Alive() bool {
	now, ok := Read(p.PID)
	return ok && now.StartTime == p.StartTime
}

// Signal sends a signal, unless the process is gone.
func (p Process) Signal(signal syscall.Signal) error {
	// On Linux the handle names this very process, so the check cannot go stale.
	handle, err := os.FindProcess(p.PID)
	if err != nil {
		return err
	}
	defer handle.Release() //nolint:errcheck // it only closes the handle
	if !p.Alive() {
		return nil
	}
	if err := handle.Signal(signal); !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	return nil
}

// Table is the live processes at one moment.
type Table []Process

// List reads the process table.
func List() Table {
	entries, _ := os.ReadDir("/proc")
	var table Table
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, ok := Read(pid); ok {
				table = append(table, p)
			}
		}
	}
	return table
}

// Find looks for the process of a runner. reported is its pid if the traced engine has
// told it, and otherwise 0.
//
// A runner that the master forks has its jid in its title. Salt 3008 also notes the pid
// of every runner in its cache folder, but for the stock reactor's that is the reactor.
func (table Table) Find(cacheDir, jid string, reported int) (Process, Status) {
	// A pid means nothing unless we share the master's namespace, which its workers' titles show.
	if !slices.ContainsFunc(table, func(p Process) bool { return strings.Contains(p.Command, "MWorker") }) {
		return Process{}, Hidden
	}
	titled := func(p Process) bool {
		return strings.Contains(p.Command, "ProcessFunc(") && strings.Contains(p.Command, "jid="+jid+")")
	}
	for _, p := range table {
		// What a runner forks inherits its title.
		if titled(p) && !slices.ContainsFunc(table, func(parent Process) bool { return parent.PID == p.Parent && titled(parent) }) {
			return p, Own
		}
	}
	pid := reported
	if pid == 0 {
		pid = notedPID(cacheDir, jid)
	}
	for _, p := range table {
		switch {
		case p.PID != pid || !strings.Contains(p.Command, "salt"):
		case reported != 0, strings.Contains(p.Command, "salt-run"):
			return p, Own
		default:
			return p, Shared
		}
	}
	return Process{PID: pid}, Missing
}

func notedPID(cacheDir, jid string) int {
	packed, _ := os.ReadFile(filepath.Join(cacheDir, "proc", filepath.Base(jid)))
	decoded, _ := value.DecodeMsgpack(packed)
	note, _ := decoded.(value.Map)
	pid, _ := note.Int("pid")
	return int(pid)
}

// Tree returns the process and its descendants.
func (table Table) Tree(root Process) []Process {
	tree := []Process{root}
	for i := 0; i < len(tree); i++ {
		for _, p := range table {
			if p.Parent == tree[i].PID && p.PID != root.PID {
				tree = append(tree, p)
			}
		}
	}
	return tree
}
