package bench

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"saltgate/bench/replay"
	"saltgate/e2e/harness"
	"saltgate/internal/base/paging"
	"saltgate/internal/base/value"
	"saltgate/internal/lab"
	"saltgate/jobs"
)

// reader is one user on a kept connection. Unlike [harness.Client], it is fast enough to time.
type reader struct {
	b          *testing.B
	url, token string
	client     *http.Client
}

func newReader(b *testing.B, g *gateway, user lab.User) *reader {
	client := &http.Client{Transport: &http.Transport{DisableCompression: true}, Timeout: harness.Timeout}
	b.Cleanup(client.CloseIdleConnections)
	return &reader{b, g.URL, g.running.Login(b, user).Token, client}
}

// do decodes the reply, unless into is nil.
func (r *reader) do(method, path, body string, into any) {
	r.b.Helper()
	request, err := http.NewRequestWithContext(r.b.Context(), method, r.url+path, strings.NewReader(body))
	harness.Must(r.b, err)
	request.Header.Set("Authorization", "Bearer "+r.token)
	response, err := r.client.Do(request)
	harness.Must(r.b, err)
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		text, _ := io.ReadAll(response.Body)
		r.b.Fatalf("%s %s gave %s: %s", method, path, response.Status, text)
	}
	if into != nil {
		harness.Must(r.b, json.NewDecoder(response.Body).Decode(into))
	}
	_, err = io.Copy(io.Discard, response.Body)
	harness.Must(r.b, err)
}

func (r *reader) get(path string, into any) { r.do(http.MethodGet, path, "", into) }

// timer returns a peer for [measure.InTurns].
func (r *reader) timer(path string) func() time.Duration {
	return func() time.Duration {
		began := time.Now()
		r.get(path, nil)
		return time.Since(began)
	}
}

// partOwner has rights on the first 1,000 minions of a fleet.
var partOwner = lab.User{Name: "part", Password: "part-Pw-7d02e1", ACL: []any{value.MapOf("web000*", []any{".*"})}}

// fleet is a gateway in front of replayed minions, which answer only as a load tells them to.
type fleet struct {
	*gateway
	b         *testing.B
	master    *replay.Master
	data      string
	admin     *reader
	published chan replay.Job
}

func startFleet(b *testing.B, minions int) *fleet {
	f := &fleet{b: b, data: b.TempDir(), published: make(chan replay.Job, 1)}
	f.master = replay.Start(b, replay.Options{Minions: minions, Users: []lab.User{harness.Admin, partOwner}})
	f.master.OnPublish(func(job replay.Job) {
		if job.User == harness.Admin.Name { // not a probe
			f.published <- job
		}
	})
	f.start()
	return f
}

func (f *fleet) start() {
	f.gateway = startGateway(f.b, f.master, f.data, "")
	f.admin = newReader(f.b, f.gateway, harness.Admin)
}

func (f *fleet) submit(body string) (id string, published replay.Job) {
	var job jobs.Job
	f.admin.do(http.MethodPost, "/v1/jobs", body, &job)
	return job.ID, <-f.published
}

// await returns once the job's end is on disk.
func (f *fleet) await(id string) (job jobs.Job) {
	f.admin.get("/v1/jobs/"+id+"?wait=true", &job)
	if !job.Ended {
		f.b.Fatalf("the job has not ended: %+v", job.Counts)
	}
	return job
}

// verify restarts the gateway, reads back each minion's result, and stops it.
func (f *fleet) verify(id string, want func(minion int) json.RawMessage) {
	f.Stop()
	profiles := *profile
	*profile = "" // or they would replace those of the load
	f.start()
	*profile = profiles
	defer f.Stop()
	f.readBack(id, want)
}

func (f *fleet) readBack(id string, want func(minion int) json.RawMessage) {
	read := 0
	cursor := new("")
	for cursor != nil {
		var page paging.Page[jobs.Minion]
		f.admin.get("/v1/jobs/"+id+"/minions?limit=500&cursor="+*cursor, &page)
		for _, m := range page.Items {
			if m.ID != replay.MinionID(read) || !bytes.Equal(m.Result, want(read)) {
				f.b.Fatalf("minion %d was stored as %s, %s, with %.300s", read, m.ID, m.Status, m.Result)
			}
			read++
		}
		cursor = page.Next
	}
	if read != len(f.master.Minions()) {
		f.b.Fatalf("%d of %d returns were stored", read, len(f.master.Minions()))
	}
}
