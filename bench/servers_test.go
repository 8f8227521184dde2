package bench

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"saltgate/bench/measure"
	"saltgate/e2e/harness"
)

// server is a process that serves HTTP until its load ends.
type server struct {
	measure.Process
	URL string
	// Stop ends it early. SIGTERM must give the exit code 0.
	Stop func()
}

// startBareServer runs bench/bare.
func startBareServer(b *testing.B) server {
	b.Helper()
	address, p := harness.ReserveAddress(b), harness.NewSupervisor(b, "bare handler")
	harness.Must(b, p.Start(exec.Command(harness.Compile(b, "saltgate/bench/bare"), address)))
	s := server{measure.Process(p.PID()), "http://" + address, sync.OnceFunc(func() { harness.StopCleanly(b, p) })}
	b.Cleanup(s.Stop)
	harness.AwaitReady(b, p, s.URL, true)
	return s
}

// gateway is the real binary.
type gateway struct {
	server
	// SaveProfile writes the CPU profile so far and the heap as it is, if -profile asks for
	// them. Only its first call counts, and Stop makes one.
	SaveProfile func()

	running *harness.Gateway
}

// gatewayConfig keeps the harness from changing the defaults, and lifts the limit on requests.
const gatewayConfig = "log: {level: info}\nlimits: {requests_per_second: 1000000}\n"

// startGateway runs `saltgate serve` of [measuredBuild]. config is added to [gatewayConfig].
// If data is empty, it gets a new folder.
func startGateway(b *testing.B, master harness.Master, data, config string) *gateway {
	b.Helper()
	prefix := filepath.Join(*profile, strings.ReplaceAll(strings.TrimPrefix(b.Name(), "Benchmark"), "/", "-"))
	g := measured(b, harness.StartGatewayWith(b, master, harness.GatewayOptions{
		Build: measuredBuild(b), Config: gatewayConfig + config, Data: data, Env: []string{"SALTGATE_PROFILE=" + prefix},
	}))
	if *profile != "" {
		g.SaveProfile = sync.OnceFunc(func() { saveProfile(b, g.running.PID(), prefix) })
		b.Cleanup(g.SaveProfile)
	}
	return g
}

func measured(b *testing.B, running *harness.Gateway) *gateway {
	g := &gateway{running: running, SaveProfile: func() {}}
	g.server = server{measure.Process(running.PID()), running.URL, func() {
		g.SaveProfile()
		running.Stop(b)
	}}
	return g
}

// saveProfile speaks to cmd/api/profile.go.
func saveProfile(b *testing.B, pid int, prefix string) {
	if pid == 0 {
		return // it has crashed, which its exit code tells
	}
	if err := os.Remove(prefix + ".heap"); !errors.Is(err, os.ErrNotExist) {
		harness.Must(b, err)
	}
	harness.Must(b, syscall.Kill(pid, syscall.SIGUSR1))
	harness.Eventually(b, "the profiles are written", func() bool {
		_, err := os.Stat(prefix + ".heap")
		return err == nil
	})
}

// login returns a client of [harness.Admin]. It checks each reply against the API's
// description, so it serves to prepare and verify a load, and is too slow to make one.
func (g *gateway) login(b *testing.B) *harness.Client {
	b.Helper()
	return g.running.Login(b, harness.Admin)
}
