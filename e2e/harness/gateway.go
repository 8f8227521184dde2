package harness

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"saltgate/internal/lab/process"
)

// Gateway is a process of `saltgate serve`. It keeps its address and its data over restarts.
type Gateway struct {
	*Process
	URL  string
	Data string // its data folder
}

// AllowSlowMinions is config for a suite with bursts of jobs, in which the default of 10 s makes
// healthy minions unreachable on a busy machine. A job for an offline minion sets its own limit.
const AllowSlowMinions = "jobs: {connect_timeout: 90s}\n"

// Master is a Salt master on this machine, such as a lab.
type Master interface{ ConfigDir() string }

// GatewayOptions describe a gateway. Each may be left out.
type GatewayOptions struct {
	// Config is the text of Saltgate's own configuration file.
	Config string
	// Build is [Current] by default.
	Build Build
	// Data is a data folder that is there already.
	Data string
	// Env holds more environment variables.
	Env []string
}

// StartGateway runs `saltgate serve` beside the master until the test ends. config
// is the text of Saltgate's own configuration file, and may be empty.
func StartGateway(t testing.TB, master Master, config string) *Gateway {
	t.Helper()
	return StartGatewayWith(t, master, GatewayOptions{Config: config})
}

// StartGatewayWith is [StartGateway] with more options.
func StartGatewayWith(t testing.TB, master Master, options GatewayOptions) *Gateway {
	t.Helper()
	g := newGateway(t, "gateway", options, "--salt-config", master.ConfigDir())
	g.Start(t)
	return g
}

func newGateway(t testing.TB, name string, options GatewayOptions, args ...string) *Gateway {
	t.Helper()
	address := ReserveAddress(t)
	data := cmp.Or(options.Data, filepath.Join(t.TempDir(), "data"))
	config := options.Config
	if !strings.Contains(config, "limits:") {
		config += "\nlimits: {logins_per_minute: 1000}\n"
	}
	args = append([]string{"serve", "--listen", address, "--data", data}, args...)
	p := newProcess(t, name, options.Build, config, args, options.Env)
	return &Gateway{Process: p, URL: "http://" + address, Data: data}
}

// ReserveAddress returns a host and port on loopback that nothing else will take.
func ReserveAddress(t testing.TB) string {
	t.Helper()
	port, err := process.ReservePorts()
	Must(t, err)
	return process.Address(port)
}

// Start starts a stopped gateway, and returns once it is connected to the master.
func (g *Gateway) Start(t testing.TB) {
	t.Helper()
	g.Process.Start(t)
	g.AwaitReady(t, true)
}

// AwaitReady waits until /readyz says that the gateway is ready, or that it is not.
func (g *Gateway) AwaitReady(t testing.TB, ready bool) {
	t.Helper()
	AwaitReady(t, g.supervisor, g.URL, ready)
}

// AwaitReady is [Gateway.AwaitReady] for any server with the route /readyz.
func AwaitReady(t testing.TB, server *process.Process, url string, ready bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), Timeout)
	defer cancel()
	Must(t, server.Await(ctx, func(ctx context.Context) error {
		status, body, err := tryGet(ctx, url+"/readyz")
		if err == nil && (status == http.StatusOK) != ready {
			return fmt.Errorf("/readyz says %d %s", status, body)
		}
		return err
	}))
}

// tryGet is for a server that may be down or paused.
func tryGet(ctx context.Context, url string) (status int, body string, err error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return 0, "", err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, string(text), err
}
