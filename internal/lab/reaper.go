package lab

import (
	"bytes"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"syscall"

	"saltgate/internal/lab/process"
)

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
	r.input, err = r.cmd.StdinPipe()
	if err != nil {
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
		return fmt.Errorf("clear the lab away: %w: %s", err, process.LastLines(r.output.String(), 5))
	}
	return nil
}
