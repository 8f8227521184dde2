package probe

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"saltgate/internal/rules/diagnose"
)

// minion is a tree of shells with the titles that Salt gives its processes. The test is the daemon.
type minion struct {
	t   *testing.T
	dir string
}

func newMinion(t *testing.T) minion {
	if runtime.GOOS != "linux" {
		t.Skip("it needs /proc")
	}
	t.Parallel()
	return minion{t, t.TempDir()}
}

func titleOf(jid string) string {
	return "salt-minion MinionProcessManager ProcessPayload(jid=" + jid + ") Minion._thread_return"
}

// start runs a script under a title. The script notes a pid with `echo PID > NAME`.
func (m minion) start(title, script string) {
	command := &exec.Cmd{Path: "/bin/sh", Args: []string{title, "-c", script}, Dir: m.dir, SysProcAttr: &syscall.SysProcAttr{Setpgid: true}}
	if err := command.Start(); err != nil {
		m.t.Fatal(err)
	}
	m.t.Cleanup(func() {
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL)
		_ = command.Wait()
	})
}

func (m minion) pid(name string) int {
	for limit := time.Now().Add(time.Minute); time.Now().Before(limit); time.Sleep(10 * time.Millisecond) {
		text, _ := os.ReadFile(filepath.Join(m.dir, name))
		if pid, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil {
			return pid
		}
	}
	m.t.Fatalf("%s did not start", name)
	return 0
}

// ask runs a question's command as a child of a process with the title.
func (m minion) ask(title string, q Question) *Answer {
	args := append([]string{title, "-c", `"$@"; true`, "probe"}, q.Kwargs.Strings("cmd")...)
	printed, err := (&exec.Cmd{Path: "/bin/sh", Args: args}).Output()
	if err != nil {
		m.t.Fatal(err)
	}
	return &Answer{Value: string(printed)}
}

// end returns what the script says, once the named processes have started.
func (m minion) end(jid, function string, names ...string) (Ending, bool) {
	return m.endWithin(time.Second, jid, function, names...)
}

func (m minion) endWithin(grace time.Duration, jid, function string, names ...string) (Ending, bool) {
	for _, name := range names {
		m.pid(name)
	}
	return ReadEnding(m.ask(titleOf("1"), EndJob(jid, function, 0, grace)), nil)
}

func (m minion) write(name, text string) {
	if err := os.WriteFile(filepath.Join(m.dir, name), []byte(text), 0o600); err != nil {
		m.t.Fatal(err)
	}
}

func (m minion) wantAlive(want bool, names ...string) {
	m.t.Helper()
	for _, name := range names {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", m.pid(name)))
		if alive := err == nil && !strings.Contains(string(stat), ") Z "); alive != want {
			m.t.Errorf("%s is alive: %v, want %v", name, alive, want)
		}
	}
}

func TestEndingAJobEndsItsTreeAndNoOtherJob(t *testing.T) {
	m := newMinion(t)
	m.start(titleOf("20"), `echo $$ > job; sh -c 'trap "" TERM; echo $$ > stubborn; exec sleep 600' & wait`)
	m.start(titleOf("201"), `echo $$ > other; sleep 600; true`)
	m.start("salt-proxy ProxyMinion._thread_return 20", `echo $$ > proxy; sleep 600; true`)
	e, ok := m.end("20", "cmd.run", "job", "stubborn", "other", "proxy")
	if !ok || e.Found != 2 || e.Signal != "KILL" || e.Processes[0].Signal != "TERM" || e.Left != nil || e.Spared != nil {
		t.Errorf("got %+v", e)
	}
	m.wantAlive(false, "job", "stubborn")
	m.wantAlive(true, "other", "proxy")
}

func TestEndingAJobSparesAMinionThatItStarted(t *testing.T) {
	m := newMinion(t)
	m.write("salt-minion", "#!/bin/sh\nsleep 600 &\necho $! > its-job\necho $$ > daemon\nwait\n")
	m.start(titleOf("30"), `echo $$ > job; sh ./salt-minion & sh -c 'echo $$ > command; exec sleep 600'; true`)
	e, _ := m.end("30", "cmd.run", "job", "daemon", "command")
	if !slices.Equal(e.Spared, []int{m.pid("daemon")}) || e.Processes[0].Signal != "KILL" {
		t.Errorf("got %+v", e)
	}
	m.wantAlive(false, "job", "command")
	m.wantAlive(true, "daemon", "its-job")
}

func TestEndingAStateRunSparesWhatItDoesNotWaitFor(t *testing.T) {
	const service = `echo $$ > job; sh -c 'echo $$ > service; exec sleep 600' & `
	for jid, command := range map[string]string{
		"41": `output=$(exec sh -c 'echo $$ > command; exec sleep 600')`,
		"42": `sh -c 'echo $$ > command; exec sleep 600'; true`,
	} {
		t.Run(command, func(t *testing.T) {
			m := newMinion(t)
			m.start(titleOf(jid), service+command)
			if e, _ := m.end(jid, "state.apply", "job", "service", "command"); !slices.Equal(e.Spared, []int{m.pid("service")}) {
				t.Errorf("got %+v", e)
			}
			m.wantAlive(false, "job", "command")
			m.wantAlive(true, "service")
		})
	}
}

// The first companion marks a job's commands, and cannot tell which state left a process.
func TestAMarkedOrphanOfAStateRunStays(t *testing.T) {
	m := newMinion(t)
	m.start(titleOf("45"), `export SALTGATE_JOB=45@web1/hidden; (sleep 600 & echo $! > orphan); sh -c 'echo $$ > command; sleep 600'; true`)
	e, _ := m.end("45", "state.apply", "orphan", "command")
	if len(e.Processes) < 2 || e.Processes[1].Command != "sh" {
		t.Errorf("want the hidden command by its name alone: %+v", e)
	}
	m.wantAlive(false, "command")
	m.wantAlive(true, "orphan")
}

func TestACleanUpGetsItsTimeAndItsCommandOneTerm(t *testing.T) {
	const relay = `trap 'kill $! $(cat /proc/$!/task/*/children); exit' TERM; `
	for jid, job := range map[string]string{
		"61": `sh command.sh & echo $$ > job; wait`,
		"62": relay + `sh command.sh & echo $$ > job; wait`,
		"63": relay + `(` + relay + `sh command.sh & wait) & echo $$ > job; wait`, // a parallel state
	} {
		t.Run(jid, func(t *testing.T) {
			m := newMinion(t)
			m.write("command.sh", `trap 'echo term >> log; sleep 2 && echo clean >> log; exit' TERM
				sh -c 'echo $$ > command; exec sleep 600' & wait`)
			m.start(titleOf(jid), job)
			e, _ := m.endWithin(time.Minute, jid, "cmd.run", "job", "command")
			log, _ := os.ReadFile(filepath.Join(m.dir, "log"))
			if string(log) != "term\nclean\n" || slices.ContainsFunc(e.Processes, func(p diagnose.Process) bool { return p.Command == "sleep 2" }) {
				t.Errorf("got %q and %+v", log, e)
			}
			m.wantAlive(false, "job", "command")
		})
	}
}

func TestWhatOutlivesTermAndTheJobGetsKill(t *testing.T) {
	m := newMinion(t)
	m.write("command.sh", `trap 'sleep 600 & echo $! > late' TERM; echo $$ > command; while :; do sleep 600 & wait; done`)
	m.start(titleOf("70"), `output=$(exec sh command.sh)`)
	if e, _ := m.endWithin(3*time.Second, "70", "state.apply", "command"); e.Signal != "KILL" || e.Spared != nil || e.Left != nil {
		t.Errorf("got %+v", e)
	}
	m.wantAlive(false, "command", "late")
}

func TestAnotherMinionsRunOfTheSameJobStays(t *testing.T) {
	for jid, marker := range map[string]string{"81": "", "82": "SALTGATE_JOB=82@web1#1"} {
		t.Run(jid, func(t *testing.T) {
			m := newMinion(t)
			m.write("command.sh", `(sh -c 'echo $$ > orphan; exec sleep 600' &); echo $$ > command; exec sleep 600`)
			m.start(titleOf(jid), marker+` sh command.sh; true`)
			m.start("web2's job", "SALTGATE_JOB="+jid+`@web2#1 sh -c 'echo $$ > theirs; exec sleep 600'; true`)
			e, _ := m.end(jid, "cmd.run", "command", "orphan", "theirs")
			if slices.ContainsFunc(e.Processes, func(p diagnose.Process) bool { return p.PID == m.pid("theirs") }) {
				t.Errorf("got %+v", e)
			}
			m.wantAlive(true, "theirs")
			m.wantAlive(false, "command")
			m.wantAlive(marker == "", "orphan")
		})
	}
}

func TestAJobOfAnEarlierDaemonNeedsItsRecordAndItsTitle(t *testing.T) {
	m := newMinion(t)
	m.write("daemon.sh", `(exec -a "`+titleOf("90")+`" sh -c 'echo $$ > job; sleep 600; true') & wait`)
	m.start("earlier daemon", "exec bash daemon.sh")
	m.start("stranger", `echo $$ > stranger; sleep 600; true`)
	job := m.pid("job")
	for _, listed := range []int{0, m.pid("stranger"), job} {
		m.wantAlive(true, "job")
		m.ask(titleOf("1"), EndJob("90", "cmd.run", listed, time.Second))
	}
	m.wantAlive(false, "job")
	m.wantAlive(true, "stranger")
}

func TestWithoutTitlesNothingIsClaimedOrSignalled(t *testing.T) {
	m := newMinion(t)
	m.start(titleOf("50"), `echo $$ > job; sleep 600; true`)
	pid := m.pid("job")
	if e, ok := ReadEnding(m.ask("salt-minion MinionProcessManager", EndJob("50", "cmd.run", pid, time.Second)), nil); ok || e.Found != 0 {
		t.Errorf("a thread of the daemon got %+v", e)
	}
	if pids, ok := ReadJobTitles(m.ask(titleOf("1"), JobTitles())); !ok || pids["50"] != pid {
		t.Errorf("got %v", pids)
	}
	m.wantAlive(true, "job")
}
