package harness

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"saltgate/internal/lab/process"
)

// Process is a command of saltgate's that runs until it is stopped, or until its test ends.
type Process struct {
	// Config is the path of its configuration file.
	Config string

	build      Build
	args, env  []string
	supervisor *process.Process
	// started is true from Start until Stop or Kill, even if the process has ended by itself.
	started bool
}

func newProcess(t testing.TB, name string, build Build, config string, args, env []string) *Process {
	t.Helper()
	if build == (Build{}) {
		build = Current(t)
	}
	file := writeFile(t, "saltgate.yaml", config)
	args = slices.Concat(args, []string{"--config", file})
	if !strings.Contains("\n"+config, "\nlog:") {
		args = append(args, "--log-level", "debug")
	}
	p := &Process{Config: file, build: build, args: args, env: env, supervisor: NewSupervisor(t, name)}
	t.Cleanup(func() {
		p.Stop(t)
		p.checkLog(t)
	})
	return p
}

// NewSupervisor returns a process that has yet to be started, with its log in a folder of the test.
func NewSupervisor(t testing.TB, name string) *process.Process {
	return process.New(process.Options{Name: "the " + name, LogFile: filepath.Join(t.TempDir(), "log"), Grace: 2 * Timeout})
}

// checkLog fails the test for a race or a panic. If the test has failed, it shows the warnings.
func (p *Process) checkLog(t testing.TB) {
	log := p.Log()
	for _, fault := range []string{"DATA RACE", "panic"} {
		if i := strings.Index(log, fault); i >= 0 {
			t.Errorf("in the log of %s: %.8000s", p.supervisor.Name(), log[i:])
		}
	}
	if !t.Failed() {
		return
	}
	for line := range strings.Lines(log) {
		if strings.Contains(line, "WARN") || strings.Contains(line, "ERROR") {
			t.Log(p.supervisor.Name()+":", strings.TrimSpace(line))
		}
	}
}

func writeFile(t testing.TB, name, text string) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), name)
	Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// Start starts a stopped process, and does not wait for it.
func (p *Process) Start(t testing.TB) {
	t.Helper()
	cmd := exec.Command(p.build.Path, p.args...)
	cmd.Env = append(os.Environ(), p.env...)
	Must(t, p.supervisor.Start(cmd))
	p.started = true
}

// Upgrade makes the next start of a stopped process run [Current].
func (p *Process) Upgrade(t testing.TB) {
	t.Helper()
	if !p.Exited() {
		t.Fatalf("%s still runs", p.supervisor.Name())
	}
	p.build = Current(t)
}

// Exited reports whether the process has been stopped, or has ended by itself.
func (p *Process) Exited() bool { return !p.supervisor.Running() }

// Stop ends the process with SIGTERM, which must give the exit code 0.
func (p *Process) Stop(t testing.TB) {
	t.Helper()
	if p.started {
		p.started = false
		StopCleanly(t, p.supervisor)
	}
}

// StopCleanly is [Process.Stop] for any program in Go.
func StopCleanly(t testing.TB, p *process.Process) {
	t.Helper()
	printStacks := time.AfterFunc(Timeout, func() { p.Signal(syscall.SIGQUIT) })
	defer printStacks.Stop()
	Must(t, p.Stop(context.Background(), syscall.SIGTERM))
	if err := p.ExitError(); err != nil {
		t.Errorf("%s did not stop cleanly: %v\n%s", p.Name(), err, process.LastLines(p.Log(), 2000))
	}
}

// Kill ends the process with SIGKILL.
func (p *Process) Kill() {
	p.started = false
	_ = p.supervisor.Stop(context.Background(), syscall.SIGKILL) // only a context can fail it
}

// PID is that of the running process.
func (p *Process) PID() int { return p.supervisor.PID() }

// Freeze hangs the running process until [Process.Thaw], or until it is stopped.
func (p *Process) Freeze() { p.supervisor.Pause() }

// Thaw lets a frozen process go on.
func (p *Process) Thaw() { p.supervisor.Resume() }

// Log returns all that the process has logged.
func (p *Process) Log() string { return p.supervisor.Log() }
