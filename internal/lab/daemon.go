package lab

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"saltgate/internal/lab/process"
)

// Every process of a lab carries a mark: the lab's random number times marksPerLab, plus
// the number of its daemon (0 for commands). The mark is the soft RLIMIT_LOCKS, which
// Linux no longer enforces and which every descendant inherits. Nothing simpler lasts:
// orphans lose their parent, jobs may leave the session or clear their environment, and
// Salt's process titles overwrite /proc/PID/environ.
const marksPerLab = 1 << 16

// stopGrace is how long processes have to obey a signal before they are killed.
const stopGrace = 10 * time.Second

// A daemon is the master, a minion, a syndic or salt-api, running or not.
type daemon struct {
	*process.Process
	program string
	root    string // its root_dir
	mark    uint64
}

func (l *Lab) newDaemon(name, program, folder string, number int) *daemon {
	d := &daemon{program: program, root: filepath.Join(l.dir, folder), mark: l.mark(number)}
	d.Process = process.New(process.Options{
		Name:    name,
		LogFile: filepath.Join(d.root, "output"),
		Grace:   stopGrace,
		Members: func() []int { return marked(d.mark) },
	})
	return d
}

func (d *daemon) configDir() string { return filepath.Join(d.root, "etc") }
func (d *daemon) logFile() string   { return filepath.Join(d.root, "log") }
func (d *daemon) pidFile() string   { return filepath.Join(d.root, "pid") }

// canAnswer is false for a daemon that is stopped or paused.
func (d *daemon) canAnswer() bool { return d.Running() && !d.Paused() }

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
	if d.Paused() {
		d.Resume()
		return nil
	}
	if !d.Running() {
		// After SIGKILL these name a zombie that nobody has reaped yet, which Salt takes for a running daemon.
		_ = os.Remove(d.pidFile())
		_ = os.Remove(filepath.Join(d.root, "process_responsibility_pid"))
	}
	return d.Start(l.command(context.Background(), d.mark, d.program, "--config-dir", d.configDir()))
}

// stop only pauses the daemon if the signal is SIGSTOP.
func (d *daemon) stop(ctx context.Context, signal syscall.Signal) error {
	if signal == syscall.SIGSTOP {
		d.Pause()
		return nil
	}
	return d.Stop(ctx, signal)
}
