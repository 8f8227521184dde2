package lab

import (
	"context"
	"maps"
	"net/http"
	"path/filepath"

	"saltgate/internal/lab/process"
)

// SaltAPI is a real salt-api, serving rest_cherrypy on loopback without TLS. It ends with its lab.
type SaltAPI struct {
	URL string
	// PID is its main process, whose child serves the requests.
	PID int
}

// StartSaltAPI starts salt-api beside the master, and returns once it answers. settings are
// laid over the lab's own under rest_cherrypy, in the master's config. A lab can have one.
func (l *Lab) StartSaltAPI(ctx context.Context, settings map[string]any) (*SaltAPI, error) {
	port, err := process.ReservePorts()
	if err != nil {
		return nil, err
	}
	// It has the last of the lab's marks, which no minion will reach.
	d := l.newDaemon("salt-api", "salt-api", "api", l.mark(marksPerLab-1))
	rest := map[string]any{"host": loopback, "port": port, "disable_ssl": true}
	maps.Copy(rest, settings)
	if err := l.SetMasterConfig(map[string]any{"rest_cherrypy": rest}); err != nil {
		return nil, err
	}

	l.lifecycle.Lock()
	defer l.lifecycle.Unlock()
	own := maps.Clone(l.masterConfig)
	own["api_pidfile"], own["api_logfile"] = filepath.Join(l.master.root, "api.pid"), filepath.Join(l.master.root, "api.log")
	if err := d.writeConfig("master", own); err != nil {
		return nil, err
	}
	if err := d.launch(); err != nil {
		return nil, err
	}
	api := &SaltAPI{URL: "http://" + process.Address(port), PID: d.PID()}
	ctx, cancel := withStartLimit(ctx)
	defer cancel()
	return api, d.Await(ctx, api.answers)
}

func (a *SaltAPI) answers(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, a.URL, nil)
	if err != nil {
		return err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}
