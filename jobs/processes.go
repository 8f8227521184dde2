package jobs

import (
	"cmp"
	_ "embed"
	"slices"
	"strconv"
	"strings"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
)

// processScript reads a stock minion's process table. Salt's own ps functions cannot
// list a process's children, and a job is idle only if they are too.
//
//go:embed processes.sh
var processScript string

const (
	runProgram = "cmd.run_stdout"
	// ticksPerSecond is Linux's USER_HZ.
	ticksPerSecond = 100
	maxProcesses   = 50
)

func programArguments(argv ...string) value.Map {
	return value.MapOf("cmd", argv, "python_shell", false, "output_loglevel", "quiet", "ignore_retcode", true, "timeout", 20)
}

// jobProcesses asks for the tree of a job's own process.
func jobProcesses(pid int) question {
	return question{function: runProgram, pid: pid, priority: curiosity}
}

// processTableArguments takes the kind "any", or "salt" for pids that may be other minions'.
func processTableArguments(kind string, pids []int) value.Map {
	return programArguments(append([]string{"/bin/sh", "-c", processScript, "saltgate-probe", kind}, pidTexts(pids)...)...)
}

func pidTexts(pids []int) []string {
	var texts []string
	for _, pid := range slices.Compact(slices.Sorted(slices.Values(pids))) {
		texts = append(texts, strconv.Itoa(pid))
	}
	return texts
}

// planSample reads a running job's processes often enough to tell a stall of stall_after.
func (t *tracker) planSample(u *unit, now time.Time, last bool) {
	w, f := &u.watch, &u.facts
	if u.reports.heard() { // the companion watches by itself
		if last {
			t.inspect(u)
		}
		return
	}
	interval := min(max(u.plan.StallAfter/6, time.Second), time.Minute)
	if now.Sub(u.plan.Published) > 2*u.plan.StallAfter {
		interval *= 2
	}
	if f.Activity != nil && f.Activity.Idle >= u.plan.StallAfter { // known to be stalled
		interval = max(interval, probeInterval)
	}
	due := !w.sampling && now.Sub(w.lastSample) >= interval && now.Sub(f.Started) >= interval/2
	if f.PID == 0 || w.unsampled || !f.AbsentSince.IsZero() || !due && !last {
		return
	}
	w.sampling, w.lastSample = true, now
	pid, progress := f.PID, u.Progress
	q := jobProcesses(pid)
	then := func(a *answer) {
		w.sampling = false
		table, ok := readProcessTable(a)
		w.unsampled = a != nil && !ok
		if tree := table.tree(u.run, pid); len(tree) > 0 && tree[0].PID == pid && pid == f.PID && progress == u.Progress && !u.reports.heard() {
			f.Activity = diagnose.Observe(f.Activity, tree, a.heard)
		}
	}
	if last {
		q.priority, then = verdict, t.await(u, then)
	}
	t.question(u, q, then)
}

type processRow struct {
	diagnose.Process
	group int
}

type processTable []processRow

var processStates = map[string]string{"R": "running", "S": "sleeping", "D": "disk-sleep", "Z": "zombie", "T": "stopped", "t": "stopped", "I": "idle"}

// readProcessTable parses what processScript printed. ok is false unless it ran to its end.
func readProcessTable(a *answer) (table processTable, ok bool) {
	text, ok := strings.CutSuffix("\n"+strings.TrimSpace(a.text()), "\nend")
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
		table = append(table, processRow{group: int(number(2)), Process: diagnose.Process{
			PID: int(number(0)), Parent: int(number(1)), Status: cmp.Or(processStates[fields[3]], fields[3]),
			CPU: float64(number(4)) / ticksPerSecond, Born: fields[5], Bytes: number(6),
			WaitsIn: strings.TrimPrefix(fields[7], "0"), Command: strings.TrimSpace(fields[8]),
		}})
	}
	slices.SortFunc(table, func(a, b processRow) int { return cmp.Compare(a.PID, b.PID) })
	return table, true
}

// tree returns the given processes, then their descendants and group members, masked.
// The table also holds the processes of other jobs.
func (table processTable) tree(r *run, roots ...int) []diagnose.Process {
	var tree []diagnose.Process
	taken := map[int]bool{}
	take := func(belongs func(processRow) bool) (grew bool) {
		for _, row := range table {
			if row.PID > 1 && !taken[row.PID] && belongs(row) && len(tree) < maxProcesses {
				taken[row.PID], grew = true, true
				row.Command = r.maskText(row.Command)
				tree = append(tree, row.Process)
			}
		}
		return grew
	}
	for grew := take(func(row processRow) bool { return slices.Contains(roots, row.PID) }); grew; {
		grew = take(func(row processRow) bool { return taken[row.Parent] || taken[row.group] })
	}
	return tree
}
