package lab

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

// Every process of a lab carries a mark: the lab's random number times marksPerLab, plus
// the number of its daemon (0 for commands). The mark is the soft RLIMIT_LOCKS, which
// Linux no longer enforces and which every descendant inherits. Nothing simpler lasts:
// orphans lose their parent, jobs may leave the session or clear their environment, and
// Salt's process titles overwrite /proc/PID/environ.
const marksPerLab = 1 << 16

// stopGrace is how long processes have to obey a signal before they are killed.
const stopGrace = 10 * time.Second

// A daemon is the master or a minion, running or not.
type daemon struct {
	name    string
	program string
	root    string // its root_dir
	mark    uint64
	run     *run // nil while it is stopped
	paused  bool
}

// A run is one life of a daemon's main process.
type run struct {
	pid    int
	exited chan struct{}
}

func (d *daemon) configDir() string  { return filepath.Join(d.root, "etc") }
func (d *daemon) logFile() string    { return filepath.Join(d.root, "log") }
func (d *daemon) outputFile() string { return filepath.Join(d.root, "output") }

func (d *daemon) isRunning() bool {
	if d.run == nil {
		return false
	}
	select {
	case <-d.run.exited:
		return false
	default:
		return true
	}
}

// command prepares a program of the virtual environment. Its own session keeps a
// terminal's Ctrl-C from it, so that the lab's owner decides the order of stopping.
func (l *Lab) command(ctx context.Context, mark uint64, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(l.venv, "bin", program), args...)
	cmd.Dir = l.dir
	cmd.Env = append(withoutPythonSettings(os.Environ()),
		"SALTGATE_LAB_MARK="+strconv.FormatUint(mark, 10),
		"PATH="+l.standInProgramDir()+string(os.PathListSeparator)+os.Getenv("PATH"),
		"PYTHONPATH="+filepath.Join(l.dir, "python"),
		"TMPDIR="+filepath.Join(l.dir, "tmp"),
	)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.WaitDelay = time.Second
	return cmd
}

// launch starts a daemon, or lets a paused one go on. It does not wait for an answer.
func (l *Lab) launch(d *daemon) error {
	if d.paused {
		d.paused = false
		_, err := d.signal(syscall.SIGCONT)
		return err
	}
	if d.isRunning() {
		return fmt.Errorf("%s is already running", d.name)
	}
	// After SIGKILL these name a zombie that nobody has reaped yet, which Salt takes for a running daemon.
	_ = os.Remove(d.pidFile())
	_ = os.Remove(filepath.Join(d.root, "process_responsibility_pid"))
	output, err := os.OpenFile(d.outputFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = output.Close() }()
	cmd := l.command(context.Background(), d.mark, d.program, "--config-dir", d.configDir())
	cmd.Stdout, cmd.Stderr = output, output
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start %s: %w", d.name, err)
	}
	started := &run{pid: cmd.Process.Pid, exited: make(chan struct{})}
	d.run = started
	l.waiters.Go(func() {
		_ = cmd.Wait()
		close(started.exited)
	})
	return nil
}

// signal reaches every process of the daemon, and returns how many there were.
func (d *daemon) signal(signal syscall.Signal) (int, error) {
	pids, err := marked(d.mark)
	for _, pid := range pids {
		_ = syscall.Kill(pid, signal) // It may just have ended.
	}
	return len(pids), err
}

func (d *daemon) stop(ctx context.Context, signal syscall.Signal) error {
	if _, err := d.signal(signal); err != nil {
		return err
	}
	if signal == syscall.SIGSTOP {
		d.paused = d.isRunning()
		return nil
	}
	killAt := time.Now().Add(stopGrace)
	for {
		next := syscall.SIGCONT // A stopped process acts on no other signal but SIGKILL.
		if signal == syscall.SIGKILL || time.Now().After(killAt) {
			next = syscall.SIGKILL
		}
		left, err := d.signal(next)
		if err != nil {
			return err
		}
		if left == 0 && !d.isRunning() {
			d.run, d.paused = nil, false
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("stop %s: %w", d.name, context.Cause(ctx))
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// A reaper is a process that kills the lab's processes and removes its folder when its
// input closes. The kernel closes that input even if the lab's owner is killed.
type reaper struct {
	cmd    *exec.Cmd
	input  io.Closer
	output bytes.Buffer
}

func startReaper(python string, number uint64, dir string) (*reaper, error) {
	script, err := embedded.ReadFile("python/reaper.py")
	if err != nil {
		return nil, err
	}
	r := &reaper{cmd: exec.Command(python, "-I", "-S", "-c", string(script), strconv.FormatUint(number, 10), dir)}
	r.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	r.cmd.Stderr = &r.output
	if r.input, err = r.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := r.cmd.Start(); err != nil {
		return nil, fmt.Errorf("start the lab's reaper: %w", err)
	}
	return r, nil
}

func (r *reaper) reap() error {
	_ = r.input.Close()
	if err := r.cmd.Wait(); err != nil {
		return fmt.Errorf("clear the lab away: %w: %s", err, lastLines(r.output.String(), 5))
	}
	return nil
}
