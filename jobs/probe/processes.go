package probe

import (
	"cmp"
	_ "embed"
	"slices"
	"strconv"
	"strings"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/rules/redact"
)

// processScript reads a stock minion's process table. Salt's own ps functions cannot
// list a process's children, and a job is idle only if they are too.
//
//go:embed processes.sh
var processScript string

const (
	// MaxProcesses bounds those of one job that are kept as evidence.
	MaxProcesses = 50
	// ticksPerSecond is Linux's USER_HZ.
	ticksPerSecond = 100
)

// JobProcesses asks for the tree of a job's own process.
func JobProcesses(pid int) Question { return Question{Function: RunProgram, PID: pid, Priority: Low} }

// Processes asks for the trees of any processes.
func Processes(pids []int) Question {
	return Question{Function: RunProgram, Kwargs: processTableArguments("any", pids)}
}

// processTableArguments takes the kind "any", or "salt" for pids that may be other minions'.
func processTableArguments(kind string, pids []int) value.Map {
	return scriptArguments(processScript, []string{"saltgate-probe", kind}, pids)
}

func scriptArguments(script string, words []string, pids []int) value.Map {
	argv := append([]string{"/bin/sh", "-c", script}, words...)
	for _, pid := range slices.Compact(slices.Sorted(slices.Values(pids))) {
		argv = append(argv, strconv.Itoa(pid))
	}
	return value.MapOf("cmd", argv, "python_shell", false, "output_loglevel", "quiet", "ignore_retcode", true, "timeout", 20)
}

// ProcessRow is one process of a [ProcessTable]. Its command is not masked.
type ProcessRow struct {
	diagnose.Process
	group int
}

// ProcessTable is a minion's answer to [JobProcesses] or [Processes]. It may also hold the
// processes of other jobs.
type ProcessTable []ProcessRow

var processStates = map[string]string{
	"R": "running", "S": "sleeping", "D": "disk-sleep", "Z": "zombie", "T": "stopped", "t": "stopped", "I": "idle",
}

// ReadProcessTable parses what processScript printed. ok is false unless it ran to its end.
func ReadProcessTable(a *Answer) (table ProcessTable, ok bool) {
	text, ok := strings.CutSuffix("\n"+strings.TrimSpace(a.Text()), "\nend")
	if !ok {
		return nil, false
	}
	for line := range strings.Lines(text) {
		fields := strings.SplitN(strings.TrimSpace(line)+" ", " ", 9)
		if len(fields) < 9 {
			continue
		}
		number := func(i int) int64 {
			n, _ := strconv.ParseInt(fields[i], 10, 64)
			return n
		}
		table = append(table, ProcessRow{group: int(number(2)), Process: diagnose.Process{
			PID: int(number(0)), Parent: int(number(1)), Status: cmp.Or(processStates[fields[3]], fields[3]),
			CPU: float64(number(4)) / ticksPerSecond, Born: fields[5], Bytes: number(6),
			WaitsIn: strings.TrimPrefix(fields[7], "0"), Command: strings.TrimSpace(fields[8]),
		}})
	}
	slices.SortFunc(table, func(a, b ProcessRow) int { return cmp.Compare(a.PID, b.PID) })
	return table, true
}

// IncludesSampler reports whether the script that read a tree is part of it. The tree is then that
// of the minion itself, which runs its jobs as threads.
func IncludesSampler(tree []diagnose.Process) bool {
	firstLine, _, _ := strings.Cut(processScript, "\n")
	return slices.ContainsFunc(tree, func(p diagnose.Process) bool { return strings.HasPrefix(p.Command, "/bin/sh -c "+firstLine) })
}

// Tree returns the given processes, then their descendants and group members, masked.
func (table ProcessTable) Tree(masker *redact.Masker, roots ...int) []diagnose.Process {
	var tree []diagnose.Process
	taken := map[int]bool{}
	take := func(belongs func(ProcessRow) bool) (grew bool) {
		for _, row := range table {
			if row.PID > 1 && !taken[row.PID] && belongs(row) && len(tree) < MaxProcesses {
				taken[row.PID] = true
				row.Command = masker.Text(row.Command)
				tree = append(tree, row.Process)
				grew = true
			}
		}
		return grew
	}
	grew := take(func(row ProcessRow) bool { return slices.Contains(roots, row.PID) })
	for grew {
		grew = take(func(row ProcessRow) bool { return taken[row.Parent] || taken[row.group] })
	}
	return tree
}
