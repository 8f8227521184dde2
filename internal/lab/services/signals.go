package services

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Stop ends the server in good order, without waiting for its clients, and returns when it is gone.
func (s *server) Stop(t testing.TB) {
	t.Helper()
	must(t, s.stop())
}

func (s *server) stop() error {
	if s.pid == 0 {
		return nil
	}
	s.resume()
	signalAll(s.quit, s.pid)
	select {
	case <-s.exited:
		s.pid = 0
		return nil
	case <-time.After(patience):
		s.Kill()
		return fmt.Errorf("%s did not stop, and was killed:\n%s", s.program, s.Log())
	}
}

// Kill ends all of the server's processes with SIGKILL, and returns when they are gone.
func (s *server) Kill() {
	if s.pid == 0 {
		return
	}
	pids := s.freeze()
	signalAll(syscall.SIGKILL, pids...)
	<-s.exited
	for slices.ContainsFunc(pids, isAlive) {
		time.Sleep(5 * time.Millisecond)
	}
	s.pid = 0
	_ = os.Remove(s.path("paused"))
}

// Pause hangs a running server until Start: its connections stay open, and nothing answers.
func (s *server) Pause(t testing.TB) {
	t.Helper()
	if s.pid == 0 {
		t.Fatalf("%s is not running", s.program)
	}
	must(t, s.write("paused", []byte(strings.Trim(fmt.Sprint(s.freeze()), "[]"))))
}

func (s *server) resume() {
	if os.Remove(s.path("paused")) == nil {
		signalAll(syscall.SIGCONT, s.PIDs()...)
	}
}

// freeze stops the main process first, so that it starts no child that the list would lack.
func (s *server) freeze() []int {
	signalAll(syscall.SIGSTOP, s.pid)
	for state, _ := status(s.pid); state != "T" && isAlive(s.pid); state, _ = status(s.pid) {
		time.Sleep(time.Millisecond)
	}
	pids := s.PIDs()
	signalAll(syscall.SIGSTOP, pids...)
	return pids
}

// PIDs lists the server's main process and its children.
func (s *server) PIDs() []int {
	if s.pid == 0 {
		return nil
	}
	pids := []int{s.pid}
	folders, _ := filepath.Glob("/proc/[0-9]*")
	for _, folder := range folders {
		pid, _ := strconv.Atoi(filepath.Base(folder))
		if _, parent := status(pid); parent == s.pid {
			pids = append(pids, pid)
		}
	}
	return pids
}

func signalAll(signal syscall.Signal, pids ...int) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, signal) // It may just have ended.
	}
}

// status returns a process's state and its parent, or zero values if it is gone.
func status(pid int) (state string, parent int) {
	content, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	stat := string(content)
	_, _ = fmt.Sscan(stat[strings.LastIndexByte(stat, ')')+1:], &state, &parent)
	return state, parent
}

// isAlive counts a zombie as dead: in a container, nobody may ever collect it.
func isAlive(pid int) bool {
	state, _ := status(pid)
	return state != "" && state != "Z"
}
