package cluster_test

import (
	"database/sql"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"

	"saltgate/e2e/harness"
	"saltgate/internal/lab/services"
	"saltgate/internal/rules/diagnose"
)

// whileStopped stops the gateways, starts them again, and wants the admin's session to have ended.
func (w *world) whileStopped(t *testing.T, work func()) {
	t.Helper()
	for _, g := range w.Gateways {
		g.Stop(t)
	}
	work()
	for _, g := range w.Gateways {
		g.Start(t)
	}
	w.AwaitHealthy(t)
	w.admin(t).Get("/v1/me").Want(http.StatusUnauthorized)
	w.session = w.Leader(t).Login(t, harness.Admin)
}

func testRestore(t *testing.T, w *world) {
	c, journal := w.admin(t), harness.NewJournal(t)
	rollout := c.Submit(journal.Job(eastMinions, "*", onEast+`, "rollout": {"batch": 1}`)).ID
	harness.Eventually(t, "the first minion starts", func() bool { return len(journal.Starts()) == 1 })
	dump := services.DumpPostgres(t, w.Database)
	journal.Release(t)
	harness.WantSuccess(t, c.Wait(rollout), "")
	// The connectors must outlive this, or the cluster is not healthy again.
	for _, connector := range w.Connectors {
		harness.Must(t, syscall.Kill(connector.PID(), syscall.SIGHUP))
	}

	w.whileStopped(t, func() { services.LoadPostgres(t, w.Database, dump) })
	if job := w.admin(t).Wait(rollout); job.Status != diagnose.Unknown {
		t.Errorf("the restored rollout: %s", harness.Show(job))
	}
	journal.WantOnce(t, eastMinions...)

	// A copy of PostgreSQL's own files shows no sign of a dump. Only JetStream can tell.
	db, err := sql.Open("pgx", w.Database)
	harness.Must(t, err)
	defer db.Close()
	w.whileStopped(t, func() {
		_, err := db.ExecContext(t.Context(), `UPDATE cluster SET position = position - 1, relayed = least(relayed, position - 1)`)
		harness.Must(t, err)
	})
}

func testLostKey(t *testing.T, w *world) {
	config := w.Gateways[0].Config
	wantRefusal := func(says string, command ...string) {
		t.Helper()
		said, err := exec.CommandContext(t.Context(), harness.Binary(t), append(command, "--config", config)...).CombinedOutput()
		if err == nil || !strings.Contains(string(said), says) {
			t.Errorf("%s: %v\n%s", command, err, said)
		}
	}
	harness.Must(t, os.WriteFile(w.fleet.keyFile, []byte(strings.Repeat("a1", 32)), 0o600))
	wantRefusal("is not the key of the cluster", "serve", "--listen", "127.0.0.1:0")
	wantRefusal("stop all gateways first", "reset", "key")
	w.whileStopped(t, func() {
		harness.Output(t, "reset", "key", "--config", config)
		for _, master := range []harness.NamedMaster{w.east, w.west} {
			w.Connectors[master.Name].Stop(t)
			w.Connectors[master.Name] = w.NewConnector(w.owner, master, w.ConnectorKey(t, master.Name))
			w.Connectors[master.Name].Start(t)
		}
	})
	journal := harness.NewJournal(t)
	harness.WantSuccess(t, w.admin(t).Run(journal.Job(eastMinions, "none", onEast)), "")
}
