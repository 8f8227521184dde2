package identity

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"saltgate/e2e/harness"
	"saltgate/internal/rules/diagnose"
)

var bothMinions = []string{"db1", "web1"}

const oneByOne = `, "rollout": {"batch": 1}`

// flags name a gateway's files to another command.
func (w *world) flags(g *harness.Gateway, command ...string) []string {
	return append(command, "--config", g.Config, "--data", g.Data, "--salt-config", w.lab.ConfigDir(), "--listen", "127.0.0.1:0")
}

func (w *world) testRestore(t *testing.T) {
	g := harness.StartGateway(t, w.lab, w.config)
	admin, journal := g.Login(t, harness.Admin), harness.NewJournal(t)
	kept, keptID := w.newKey(t, g, admin, `{"name": "kept"}`)
	leaked, leakedID := w.newKey(t, g, admin, `{"name": "leaked"}`)
	rollout := kept.Submit(journal.Job(bothMinions, "db1", oneByOne)).ID
	journal.AwaitStart(t, "db1")
	backup := strings.TrimSpace(harness.Output(t, w.flags(g, "backup", t.TempDir())...))

	harness.Must(t, syscall.Kill(g.PID(), syscall.SIGHUP))
	harness.Eventually(t, "the gateway takes SIGHUP", func() bool { return strings.Contains(g.Log(), "asked to reload") })
	journal.Release(t)
	harness.WantSuccess(t, admin.Wait(rollout), "")
	admin.Do(http.MethodDelete, "/v1/keys/"+leakedID, "").Want(http.StatusNoContent)
	g.Kill()
	harness.Output(t, w.flags(g, "restore", backup)...)
	g.Start(t)

	admin.Get("/v1/me").Want(http.StatusUnauthorized)
	leaked.Post("/v1/jobs", ping).Problem(http.StatusUnauthorized, "key_unconfirmed")
	admin = g.Login(t, harness.Admin)
	if job := admin.Wait(rollout); job.Status != diagnose.Unknown {
		t.Errorf("the restored rollout: %s", harness.Show(job))
	}
	journal.WantOnce(t, bothMinions...)
	if listed := admin.Get("/v1/keys").Want(http.StatusOK).Body; strings.Count(listed, `"status":"unconfirmed"`) != 2 {
		t.Errorf("the keys are %s", listed)
	}

	g.Login(t, harness.Limited).Post("/v1/keys/"+keptID+"/confirm", "").Problem(http.StatusForbidden, "forbidden")
	admin.Post("/v1/keys/k_NONE/confirm", "").Problem(http.StatusNotFound, "key_not_found")
	admin.Post("/v1/keys/"+keptID+"/confirm", "").Want(http.StatusOK)
	w.wantRunsAs(t, kept, harness.Admin.Name)
	kept.Post("/v1/keys/"+leakedID+"/confirm", "").Problem(http.StatusForbidden, "forbidden")
	leaked.Get("/v1/me").Problem(http.StatusUnauthorized, "key_unconfirmed")
	for _, query := range []string{"action=database.restore", "action=key.confirm&outcome=ok&subject=" + keptID} {
		if entries := trail(admin, query); len(entries) != 1 {
			t.Errorf("%s has the entries %+v", query, entries)
		}
	}
}

func (w *world) testLostKey(t *testing.T) {
	g := harness.StartGateway(t, w.lab, harness.AllowSlowMinions)
	admin, journal := g.Login(t, harness.Admin), harness.NewJournal(t)
	rollout := admin.Submit(journal.Job(bothMinions, "db1", oneByOne)).ID
	journal.AwaitStart(t, "db1")
	g.Stop(t)
	harness.Must(t, os.Remove(filepath.Join(g.Data, "saltgate.key")))
	for _, command := range []string{"serve", "doctor"} {
		said, err := exec.CommandContext(t.Context(), harness.Binary(t), w.flags(g, command)...).CombinedOutput()
		if err == nil || !strings.Contains(string(said), "saltgate.key is missing") || !strings.Contains(string(said), "saltgate reset key") {
			t.Errorf("%s: %v\n%s", command, err, said)
		}
	}

	harness.Output(t, w.flags(g, "reset", "key")...)
	g.Start(t)
	journal.Release(t)
	admin.Get("/v1/me").Want(http.StatusUnauthorized)
	admin = g.Login(t, harness.Admin)
	if job := admin.Wait(rollout); job.Counts.Succeeded != 1 || job.Status != diagnose.Unknown {
		t.Errorf("the rollout whose request cannot be read: %s", harness.Show(job))
	}
	journal.WantOnce(t, "db1")
	admin.Post("/v1/jobs/"+rollout+"/rerun", "{}").Problem(http.StatusGone, "key_file_lost")
	harness.WantSuccess(t, admin.Run(ping), "true")
}
