package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Process is a command of saltgate's that runs until it is stopped, or until its test ends.
type Process struct {
	// Config is the path of its configuration file.
	Config string

	name    string
	args    []string
	logFile string
	process *exec.Cmd
	exited  chan error
}

func newProcess(t testing.TB, name, config string, args ...string) *Process {
	t.Helper()
	p := &Process{Config: writeFile(t, "saltgate.yaml", config), name: name, logFile: writeFile(t, "log", "")}
	p.args = append(p.args, args...)
	p.args = append(p.args, "--config", p.Config)
	if !strings.Contains("\n"+config, "\nlog:") {
		p.args = append(p.args, "--log-level", "debug")
	}
	t.Cleanup(func() {
		p.Stop(t)
		log := p.Log()
		for _, fault := range []string{"DATA RACE", "panic"} {
			if i := strings.Index(log, fault); i >= 0 {
				t.Errorf("in the log of the %s: %.8000s", name, log[i:])
			}
		}
		for line := range strings.Lines(log) {
			if t.Failed() && (strings.Contains(line, "WARN") || strings.Contains(line, "ERROR")) {
				t.Log(name+":", strings.TrimSpace(line))
			}
		}
	})
	return p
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
	log, err := os.OpenFile(p.logFile, os.O_WRONLY|os.O_APPEND, 0o600)
	Must(t, err)
	defer log.Close()
	process := exec.Command(Binary(t), p.args...)
	process.Stdout, process.Stderr = log, log
	process.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	Must(t, process.Start())
	exited := make(chan error, 1)
	p.process, p.exited = process, exited
	go func() { exited <- process.Wait() }()
}

// Exited reports whether the process has been stopped, or has ended by itself.
func (p *Process) Exited() bool { return p.process == nil || len(p.exited) > 0 }

// Stop ends the process with SIGTERM, which must give the exit code 0.
func (p *Process) Stop(t testing.TB) {
	t.Helper()
	if err := p.signal(syscall.SIGTERM); err != nil {
		t.Errorf("the %s did not stop cleanly: %v\n%s", p.name, err, p.Log())
	}
}

// PID is that of the running process.
func (p *Process) PID() int { return p.process.Process.Pid }

// Kill ends the process with SIGKILL.
func (p *Process) Kill() { _ = p.signal(syscall.SIGKILL) }

// Freeze hangs the running process until [Process.Thaw], or until it is stopped.
func (p *Process) Freeze() { _ = p.process.Process.Signal(syscall.SIGSTOP) }

// Thaw lets a frozen process go on.
func (p *Process) Thaw() { _ = p.process.Process.Signal(syscall.SIGCONT) }

func (p *Process) signal(signal syscall.Signal) error {
	if p.process == nil {
		return nil
	}
	process := p.process.Process
	_ = process.Signal(signal) // if it is gone, its exit says why
	p.Thaw()
	p.process = nil
	timer := time.AfterFunc(Patience, func() { _ = process.Signal(syscall.SIGQUIT) })
	defer timer.Stop()
	return <-p.exited
}

// Log returns all that the process has logged.
func (p *Process) Log() string {
	text, _ := os.ReadFile(p.logFile)
	return string(text)
}
