// Package process supervises the programs that tests, benchmarks and the demo run: it starts
// them, waits until they are ready, and pauses, stops or kills them.
package process

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"saltgate/internal/base/retry"
)

const (
	// pollInterval is the pause between two checks of what no event announces.
	pollInterval = 25 * time.Millisecond
	// logLines is how much of a log goes into an error.
	logLines = 40
)

// Options describe a supervised program.
type Options struct {
	// Name is for messages.
	Name string
	// LogFile collects what the program prints, over all of its runs.
	LogFile string
	// Grace is how long it has to obey a signal before it is killed.
	Grace time.Duration
	// Members lists the live processes that belong to the program, for one whose children may
	// leave it. [Process.Stop] then signals them all, as systemd does. Without it, the members
	// are the main process and its descendants, and Stop signals only the main one.
	Members func() []int
}

// A Process is a program that can be started again after it has ended. Only one goroutine at a
// time may start, stop, pause or resume it.
type Process struct {
	options Options
	run     *run // the latest, or nil before the first
	paused  bool
}

// A run is one life of the main process.
type run struct {
	pid    int
	exited chan struct{}
	err    error // set before exited closes
}

// New returns a process that has yet to be started.
func New(options Options) *Process { return &Process{options: options} }

// Name is that of [Options].
func (p *Process) Name() string { return p.options.Name }

// Start runs cmd, and does not wait until it is ready. See [Detach] for how it runs.
func (p *Process) Start(cmd *exec.Cmd) error {
	if p.Running() {
		return fmt.Errorf("%s is already running", p.Name())
	}
	log, err := os.OpenFile(p.options.LogFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	Detach(cmd)

	next := &run{exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux kills the child when the thread that started it ends, so that thread is kept.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			next.err = cmd.Wait()
			close(next.exited)
		}
	}()
	if err := <-started; err != nil {
		return fmt.Errorf("start %s: %w", p.Name(), err)
	}
	next.pid = cmd.Process.Pid
	p.run, p.paused = next, false
	return nil
}

// Running reports whether the main process is alive. A paused one is.
func (p *Process) Running() bool {
	if p.run == nil {
		return false
	}
	select {
	case <-p.run.exited:
		return false
	default:
		return true
	}
}

// Exited closes when the latest run ends. The process must have been started.
func (p *Process) Exited() <-chan struct{} { return p.run.exited }

// ExitError says how the latest run ended. It is nil for the exit code 0, and while it runs.
func (p *Process) ExitError() error {
	if p.run == nil || p.Running() {
		return nil
	}
	return p.run.err
}

// PID is that of the main process, or 0 if it is not running.
func (p *Process) PID() int {
	if !p.Running() {
		return 0
	}
	return p.run.pid
}

// PIDs lists the live members, the main process first.
func (p *Process) PIDs() []int {
	var pids []int
	main := p.PID()
	if main != 0 {
		pids = append(pids, main)
	}
	switch {
	case p.options.Members != nil:
		others := slices.DeleteFunc(p.options.Members(), func(pid int) bool { return pid == main })
		return append(pids, others...)
	case main != 0:
		return append(pids, Descendants(main)...)
	}
	return nil
}

// Await calls ready until it returns nil. It fails when ctx ends or the process exits.
func (p *Process) Await(ctx context.Context, ready func(context.Context) error) error {
	for {
		err := ready(ctx)
		switch {
		case err == nil:
			return nil
		case !p.Running():
			return fmt.Errorf("%s exited:\n%s", p.Name(), p.LogEnd())
		case !retry.Sleep(ctx, pollInterval):
			return fmt.Errorf("gave up waiting for %s (%w): %w\n%s", p.Name(), context.Cause(ctx), err, p.LogEnd())
		}
	}
}

// Pause hangs all members until [Process.Resume]: their connections stay open, and nothing answers.
func (p *Process) Pause() {
	// The main process goes first, so that it starts no child that the list would lack.
	if main := p.PID(); main != 0 {
		signalAll(syscall.SIGSTOP, main)
		for Alive(main) && !stopped(main) {
			time.Sleep(time.Millisecond)
		}
	}
	signalAll(syscall.SIGSTOP, p.PIDs()...)
	p.paused = p.Running()
}

// Paused reports whether the process is between [Process.Pause] and [Process.Resume].
func (p *Process) Paused() bool { return p.paused }

// Resume lets paused members go on.
func (p *Process) Resume() {
	signalAll(syscall.SIGCONT, p.PIDs()...)
	p.paused = false
}

// Signal sends a signal to the main process, if that is running.
func (p *Process) Signal(signal syscall.Signal) {
	if main := p.PID(); main != 0 {
		signalAll(signal, main)
	}
}

// Stop sends a signal, and returns when all members are gone. Those that are left after the grace
// are killed. It fails only if ctx ends first; [Process.ExitError] says how the program ended.
func (p *Process) Stop(ctx context.Context, signal syscall.Signal) error {
	if signal != syscall.SIGKILL {
		p.askToStop(ctx, signal)
	}
	p.Pause()
	left := p.PIDs()
	for len(left) > 0 || p.Running() {
		signalAll(syscall.SIGKILL, left...)
		if !retry.Sleep(ctx, time.Millisecond) {
			return fmt.Errorf("stop %s: %w", p.Name(), context.Cause(ctx))
		}
		// A child whose parent has died is no longer a descendant, so the old list counts too.
		left = slices.DeleteFunc(left, func(pid int) bool { return !Alive(pid) })
		if len(left) == 0 {
			left = p.PIDs()
		}
	}
	p.paused = false
	return nil
}

func (p *Process) askToStop(ctx context.Context, signal syscall.Signal) {
	if p.options.Members != nil {
		signalAll(signal, p.PIDs()...)
	} else {
		p.Signal(signal)
	}
	p.Resume() // a paused process acts on no signal but SIGKILL
	ctx, cancel := context.WithTimeout(ctx, p.options.Grace)
	defer cancel()
	if p.Running() {
		select {
		case <-p.Exited():
		case <-ctx.Done():
		}
	}
	for len(p.PIDs()) > 0 && ctx.Err() == nil {
		retry.Sleep(ctx, pollInterval)
	}
}

// Log returns all that the program has printed.
func (p *Process) Log() string {
	text, _ := os.ReadFile(p.options.LogFile) // there is none before the first start
	return string(text)
}

// LogEnd returns as much of the end of [Process.Log] as suits an error.
func (p *Process) LogEnd() string { return LastLines(p.Log(), logLines) }

// LastLines returns the end of a program's output.
func LastLines(text string, count int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-count):], "\n")
}

func signalAll(signal syscall.Signal, pids ...int) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, signal) // it may just have ended
	}
}
