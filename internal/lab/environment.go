package lab

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

// An environment is where a lab's programs come from, and where they run.
type environment struct {
	venv string
	dir  string // holds all of the lab's files
}

// command prepares a program of the virtual environment. Its own session keeps a
// terminal's Ctrl-C from it, so that the lab's owner decides the order of stopping.
func (e environment) command(ctx context.Context, mark uint64, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(e.venv, "bin", program), args...)
	cmd.Dir = e.dir
	cmd.Env = append(withoutPythonSettings(os.Environ()),
		"SALTGATE_LAB_MARK="+strconv.FormatUint(mark, 10),
		"PATH="+e.standInProgramDir()+string(os.PathListSeparator)+os.Getenv("PATH"),
		"PYTHONPATH="+filepath.Join(e.dir, "python"),
		"TMPDIR="+filepath.Join(e.dir, "tmp"),
	)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.WaitDelay = time.Second
	return cmd
}
