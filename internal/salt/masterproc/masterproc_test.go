package masterproc

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"testing"

	"saltgate/internal/base/value"
)

func TestFind(t *testing.T) {
	const title = "salt-master MWorker-0 ProcessFunc(runner, fun=state.orch jid=12)"
	table := Table{
		{PID: 10, Parent: 1, Command: "salt-master MWorker-0"},
		{PID: 11, Parent: 1, Command: "salt-master Reactor"},
		{PID: 19, Parent: 20, Command: title},
		{PID: 20, Parent: 1, Command: title},
		{PID: 30, Parent: 1, Command: "python salt-run state.orch"},
		{PID: 40, Parent: 1, Command: "postgres"},
		{PID: 50, Parent: 11, Command: "salt-master traced"},
	}
	for _, c := range []struct {
		name, jid            string
		table                Table
		noted, reported, pid int
		want                 Status
	}{
		{"the title names the runner, not what it forked", "12", table, 0, 0, 20, Own},
		{"a jid that begins another is not that one", "1", table, 0, 0, 0, Missing},
		{"salt-run has its own process", "7", table, 30, 0, 30, Own},
		{"the reactor must not be signalled", "7", table, 11, 0, 11, Shared},
		{"a reported pid outweighs a noted one", "7", table, 11, 50, 50, Own},
		{"a pid that another program now has is not ours", "7", table, 0, 40, 40, Missing},
		{"pids mean nothing where the master is not seen", "7", table[4:], 30, 0, 0, Hidden},
	} {
		t.Run(c.name, func(t *testing.T) {
			cache := t.TempDir()
			if c.noted != 0 {
				note, _ := value.EncodeMsgpack(value.MapOf("pid", c.noted))
				if err := os.Mkdir(filepath.Join(cache, "proc"), 0o700); err != nil {
					t.Fatal(err)
				}
				if err := os.WriteFile(filepath.Join(cache, "proc", c.jid), note, 0o600); err != nil {
					t.Fatal(err)
				}
			}
			if p, status := c.table.Find(cache, c.jid, c.reported); p.PID != c.pid || status != c.want {
				t.Errorf("got pid %d with status %d, want %d with %d", p.PID, status, c.pid, c.want)
			}
		})
	}
}

func TestATreeHasDescendantsOnlyAndEndsOnACycle(t *testing.T) {
	table := Table{{PID: 4, Parent: 3}, {PID: 2, Parent: 4}, {PID: 3, Parent: 2}, {PID: 5, Parent: 1}}
	var pids []int
	for _, p := range table.Tree(table[1]) {
		pids = append(pids, p.PID)
	}
	if fmt.Sprint(pids) != "[2 3 4]" {
		t.Errorf("got %v", pids)
	}
}

func TestOnlyTheVeryProcessIsSignalled(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it needs /proc")
	}
	sleep, _ := exec.LookPath("sleep")
	oddName := filepath.Join(t.TempDir(), "a) Z (b")
	if err := os.Symlink(sleep, oddName); err != nil {
		t.Fatal(err)
	}
	child := exec.CommandContext(t.Context(), oddName, "600")
	child.Args[0] = "sleep"
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	p, ok := Read(child.Process.Pid)
	if !ok || p.Parent != os.Getpid() || !slices.ContainsFunc(List(), func(other Process) bool { return other.PID == p.PID }) {
		t.Fatalf("got %+v, %v", p, ok)
	}
	earlier := Process{PID: p.PID, StartTime: "0"}
	if err := earlier.Signal(syscall.SIGKILL); err != nil || earlier.Alive() {
		t.Errorf("an earlier process of the same pid: alive %v, %v", earlier.Alive(), err)
	}
	if err := p.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if err := child.Wait(); fmt.Sprint(err) != "signal: terminated" || p.Alive() || p.Signal(syscall.SIGTERM) != nil {
		t.Errorf("it ended with %v; alive %v", err, p.Alive())
	}
}
