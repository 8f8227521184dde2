package lab

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/http"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

// SaltAPI is a real salt-api, serving rest_cherrypy on loopback without TLS. It ends with its lab.
type SaltAPI struct {
	URL string
	// PID is its main process, whose child serves the requests.
	PID int

	daemon *daemon
}

// StartSaltAPI starts salt-api beside the master, and returns once it answers. settings are
// laid over the lab's own under rest_cherrypy, in the master's config. A lab has one at a time.
func (l *Lab) StartSaltAPI(ctx context.Context, settings map[string]any) (*SaltAPI, error) {
	free, err := freePorts()
	if err != nil {
		return nil, err
	}
	// It has the last of the lab's marks, which no minion will reach.
	d := &daemon{name: "salt-api", program: "salt-api", root: filepath.Join(l.dir, "api"), mark: l.mark(marksPerLab - 1)}
	rest := map[string]any{"host": loopback, "port": free.publish, "disable_ssl": true}
	maps.Copy(rest, settings)
	if err := l.SetMasterConfig(map[string]any{"rest_cherrypy": rest}); err != nil {
		return nil, err
	}

	l.lifecycle.Lock()
	defer l.lifecycle.Unlock()
	own := maps.Clone(l.masterConfig)
	own["api_pidfile"], own["api_logfile"] = filepath.Join(l.master.root, "api.pid"), filepath.Join(l.master.root, "api.log")
	if err := l.writeConfig(filepath.Join(d.configDir(), "master"), own); err != nil {
		return nil, err
	}
	if err := l.launch(d); err != nil {
		return nil, err
	}
	api := &SaltAPI{URL: "http://" + net.JoinHostPort(loopback, strconv.Itoa(free.publish)), PID: d.run.pid, daemon: d}
	return api, api.await(ctx)
}

func (a *SaltAPI) await(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, startLimit, fmt.Errorf("no answer in %s", startLimit))
	defer cancel()
	for {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, a.URL, nil)
		if err != nil {
			return err
		}
		request.Close = true
		if response, err := http.DefaultClient.Do(request); err == nil {
			return response.Body.Close()
		}
		select {
		case <-a.daemon.run.exited:
			return fmt.Errorf("salt-api exited%s", lastWords([]*daemon{a.daemon}))
		case <-ctx.Done():
			return fmt.Errorf("wait for salt-api: %w%s", context.Cause(ctx), lastWords([]*daemon{a.daemon}))
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// PIDs lists all of its processes.
func (a *SaltAPI) PIDs() ([]int, error) { return marked(a.daemon.mark) }

// Stop kills its processes, and returns when they are gone.
func (a *SaltAPI) Stop(ctx context.Context) error { return a.daemon.stop(ctx, syscall.SIGKILL) }
