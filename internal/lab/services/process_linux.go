package services

import "syscall"

func dieWithParent(account *syscall.Credential) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Credential: account, Pdeathsig: syscall.SIGKILL}
}
