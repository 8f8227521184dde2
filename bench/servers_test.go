package bench

import (
	"errors"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"saltgate/bench/measure"
	"saltgate/e2e/harness"
)

// programs is the folder of what has been built.
var programs string

func removePrograms() {
	if programs != "" {
		_ = os.RemoveAll(programs)
	}
}

// build compiles a command, once for all loads.
func build(b *testing.B, command string) string {
	b.Helper()
	if programs == "" {
		var err error
		programs, err = os.MkdirTemp("", "saltgate-bench")
		harness.Must(b, err)
	}
	program := filepath.Join(programs, path.Base(command))
	if _, err := os.Stat(program); err == nil {
		return program
	}
	args := []string{"build", "-o", program}
	if *profile != "" {
		args = append(args, "-tags", "profile")
	}
	if out, err := exec.Command("go", append(args, command)...).CombinedOutput(); err != nil {
		b.Fatalf("build %s: %v\n%s", command, err, out)
	}
	return program
}

// server is a process that serves HTTP until its load ends.
type server struct {
	measure.Process
	URL string
	// Stop ends it early. SIGTERM must give the exit code 0.
	Stop func()
}

func freeAddress(b *testing.B) string {
	b.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(b, err)
	harness.Must(b, listener.Close())
	return listener.Addr().String()
}

// startServer runs cmd with its output in a file, and returns once /readyz answers with 200.
func startServer(b *testing.B, cmd *exec.Cmd, address string) server {
	b.Helper()
	log, err := os.Create(filepath.Join(b.TempDir(), "log"))
	harness.Must(b, err)
	defer log.Close()
	lastWords := func() string {
		text, _ := os.ReadFile(log.Name())
		return string(text[max(0, len(text)-4000):])
	}
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	harness.Must(b, cmd.Start())
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	s := server{Process: measure.Process(cmd.Process.Pid), URL: "http://" + address}
	s.Stop = sync.OnceFunc(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // if it is gone, its exit says why
		defer time.AfterFunc(harness.Timeout, func() { _ = cmd.Process.Kill() }).Stop()
		if err := <-exited; err != nil {
			b.Errorf("%s did not stop cleanly: %v\n%s", cmd.Path, err, lastWords())
		}
	})
	b.Cleanup(s.Stop)
	harness.Eventually(b, cmd.Path+" is ready", func() bool {
		if len(exited) > 0 {
			b.Fatalf("%s exited:\n%s", cmd.Path, lastWords())
		}
		response, err := (&http.Client{Timeout: 5 * time.Second}).Get(s.URL + "/readyz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
	return s
}

// gateway is the real binary.
type gateway struct {
	server
	// SaveProfile writes the CPU profile so far and the heap as it is, if -profile asks for
	// them. Only its first call counts, and Stop makes one.
	SaveProfile func()
}

const noRateLimit = "limits: {requests_per_second: 1000000}\n"

// startGateway runs `saltgate serve` with its defaults, except for the limit on requests and
// for config, which is YAML without the key limits. If data is empty, it gets a new folder.
func startGateway(b *testing.B, saltConfig, data, config string) *gateway {
	b.Helper()
	dir, address := b.TempDir(), freeAddress(b)
	if data == "" {
		data = filepath.Join(dir, "data")
	}
	file := filepath.Join(dir, "saltgate.yaml")
	harness.Must(b, os.WriteFile(file, []byte(config+"\n"+noRateLimit), 0o600))
	cmd := exec.Command(build(b, "saltgate/cmd/api"), "serve", "--salt-config", saltConfig, "--listen", address, "--data", data, "--config", file)
	prefix := filepath.Join(*profile, strings.ReplaceAll(strings.TrimPrefix(b.Name(), "Benchmark"), "/", "-"))
	cmd.Env = append(os.Environ(), "SALTGATE_PROFILE="+prefix)
	g := &gateway{server: startServer(b, cmd, address), SaveProfile: func() {}}
	if *profile != "" {
		g.SaveProfile = sync.OnceFunc(func() { saveProfile(b, cmd.Process, prefix) })
		stop := g.Stop
		g.Stop = func() { g.SaveProfile(); stop() }
		b.Cleanup(g.Stop)
	}
	return g
}

// saveProfile speaks to cmd/api/profile.go.
func saveProfile(b *testing.B, process *os.Process, prefix string) {
	if err := os.Remove(prefix + ".heap"); !errors.Is(err, os.ErrNotExist) {
		harness.Must(b, err)
	}
	harness.Must(b, process.Signal(syscall.SIGUSR1))
	harness.Eventually(b, "the profiles are written", func() bool {
		_, err := os.Stat(prefix + ".heap")
		return err == nil
	})
}

// login returns a client of [harness.Admin]. It checks each reply against the API's
// description, so it serves to prepare and verify a load, and is too slow to make one.
func (g *gateway) login(b *testing.B) *harness.Client {
	b.Helper()
	return (&harness.Gateway{URL: g.URL}).Login(b, harness.Admin)
}
