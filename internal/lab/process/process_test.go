//go:build linux

package process

import (
	"context"
	"errors"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startShell(t *testing.T, grace time.Duration, script string) *Process {
	t.Helper()
	p := New(Options{Name: "the shell", LogFile: filepath.Join(t.TempDir(), "log"), Grace: grace})
	must(t, p.Start(exec.Command("/bin/sh", "-c", script)))
	t.Cleanup(func() { must(t, p.Stop(context.Background(), syscall.SIGKILL)) })
	return p
}

func awaitText(ctx context.Context, p *Process, text string) error {
	return p.Await(ctx, func(context.Context) error {
		if !strings.Contains(p.Log(), text) {
			return errors.New("no " + text)
		}
		return nil
	})
}

func TestAPausedProcessStopsInGoodOrderAndStartsAgain(t *testing.T) {
	const script = "trap 'exit 0' TERM; echo ready; while :; do sleep 0.05; done"
	p := startShell(t, time.Minute, script)
	must(t, awaitText(t.Context(), p, "ready"))
	if p.Start(exec.Command("true")) == nil {
		t.Error("it was started twice")
	}
	p.Pause()
	if !stopped(p.PID()) || !p.Paused() {
		t.Error("it is not paused")
	}
	must(t, p.Stop(t.Context(), syscall.SIGTERM))
	if p.Running() || p.Paused() || p.ExitError() != nil {
		t.Errorf("it ended with %v", p.ExitError())
	}
	must(t, p.Start(exec.Command("/bin/sh", "-c", script)))
	must(t, awaitText(t.Context(), p, "ready\nready"))
}

func TestWhatIgnoresItsSignalIsKilledWithItsDescendants(t *testing.T) {
	p := startShell(t, 50*time.Millisecond, "trap '' TERM; (setsid sleep 600 & echo ready; wait) & wait")
	must(t, awaitText(t.Context(), p, "ready"))
	pids := p.PIDs()
	must(t, p.Stop(t.Context(), syscall.SIGTERM))
	if len(pids) != 3 || slices.ContainsFunc(pids, Alive) || p.ExitError() == nil {
		t.Errorf("want three processes killed; it had %v, and ended with %v", pids, p.ExitError())
	}
}

func TestAwaitSaysWhyItFailed(t *testing.T) {
	err := awaitText(t.Context(), startShell(t, 0, "echo bad config; exit 1"), "ready")
	if err == nil || !strings.Contains(err.Error(), "the shell exited:\nbad config") {
		t.Errorf("after an exit: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err = awaitText(ctx, startShell(t, 0, "exec sleep 600"), "ready")
	if !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "no ready") {
		t.Errorf("after a cancel: %v", err)
	}
}

func TestPortsAreReservedWhileNothingListens(t *testing.T) {
	first, err := ReservePorts()
	must(t, err)
	if reserve(first) {
		t.Errorf("the ports from %d were given twice", first)
	}
	listener, err := net.Listen("tcp", Address(first))
	must(t, err)
	must(t, listener.Close())
}
