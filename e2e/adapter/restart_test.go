//go:build linux

package adapter_test

import (
	"errors"
	"net"
	"strings"
	"syscall"
	"testing"

	"saltgate/internal/lab/process"
	"saltgate/internal/salt"
)

// restart stops the minion first, to save waiting for it to reconnect.
func (f *fixture) restart(t *testing.T) {
	check(t, f.lab.StopMinion(t.Context(), "web1", syscall.SIGKILL))
	from := f.received.position()
	check(t, f.lab.StopMaster(t.Context(), syscall.SIGKILL))
	f.received.await(t, from, "[disconnected]")

	// The pool holds connections that died while idle.
	if _, err := f.master.Publish(t.Context(), salt.Publication{Target: "web1", Function: "test.ping"}); !errors.Is(err, salt.ErrUnreachable) {
		t.Errorf("Publish() to a stopped master: %v", err)
	}
	if err := f.master.Fire(t.Context(), "test/down", nil); !errors.Is(err, salt.ErrUnreachable) {
		t.Errorf("Fire() at a stopped master: %v", err)
	}
	eventually(t, "bad health", func() bool { h := f.master.Health(); return !h.BusConnected && !h.MasterAnswers && h.Problem != "" })

	check(t, f.lab.SetMasterConfig(map[string]any{"nodegroups": map[string]any{"later": "web1"}}))
	check(t, f.lab.StartMaster(t.Context()))
	f.wantRecovered(t, from)
	published, err := f.master.Publish(t.Context(), salt.Publication{
		Credentials: f.admin, Target: "later", TargetType: "nodegroup", Function: "test.ping",
	})
	check(t, err)
	wantJSON(t, "the new nodegroup", published.Minions, `["web1"]`)
}

// wantRecovered uses the master's key, which 3006 replaces at each start.
func (f *fixture) wantRecovered(t *testing.T, from int) {
	f.received.await(t, from, "[connected]")
	awaitHealth(t, f.master)
	published, err := f.master.Publish(t.Context(), salt.Publication{Target: "web1", Function: "test.ping"})
	check(t, err)
	f.received.await(t, from, "salt/job/"+published.JID+"/new")
	f.flush(t)
	if got := f.master.Health().Reconnects; got != 1 {
		t.Errorf("Reconnects = %d, want 1", got)
	}
}

func (f *fixture) orphanedPublisher(t *testing.T) {
	check(t, f.lab.StopMinion(t.Context(), "web1", syscall.SIGKILL))
	from := f.received.position()
	publisher, main := f.publisherPID(t), f.lab.MasterPID()
	if main == 0 {
		t.Fatal("the master is not running")
	}
	for _, pid := range append([]int{main}, process.Descendants(main)...) {
		if pid != publisher {
			_ = syscall.Kill(pid, syscall.SIGKILL) // It may just have ended.
		}
	}
	eventually(t, "the master's end", func() bool { return f.lab.MasterPID() == 0 && !f.master.Health().MasterAnswers })
	check(t, f.lab.StartMaster(t.Context()))

	if reason := f.received.await(t, from, "[disconnected]").Data.Str("detail"); !strings.Contains(reason, "went silent") {
		t.Errorf("Disconnected(%q), want a deaf bus", reason)
	}
	f.wantRecovered(t, from)
}

// publisherPID returns the process that listens on the bus socket.
func (f *fixture) publisherPID(t *testing.T) int {
	conn, err := net.Dial(f.master.Config().BusAddress())
	check(t, err)
	defer conn.Close()
	raw, err := conn.(*net.UnixConn).SyscallConn()
	check(t, err)
	var peer *syscall.Ucred
	check(t, raw.Control(func(fd uintptr) {
		peer, err = syscall.GetsockoptUcred(int(fd), syscall.SOL_SOCKET, syscall.SO_PEERCRED)
	}))
	check(t, err)
	return int(peer.Pid)
}
