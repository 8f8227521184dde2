package gateway_test

import (
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"saltgate/internal/app/gateway"
	"saltgate/internal/app/storage"
	"saltgate/internal/base/seal"
	"saltgate/internal/config"
	"saltgate/internal/lab/services"
)

func TestAClusterTellsARestoreFromARestartAndOutlivesItsKey(t *testing.T) {
	t.Parallel()
	cfg := config.Default()
	cfg.Listen, cfg.KeyFile = "127.0.0.1:0", filepath.Join(t.TempDir(), "key")
	cfg.Cluster.Postgres, cfg.Cluster.Masters = services.PostgresDatabase(t), []string{"east"}
	cfg.Cluster.NATS.URLs = []string{services.StartNATS(t, services.NATSOptions{NoTLS: true}).URL}
	must(seal.Open(cfg.KeyFile))
	db := must(sql.Open("pgx", cfg.Cluster.Postgres+"&application_name=test"))
	defer db.Close()
	serve := func(wantAudit string) {
		t.Helper()
		_, stop := start(t, cfg)
		// A term begins with its gap, if it has one.
		awaitTrue(t, db, `SELECT holder != '' AND last_commit != 'setback' FROM cluster`)
		stop()
		var got string
		const actions = `SELECT coalesce(string_agg(convert_from(action, 'UTF8'), ' ' ORDER BY id), '') FROM audit`
		if err := db.QueryRow(actions).Scan(&got); err != nil || got != wantAudit {
			t.Fatalf("the audit trail has %q, want %q (%v)", got, wantAudit, err)
		}
	}

	serve("")
	must(db.Exec(`UPDATE cluster SET last_commit = 'setback'`)) // as after a failover, which gives JetStream a gap
	serve("")
	must(db.Exec(`UPDATE cluster SET position = 0, relayed = 0`))
	serve("database.restore")

	write(t, cfg.KeyFile, []byte(strings.Repeat("a1", 32)))
	if err := gateway.Run(t.Context(), cfg, gateway.Options{}); err == nil || !strings.Contains(err.Error(), "saltgate reset key") {
		t.Fatalf("with another key: %v", err)
	}
	if err := os.Remove(cfg.KeyFile); err != nil {
		t.Fatal(err)
	}
	// PostgreSQL lists a closed connection for a moment.
	awaitTrue(t, db, `SELECT count(*) = 0 FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'saltgate'`)
	must(storage.ResetClusterKey(t.Context(), cfg.Cluster.Postgres, cfg.KeyFile))
	serve("database.restore database.rekey")
}

func awaitTrue(t *testing.T, db *sql.DB, query string) {
	t.Helper()
	var holds bool
	for deadline := time.Now().Add(time.Minute); !holds; time.Sleep(20 * time.Millisecond) {
		if err := db.QueryRow(query).Scan(&holds); err != nil || time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s: %v", query, err)
		}
	}
}
