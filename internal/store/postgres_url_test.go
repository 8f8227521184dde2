package store_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"saltgate/internal/base/retry"
	"saltgate/internal/lab/services"
	"saltgate/internal/store"
	"saltgate/jobs"
)

// These URLs are only parsed.
func TestAURLOffLoopbackMustChooseItsSSLMode(t *testing.T) {
	t.Setenv("PGSSLMODE", "")
	for place, refused := range map[string]bool{
		"db.example.com/s": true, "192.0.2.1:5432/s": true, "127.0.0.1,db.example.com/s": true, "db.example.com,localhost/s": true,
		"/s?host=db.example.com": true, "db.example.com/s?sslrootcert=": true,

		"127.0.0.1/s": false, "localhost/s": false, "[::1]/s": false, "/s?host=/run/postgresql": false,
		"db.example.com/s?sslmode=verify-full": false, "db.example.com/s?sslmode=disable": false,
		"db.example.com/s?sslrootcert=system": false,
	} {
		_, err := store.ParsePostgresURL("postgres://saltgate:hush@" + place)
		if refused != (err != nil) || refused && !strings.Contains(err.Error(), "add sslmode=verify-full") {
			t.Errorf("%s: got %v", place, err)
		}
	}
	t.Setenv("PGSSLMODE", "require")
	_, err := store.ParsePostgresURL("postgres://saltgate@db.example.com/s")
	must(t, err)
}

func TestAnOptionThatCannotWorkIsRefusedByName(t *testing.T) {
	t.Parallel()
	url := services.PostgresDatabase(t)
	for option, says := range map[string]string{
		"keepalives=1&keepalives_idle=30": "remove keepalives, keepalives_idle",
		"gssencmode=disable":              "remove gssencmode",
		"scram_client_key=hush":           "remove scram_client_key",
		"sslmod=require":                  `"sslmod"`,
		"shared_buffers=1GB":              `"shared_buffers"`,
	} {
		_, openErr := store.OpenPostgres(t.Context(), url+"&"+option)
		_, inspectErr := store.InspectPostgres(t.Context(), url+"&"+option)
		for _, err := range []error{openErr, inspectErr} {
			if !errors.Is(err, store.ErrBadURL) || errors.Is(err, store.ErrUnavailable) ||
				!strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "hush") || holdsPassword(err) {
				t.Errorf("%s: got %v, want %q", option, err, says)
			}
		}
	}
}

func TestARotatedPasswordFileIsReadAtTheNextConnect(t *testing.T) {
	t.Parallel()
	server := services.StartPostgres(t, services.PostgresOptions{})
	url, passfile := server.NewDatabase(t), filepath.Join(t.TempDir(), "pgpass")
	must(t, os.WriteFile(passfile, []byte("*:*:*:*:"+services.PostgresPassword+"\n"), 0o600))
	db := watched(t, strings.Replace(url, ":"+services.PostgresPassword, "", 1)+"&passfile="+passfile, time.Minute)
	commitJobs(t, db, endedJob("before", 1))

	plainPostgres(t, url, "ALTER ROLE saltgate PASSWORD 'rotated'")
	must(t, os.WriteFile(passfile, []byte("*:*:*:*:rotated\n"), 0o600))
	server.Stop(t)
	<-db.handle.Available().Done()
	server.Start(t)
	deadline, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for db.handle.Available().Err() != nil && deadline.Err() == nil {
		retry.Sleep(deadline, store.WatchInterval)
	}
	commitJobs(t, db, endedJob("after", 1))
	if got := idsOf(listJobs(t, db, jobs.Query{})); got != "after before" {
		t.Errorf("got %q", got)
	}
	must(t, db.SQL().PingContext(t.Context()))
}

func TestAGatewayThatDiesInAMigrationLosesItsLocks(t *testing.T) {
	t.Parallel()
	url := services.PostgresDatabase(t)
	running := openWithTimeout(t, url, time.Minute)
	config, err := store.ParsePostgresURL(url)
	must(t, err)
	err = store.AdminTransaction(t.Context(), config, func(tx pgx.Tx) error {
		must(t, store.MigratePostgres(t.Context(), tx, append(store.PostgresMigrations(), "ALTER TABLE jobs ADD later bigint;")))
		// Each of these waits until the server ends this transaction.
		commitJobs(t, running, endedJob("running", 1))
		commitJobs(t, openURL(t, url), endedJob("started", 1))
		return nil
	})
	if got := idsOf(listJobs(t, running, jobs.Query{})); got != "started running" || !errors.Is(err, store.ErrUnavailable) {
		t.Errorf("got %q after %v", got, err)
	}
}
