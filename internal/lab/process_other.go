//go:build !linux

package lab

import (
	"errors"
	"syscall"
)

func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func marked(uint64) ([]int, error) { return nil, errors.ErrUnsupported }

func isAlive(pid int) bool { return syscall.Kill(pid, 0) == nil }
