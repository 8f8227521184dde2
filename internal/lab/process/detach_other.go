//go:build !linux

package process

import (
	"os/exec"
	"syscall"
)

// Detach gives cmd a session of its own. Only Linux can also kill it when its owner dies.
func Detach(cmd *exec.Cmd) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setsid = true
}
