package probe

import (
	_ "embed"
	"slices"
	"strconv"
	"strings"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/rules/redact"
)

var (
	//go:embed titles.sh
	titlesScript string
	//go:embed end.sh
	endScript string
)

// lastLine shows that a script ran to its end.
const lastLine = "end"

// JobTitles asks a minion for the jobs that have a process, whatever Salt's own records say.
func JobTitles() Question { return Question{Function: RunProgram, Kwargs: shell(titlesScript, 0)} }

// EndJob asks a minion to find a job by its title and end it. The look and the signals are one
// step on the minion, so the question is safe however late it arrives.
// listedPID is the one that the minion's record of the job names, or 0.
func EndJob(jid, function string, listedPID int, grace time.Duration) Question {
	kind := "function"
	switch {
	case diagnose.IsStateFunction(function):
		kind = "states"
	case strings.HasPrefix(function, "cmd."):
		kind = "command"
	}
	const relayWait = 3 * time.Second // see term_job in the script
	takes := relayWait + 2*(grace+time.Second)
	words := []string{jid, strconv.Itoa(int(grace.Seconds())), kind, strconv.Itoa(listedPID)}
	return Question{Function: RunProgram, Kwargs: shell(titlesScript+endScript, takes, words...), Timeout: takes}
}

func shell(script string, takes time.Duration, words ...string) value.Map {
	const margin = time.Minute
	argv := append([]string{"/bin/sh", "-c", script + "echo " + lastLine, "saltgate-probe"}, words...)
	return value.MapOf("cmd", argv, "python_shell", false, "output_loglevel", "quiet", "ignore_retcode", true,
		"timeout", int((takes + margin).Seconds()))
}

// line is one that titles.sh or end.sh printed.
type line struct {
	word string
	pid  int
	rest string
}

func readLines(a *Answer) (lines []line, ok bool) {
	text, ok := strings.CutSuffix("\n"+strings.TrimSpace(a.Text()), "\n"+lastLine)
	if !ok {
		return nil, false
	}
	for printed := range strings.Lines(text) {
		word, rest, _ := strings.Cut(strings.TrimSpace(printed), " ")
		number, rest, _ := strings.Cut(rest, " ")
		if pid, err := strconv.Atoi(number); err == nil {
			lines = append(lines, line{word, pid, rest})
		}
	}
	return lines, true
}

// ReadJobTitles returns the pid of each job, by jid. ok is false if the minion's jobs have no titles.
func ReadJobTitles(a *Answer) (pids map[string]int, ok bool) {
	lines, ok := readLines(a)
	pids = map[string]int{}
	for _, l := range lines {
		if l.word == "job" {
			pids[l.rest] = l.pid
		}
	}
	return pids, ok
}

// Ending is a minion's answer to [EndJob].
type Ending struct {
	// Found counts the processes that were signalled. Processes has the first of them, and Left those that outlived KILL.
	Found           int
	Processes, Left []diagnose.Process
	// Signal is the strongest that was sent, or empty.
	Signal string
	// Spared are the pids of descendants that were left running on purpose.
	Spared []int
}

// ReadEnding parses the answer to [EndJob]. ok is false if the minion's jobs have no titles.
func ReadEnding(a *Answer, masker *redact.Masker) (e Ending, ok bool) {
	lines, ok := readLines(a)
	found, signals := map[int]line{}, map[int]string{}
	var pids, left []int
	for _, l := range lines {
		switch l.word {
		case "found":
			found[l.pid], pids = l, append(pids, l.pid)
		case "TERM", "KILL":
			signals[l.pid] = l.word
			if e.Signal != "KILL" {
				e.Signal = l.word
			}
		case "spared":
			e.Spared = append(e.Spared, l.pid)
		case "left":
			left = append(left, l.pid)
		}
	}
	// The others ended by themselves, as a handler's clean-up does.
	pids = slices.DeleteFunc(pids, func(pid int) bool { return signals[pid] == "" })
	describe := func(pids []int) (processes []diagnose.Process) {
		for _, pid := range pids[:min(len(pids), MaxProcesses)] {
			number, command, _ := strings.Cut(found[pid].rest, " ")
			parent, _ := strconv.Atoi(number)
			processes = append(processes, diagnose.Process{PID: pid, Parent: parent, Command: masker.Text(command), Signal: signals[pid]})
		}
		return slices.Clip(processes)
	}
	e.Found, e.Processes, e.Left = len(pids), describe(pids), describe(left)
	return e, ok
}
