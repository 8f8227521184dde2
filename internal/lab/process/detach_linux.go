package process

import (
	"os/exec"
	"syscall"
)

// Detach gives cmd a session of its own, which keeps a terminal's Ctrl-C from it, so that its
// owner decides the order of stopping. It also has the kernel kill it if its owner dies.
func Detach(cmd *exec.Cmd) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setsid = true
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
}
