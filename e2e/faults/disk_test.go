package faults

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"saltgate/e2e/harness"
	"saltgate/internal/lab"
)

// limitFiles makes the kernel refuse the gateway's writes past a size in any file, which needs no root.
func limitFiles(t *testing.T, g *harness.Gateway, size uint64) {
	var limit unix.Rlimit
	harness.Must(t, unix.Prlimit(g.PID(), unix.RLIMIT_FSIZE, nil, &limit))
	limit.Cur = min(size, limit.Max)
	harness.Must(t, unix.Prlimit(g.PID(), unix.RLIMIT_FSIZE, &limit, nil))
}

// fill submits jobs until the disk has no room for one, and then takes what room is left. It
// returns the ids of the jobs by their names, with "" for the one that was refused.
func fill(t *testing.T, g *harness.Gateway, c *harness.Client, m marks, prefix string) map[string]string {
	journal, err := os.Stat(filepath.Join(g.Data, "saltgate.db-wal"))
	harness.Must(t, err)
	limitFiles(t, g, uint64(journal.Size())+300<<10)
	ids := map[string]string{}
	for name := prefix + "0"; len(ids) < 100; name = prefix + strconv.Itoa(len(ids)) {
		reply := c.Post("/v1/jobs", onSteady(m.job(name, "true")))
		if reply.Status != http.StatusAccepted {
			reply.Problem(http.StatusServiceUnavailable, "storage_failed")
			limitFiles(t, g, uint64(journal.Size()))
			ids[name] = ""
			return ids
		}
		ids[name] = reply.Job().ID
	}
	t.Fatal("the disk never filled")
	return nil
}

func wantOnce(t *testing.T, c *harness.Client, m marks, ids map[string]string) {
	t.Helper()
	for name, id := range ids {
		want := 0
		if id != "" {
			want = 1
			harness.WantSuccess(t, c.Until(id, succeeded), strconv.Quote(name))
		}
		if runs, listed := m.runs(name, steady), len(c.List("label=name="+name)); runs != want || listed != want {
			t.Errorf("%s ran %d times and made %d jobs, want %d", name, runs, listed, want)
		}
	}
}

func testFullDisk(t *testing.T, l *lab.Lab) {
	g, m := harness.StartGateway(t, l, ignoreOthers+"log: {level: warn}"), newMarks(t)
	c := g.Login(t, harness.Admin)
	startGated := func(name string) (id string, finish func()) {
		command, open := m.gate(t, name)
		job := c.Started(c.Submit(onSteady(m.job(name, command))))
		return job.ID, func() {
			open()
			harness.AwaitProcessGone(t, *job.JID)
		}
	}

	during, finish := startGated("during")
	doomed, _ := startGated("doomed")
	ids := fill(t, g, c, m, "first")
	ids["during"] = during
	finish()
	for path, body := range map[string]string{
		"/v1/jobs":   onSteady(m.job("refused", "true")),
		"/v1/login":  fmt.Sprintf(`{"username":%q,"password":%q}`, harness.Admin.Name, harness.Admin.Password),
		"/v1/events": `{"tag":"saltgate/user/refused"}`,
	} {
		reply := c.Post(path, body).Problem(http.StatusServiceUnavailable, "storage_failed")
		if !strings.Contains(reply.Body, "disk may be full") {
			t.Errorf("%s does not name the disk: %s", path, reply.Body)
		}
	}
	ids["refused"] = ""
	reply := c.Post("/v1/jobs/"+doomed+"/cancel", "").Problem(http.StatusServiceUnavailable, "storage_failed")
	if !strings.Contains(reply.Body, "has taken effect") {
		t.Errorf("the cancel goes on, and must say so: %s", reply.Body)
	}
	if c.Job(during).Ended {
		t.Error("a client was told what is not on disk")
	}
	metrics := scrape(t, g)
	if metrics["saltgate_store_commit_failures_total"] == 0 || metrics["saltgate_audit_lost_total"] == 0 ||
		!strings.Contains(g.Log(), "cannot write to the database") {
		t.Error("the metrics or the log do not tell of it")
	}
	limitFiles(t, g, unix.RLIM_INFINITY)
	wantOnce(t, c, m, ids)
	if job := c.Wait(doomed); job.Counts.Canceled != 1 {
		t.Errorf("the cancel was lost: %s", harness.Show(job))
	}

	// This time all that is only in memory is lost.
	killed, finish := startGated("killed")
	ids = fill(t, g, c, m, "second")
	ids["killed"] = killed
	finish()
	g.Kill()
	g.Start(t)
	wantOnce(t, c, m, ids)
}
