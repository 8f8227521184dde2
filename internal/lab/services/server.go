// Package services runs real PostgreSQL and NATS servers on loopback for tests, as root or
// as any user. No process or file of theirs outlasts the test binary, however that ends.
//
// A test that lacks a server's program is skipped, or fails if CI is "true".
package services

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"
)

const (
	loopback = "127.0.0.1"
	// patience is far above the second that a start or a stop takes, for machines that are busy.
	patience = 2 * time.Minute
)

// reaperScript runs when its input closes, which the kernel does even if the test is killed.
// A server dies with the test by itself, but the children of a paused one would not notice.
const reaperScript = `
read -r _
if [ -s "$1/paused" ]; then kill -KILL $(cat "$1/paused"); fi
for _ in 1 2 3 4 5; do rm -rf "$1" && sleep 0.1 && [ ! -e "$1" ] && exit; sleep 1; done
exit 1`

// A server is a program that keeps its folder and its port over restarts. Only one
// goroutine at a time may start, stop or pause it.
type server struct {
	dir     string
	port    int
	program string
	args    []string
	account *syscall.Credential // nil for the test's own
	quit    syscall.Signal      // stops it in good order
	answers func(context.Context) error

	reap   func() error
	pid    int           // 0 while it is stopped
	exited chan struct{} // of the latest run
}

func newServer(account *syscall.Credential) (*server, error) {
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	parent := ""
	if account != nil {
		parent = "/tmp" // root's TMPDIR may be closed to others
	}
	dir, err := os.MkdirTemp(parent, "sgservice")
	if err != nil {
		return nil, err
	}
	reaper := exec.Command("/bin/sh", "-c", reaperScript, "reaper", dir)
	reaper.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	input, err := reaper.StdinPipe()
	if err == nil {
		err = reaper.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	s := &server{dir: dir, port: port, account: account}
	s.reap = func() error { return errors.Join(input.Close(), reaper.Wait()) }
	return s, s.handOver(dir)
}

// freePort picks below Linux's range for outgoing connections, one of which could take the
// port while the server is down, and below the Salt lab's.
func freePort() (int, error) {
	const first, count = 10000, 2000
	for range 100 {
		port := first + rand.IntN(count)
		if listener, err := net.Listen("tcp", net.JoinHostPort(loopback, strconv.Itoa(port))); err == nil {
			return port, listener.Close()
		}
	}
	return 0, errors.New("found no free port on " + loopback)
}

func (s *server) path(name string) string { return filepath.Join(s.dir, name) }

func (s *server) handOver(path string) error {
	if s.account == nil {
		return nil
	}
	return os.Chown(path, int(s.account.Uid), int(s.account.Gid))
}

func (s *server) write(name string, content []byte) error {
	return errors.Join(os.WriteFile(s.path(name), content, 0o600), s.handOver(s.path(name)))
}

func (s *server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = s.dir, []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C"}
	cmd.SysProcAttr = dieWithParent(s.account)
	return cmd
}

// Address is the server's host and port.
func (s *server) Address() string { return net.JoinHostPort(loopback, strconv.Itoa(s.port)) }

// Data is the folder in which the server stores what it is given.
func (s *server) Data() string { return s.path("data") }

// Log returns all that the server has printed.
func (s *server) Log() string {
	text, _ := os.ReadFile(s.path("log"))
	return string(text)
}

// Start starts a stopped server on the same port and data, or lets a paused one go on. It
// returns once the server answers.
func (s *server) Start(t testing.TB) {
	t.Helper()
	must(t, s.start())
}

func (s *server) start() error {
	if s.pid != 0 {
		s.resume()
	} else if err := s.launch(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for {
		err := s.answers(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-s.exited:
			s.pid = 0
			return fmt.Errorf("%s exited:\n%s", s.program, s.Log())
		case <-ctx.Done():
			return fmt.Errorf("%s does not answer: %w\n%s", s.program, err, s.Log())
		case <-time.After(25 * time.Millisecond):
		}
	}
}

func (s *server) launch() error {
	log, err := os.OpenFile(s.path("log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	cmd := s.command(s.program, s.args...)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	s.pid, s.exited = cmd.Process.Pid, exited
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	return nil
}

func (s *server) close() error { return errors.Join(s.stop(), s.reap()) }

// closeWith ends the server with the test.
func (s *server) closeWith(t testing.TB) {
	t.Cleanup(func() {
		if err := s.close(); err != nil {
			t.Error(err)
		}
	})
}

// Missing names a server that is not installed, or is empty if both are.
func Missing() string {
	installed := func(program string) bool {
		_, err := exec.LookPath(program)
		return err == nil
	}
	switch {
	case !slices.ContainsFunc(initdbPrograms(), installed):
		return "PostgreSQL"
	case !slices.ContainsFunc(natsPrograms(), installed):
		return "NATS"
	}
	return ""
}

// find returns the first of the programs that exists, by name on the PATH or by path.
func find(t testing.TB, debianPackage string, programs ...string) string {
	t.Helper()
	for _, program := range programs {
		if path, err := exec.LookPath(program); err == nil {
			path, err = filepath.EvalSymlinks(path)
			must(t, err)
			return path
		}
	}
	giveUp := t.Skipf
	if os.Getenv("CI") == "true" {
		giveUp = t.Fatalf
	}
	giveUp("needs %s; on Debian and Ubuntu, install %s", programs[0], debianPackage)
	return ""
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
