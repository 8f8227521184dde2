// Package harness runs the real saltgate binary in front of a real Salt lab, and gives
// tests a client that checks every reply against the API's description.
package harness

import (
	"context"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"saltgate/internal/lab"
)

// Patience bounds each wait for something that must happen.
const Patience = 2 * time.Minute

// The users of every lab that [StartLab] makes.
var (
	Admin   = lab.User{Name: "admin", Password: "admin-Pw-83f1c2d9", ACL: []any{".*", "@runner", "@wheel", "@jobs"}}
	Limited = lab.User{Name: "tester", Password: "tester-Pw-5be07a41", ACL: []any{map[string]any{"web*": []string{"test.*"}}}}
)

var binary struct {
	once sync.Once
	dir  string
	err  error
}

// Main runs a package's tests and removes the binary after them. Call it from TestMain.
func Main(m *testing.M) {
	// These tests mostly wait for Salt, so more of them can run at once than there are cores.
	_ = flag.Set("test.parallel", "16")
	code := m.Run()
	if binary.dir != "" {
		_ = os.RemoveAll(binary.dir)
	}
	os.Exit(code)
}

// Binary builds saltgate once, with the race detector if the test has it.
func Binary(t testing.TB) string {
	t.Helper()
	binary.once.Do(func() {
		if binary.dir, binary.err = os.MkdirTemp("", "saltgate-binary"); binary.err != nil {
			return
		}
		args := []string{"build", "-o", filepath.Join(binary.dir, "saltgate")}
		if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
			args = append(args, "-race")
		}
		if out, err := exec.Command("go", append(args, "saltgate/cmd/api")...).CombinedOutput(); err != nil {
			binary.err = fmt.Errorf("%w\n%s", err, out)
		}
	})
	if binary.err != nil {
		t.Fatalf("build saltgate: %v", binary.err)
	}
	return filepath.Join(binary.dir, "saltgate")
}

// StartLab starts a lab that ends with the test. It adds [Admin] and [Limited] to the users.
func StartLab(t testing.TB, options lab.Options) *lab.Lab {
	t.Helper()
	if testing.Short() {
		t.Skip("needs real Salt")
	}
	options.Users = append(options.Users, Admin, Limited)
	l, err := lab.Start(t.Context(), options)
	Must(t, err)
	t.Cleanup(func() {
		if err := l.Close(); err != nil {
			t.Error(err)
		}
	})
	return l
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits until check is true. It is for what no event announces.
func Eventually(t testing.TB, what string, check func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !check(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Gateway is a saltgate process. It keeps its address and its data over restarts.
type Gateway struct {
	URL  string
	Data string // its data folder

	args    []string
	logFile string
	process *exec.Cmd
	exited  chan error
}

// Master is a Salt master on this machine, such as a [lab.Lab].
type Master interface{ ConfigDir() string }

// StartGateway runs `saltgate serve` beside the master until the test ends. config
// is the text of Saltgate's own configuration file, and may be empty.
func StartGateway(t testing.TB, l Master, config string) *Gateway {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	Must(t, listener.Close())
	dir, address := t.TempDir(), listener.Addr().String()
	g := &Gateway{URL: "http://" + address, Data: filepath.Join(dir, "data"), logFile: filepath.Join(dir, "log")}
	configFile := filepath.Join(dir, "saltgate.yaml")
	if !strings.Contains(config, "limits:") {
		config += "\nlimits: {logins_per_minute: 1000}\n"
	}
	Must(t, os.WriteFile(configFile, []byte(config), 0o600))
	g.args = []string{"serve", "--salt-config", l.ConfigDir(), "--listen", address, "--data", g.Data, "--config", configFile}
	if !strings.Contains("\n"+config, "\nlog:") {
		g.args = append(g.args, "--log-level", "debug")
	}
	t.Cleanup(func() {
		g.Stop(t)
		log := g.Log()
		for _, fault := range []string{"DATA RACE", "panic"} {
			if i := strings.Index(log, fault); i >= 0 {
				t.Errorf("in the gateway's log: %.8000s", log[i:])
			}
		}
		for line := range strings.Lines(log) {
			if t.Failed() && (strings.Contains(line, "WARN") || strings.Contains(line, "ERROR")) {
				t.Log("gateway:", strings.TrimSpace(line))
			}
		}
	})
	g.Start(t)
	return g
}

// Start starts a stopped gateway, and returns once it hears the master.
func (g *Gateway) Start(t testing.TB) {
	t.Helper()
	log, err := os.OpenFile(g.logFile, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	Must(t, err)
	defer log.Close()
	process := exec.Command(Binary(t), g.args...)
	process.Stdout, process.Stderr = log, log
	process.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	Must(t, process.Start())
	exited := make(chan error, 1)
	g.process, g.exited = process, exited
	go func() { exited <- process.Wait() }()
	g.AwaitReady(t, true)
}

// AwaitReady waits until /readyz says that the gateway is ready, or that it is not.
func (g *Gateway) AwaitReady(t testing.TB, ready bool) {
	t.Helper()
	Eventually(t, fmt.Sprintf("the gateway's readiness is %v", ready), func() bool {
		if len(g.exited) > 0 {
			t.Fatalf("the gateway exited:\n%s", g.Log())
		}
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, g.URL+"/readyz", nil)
		request.Close = true
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return false
		}
		defer response.Body.Close()
		return (response.StatusCode == http.StatusOK) == ready
	})
}

// Stop ends the gateway with SIGTERM, which must give the exit code 0.
func (g *Gateway) Stop(t testing.TB) {
	t.Helper()
	if err := g.signal(syscall.SIGTERM); err != nil {
		t.Errorf("the gateway did not stop cleanly: %v\n%s", err, g.Log())
	}
}

// PID is that of the running gateway.
func (g *Gateway) PID() int { return g.process.Process.Pid }

// Kill ends the gateway with SIGKILL.
func (g *Gateway) Kill() { _ = g.signal(syscall.SIGKILL) }

func (g *Gateway) signal(signal syscall.Signal) error {
	if g.process == nil {
		return nil
	}
	process := g.process.Process
	g.process = nil
	_ = process.Signal(signal) // if it is gone, its exit says why
	timer := time.AfterFunc(Patience, func() { _ = process.Signal(syscall.SIGQUIT) })
	defer timer.Stop()
	return <-g.exited
}

// Log returns all that the gateway has logged.
func (g *Gateway) Log() string {
	text, _ := os.ReadFile(g.logFile)
	return string(text)
}
