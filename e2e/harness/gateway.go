// Package harness runs the real saltgate binary in front of a real Salt lab, and gives
// tests a client that checks every reply against the API's description.
package harness

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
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
	RemoveBinary()
	os.Exit(code)
}

// RemoveBinary is for a TestMain that does not call [Main].
func RemoveBinary() {
	if binary.dir != "" {
		_ = os.RemoveAll(binary.dir)
	}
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

// Gateway is a process of `saltgate serve`. It keeps its address and its data over restarts.
type Gateway struct {
	*Process
	URL  string
	Data string // its data folder
}

// Master is a Salt master on this machine, such as a [lab.Lab].
type Master interface{ ConfigDir() string }

// StartGateway runs `saltgate serve` beside the master until the test ends. config
// is the text of Saltgate's own configuration file, and may be empty.
func StartGateway(t testing.TB, l Master, config string) *Gateway {
	t.Helper()
	g := newGateway(t, "gateway", config, "--salt-config", l.ConfigDir())
	g.Start(t)
	return g
}

func newGateway(t testing.TB, name, config string, args ...string) *Gateway {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	Must(t, listener.Close())
	address, data := listener.Addr().String(), filepath.Join(t.TempDir(), "data")
	if !strings.Contains(config, "limits:") {
		config += "\nlimits: {logins_per_minute: 1000}\n"
	}
	args = append([]string{"serve", "--listen", address, "--data", data}, args...)
	return &Gateway{Process: newProcess(t, name, config, args...), URL: "http://" + address, Data: data}
}

// Start starts a stopped gateway, and returns once it hears the master.
func (g *Gateway) Start(t testing.TB) {
	t.Helper()
	g.Process.Start(t)
	g.AwaitReady(t, true)
}

// AwaitReady waits until /readyz says that the gateway is ready, or that it is not.
func (g *Gateway) AwaitReady(t testing.TB, ready bool) {
	t.Helper()
	Eventually(t, fmt.Sprintf("the gateway's readiness is %v", ready), func() bool {
		if g.Exited() {
			t.Fatalf("the gateway exited:\n%s", g.Log())
		}
		status, _ := g.peek(t, "/readyz")
		return status != 0 && (status == http.StatusOK) == ready
	})
}

// peek returns the status 0 if the gateway does not answer.
func (g *Gateway) peek(t testing.TB, path string) (status int, body string) {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
	defer cancel()
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, g.URL+path, nil)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body) // a body that was cut lacks what is looked for
	return response.StatusCode, string(text)
}
