package lab

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"saltgate/internal/lab/process"
)

func waitFor(t *testing.T, what string, condition func() bool) {
	t.Helper()
	deadline := time.Now().Add(time.Minute)
	for !condition() {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// strays starts three processes that are hard to find again, and prints their ids: an
// orphan, an orphan with its own session and no environment, and a stopped one.
const strays = `sleep 600 >/dev/null 2>&1 & echo $!
setsid env -i sleep 600 >/dev/null 2>&1 & echo $!
sh -c 'kill -STOP $$' >/dev/null 2>&1 & echo $!`

func livePIDs(t *testing.T, text string) []int {
	t.Helper()
	var pids []int
	for field := range strings.FieldsSeq(text) {
		pid, err := strconv.Atoi(field)
		if err != nil || !process.Alive(pid) {
			t.Fatalf("%q in %q is not a live process", field, text)
		}
		pids = append(pids, pid)
	}
	if len(pids) != 3 {
		t.Fatalf("got %q, want three process ids", text)
	}
	return pids
}

func TestLab(t *testing.T) {
	needSalt(t)
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	defer cancel()
	l, err := Start(ctx, Options{
		Minions: []string{"web1"},
		Users:   []User{{Name: "ops", Password: "s3cret: #1", ACL: []any{"test.*"}}},
		Files:   map[string]string{"_modules/extra.py": "def hello():\n    return 'hi'\n"},
	})
	must(t, err)
	t.Cleanup(func() { must(t, l.Close()) })
	ask := func(t *testing.T, args ...string) string {
		t.Helper()
		output, err := l.Run(ctx, "salt", append([]string{"--timeout=60", "--out=json", "--static"}, args...)...)
		must(t, err)
		var results map[string]any
		must(t, json.Unmarshal(output, &results))
		return strings.Trim(fmt.Sprint(slices.Collect(maps.Values(results))), "[]")
	}

	t.Run("faults and extra modules are synced", func(t *testing.T) {
		got := ask(t, "web1", "sys.list_functions", "fault.crash", "extra.hello")
		if got != "extra.hello fault.crash" {
			t.Errorf("functions = %q", got)
		}
	})
	t.Run("nothing can reboot the machine", func(t *testing.T) { testStandIns(t, l) })
	t.Run("a user has the rights given and no more", func(t *testing.T) {
		login := []string{"--auth=file", "--username=ops", "--password=s3cret: #1", "web1"}
		if got := ask(t, append(login, "test.echo", "hello")...); got != "hello" {
			t.Errorf("test.echo = %q", got)
		}
		// Salt 3008's command exits with 0 when it is refused.
		if output, _ := l.Run(ctx, "salt", append(login, "grains.get", "id")...); strings.Contains(string(output), "web1") {
			t.Errorf("grains.get was allowed: %s", output)
		}
	})
	t.Run("pillar adds states to one minion's highstate", func(t *testing.T) {
		must(t, l.WritePillar("web1.sls", "highstate: [encode]"))
		output, err := l.Call(ctx, "web1", "--out=json", "state.show_top").Output()
		must(t, err)
		if got := strings.Join(strings.Fields(string(output)), ""); got != `{"local":{"base":["baseline","encode"]}}` {
			t.Errorf("top = %s", got)
		}
	})
	t.Run("added minions and keys are known to the master", func(t *testing.T) {
		must(t, errors.Join(l.AddOfflineMinion("old1"), l.AddPendingKey("new1"), l.AddMinion(ctx, "db1", nil)))
		output, err := l.Run(ctx, "salt-key", "--out=json")
		must(t, err)
		var keys map[string][]string
		must(t, json.Unmarshal(output, &keys))
		want := [][]string{{"db1", "old1", "web1"}, {"new1"}}
		if diff := cmp.Diff(want, [][]string{keys["minions"], keys["minions_pre"]}); diff != "" {
			t.Error(diff)
		}
		wantError(t, l.AddPendingKey("web1"), "already has a key")
	})
	t.Run("stopping a minion ends what its jobs left", func(t *testing.T) {
		pids := livePIDs(t, ask(t, "db1", "cmd.shell", strays, "shell=/bin/sh"))
		must(t, l.StopMinion(ctx, "db1", syscall.SIGTERM))
		for _, pid := range pids {
			if process.Alive(pid) {
				t.Errorf("process %d is alive", pid)
			}
		}
	})
	t.Run("a restarted master has its new settings and its minions", func(t *testing.T) {
		before := l.MasterPID()
		must(t, l.SetMasterConfig(map[string]any{"nodegroups": map[string]any{"front": "web*"}}))
		must(t, l.StopMaster(ctx, syscall.SIGTERM))
		if process.Alive(before) || l.MasterPID() != 0 {
			t.Errorf("master %d is still there", before)
		}
		must(t, errors.Join(l.StartMaster(ctx), l.StartMinion(ctx, "db1")))
		if got := ask(t, "--compound", "N@front or db1", "test.ping"); got != "true true" {
			t.Errorf("pings = %q", got)
		}
		if log := l.Logs("master"); !strings.Contains(log, "SIGTERM") {
			t.Errorf("the master's log lacks its stop: %q", log)
		}
	})
	t.Run("files stay inside the lab", func(t *testing.T) {
		wantError(t, l.WriteFile("../x", ""), "not a path inside")
		wantError(t, l.AddOfflineMinion("../x"), "cannot be the id")
	})
	t.Run("Close leaves no process and no folder", func(t *testing.T) {
		pids := livePIDs(t, ask(t, "web1", "cmd.shell", strays, "shell=/bin/sh"))
		must(t, l.Close())
		for _, pid := range pids {
			if process.Alive(pid) {
				t.Errorf("process %d is alive", pid)
			}
		}
		// Salt's own processes name the lab's folder in their titles.
		entries, err := os.ReadDir("/proc")
		must(t, err)
		for _, entry := range entries {
			if title, _ := os.ReadFile("/proc/" + entry.Name() + "/cmdline"); strings.Contains(string(title), l.Dir()) {
				t.Errorf("process %s is alive: %q", entry.Name(), title)
			}
		}
		wantGone(t, l.Dir())
	})
}

func TestMasterThatCannotStartIsReportedWithItsOutput(t *testing.T) {
	needSalt(t)
	_, err := Start(t.Context(), Options{MasterConfig: map[string]any{"user": "no-such-user"}})
	wantError(t, err, "master exited")
	wantError(t, err, "no-such-user")
}

// TestMain turns the test binary into a lab's owner when a test needs one to kill.
func TestMain(m *testing.M) {
	if venv := os.Getenv("LAB_TEST_OWNER"); venv != "" {
		fmt.Fprintln(os.Stderr, ownStrays(venv))
		return
	}
	m.Run()
}

func ownStrays(venv string) error {
	l, err := newLab(venv, Options{})
	if err != nil {
		return err
	}
	if err := l.writeRoots(); err != nil {
		return err
	}
	pids, err := l.command(context.Background(), l.mark(0), "python", "-c", "import os, sys; os.system(sys.argv[1])", strays).Output()
	if err != nil {
		return err
	}
	fmt.Printf("%s\n%s\n", l.Dir(), strings.ReplaceAll(string(pids), "\n", " "))
	_, err = io.ReadAll(os.Stdin)
	return errors.Join(err, l.Close())
}

func TestKilledOwnerLeavesNothingAndSparesOtherLabs(t *testing.T) {
	needSalt(t)
	venv, err := Install(t.Context(), Salt3008, nil)
	must(t, err)
	startOwner := func() (owner *exec.Cmd, dir string, pids []int) {
		owner = exec.Command(os.Args[0])
		owner.Env = append(os.Environ(), "LAB_TEST_OWNER="+venv)
		owner.Stderr = os.Stderr
		input, err := owner.StdinPipe()
		must(t, err)
		output, err := owner.StdoutPipe()
		must(t, errors.Join(err, owner.Start()))
		t.Cleanup(func() { _, _ = input.Close(), owner.Wait() })
		lines := bufio.NewScanner(output)
		lines.Scan()
		dir = lines.Text()
		lines.Scan()
		return owner, dir, livePIDs(t, lines.Text())
	}
	owner, dir, pids := startOwner()
	_, _, others := startOwner()

	must(t, owner.Process.Kill())
	waitFor(t, "the folder to go", func() bool {
		_, err := os.Stat(dir)
		return errors.Is(err, os.ErrNotExist)
	})
	for i := range pids {
		if process.Alive(pids[i]) {
			t.Errorf("process %d outlived its lab's owner", pids[i])
		}
		if !process.Alive(others[i]) {
			t.Errorf("process %d of another lab was ended", others[i])
		}
	}
}

func TestGrainsNeedNoNameServer(t *testing.T) {
	needSalt(t)
	venv, err := Install(t.Context(), Salt3008, nil)
	must(t, err)
	l, err := newLab(venv, Options{})
	must(t, err)
	t.Cleanup(func() { must(t, l.Close()) })
	must(t, l.writeRoots())
	// AI_NUMERICHOST fails for any name that would have to be looked up.
	const script = "import socket as s; print(s.getaddrinfo(s.gethostname(), None, s.AF_INET6, flags=s.AI_NUMERICHOST)[0][4][0])"
	if got, err := l.command(t.Context(), l.mark(0), "python", "-c", script).CombinedOutput(); string(got) != "::1\n" {
		t.Errorf("own IPv6 address = %q, %v", got, err)
	}
}

func needSalt(t *testing.T) {
	if testing.Short() {
		t.Skip("needs real Salt")
	}
}
