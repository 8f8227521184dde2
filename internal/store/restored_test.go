package store_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"saltgate/auth"
	"saltgate/internal/base/seal"
	"saltgate/internal/features/audit"
	"saltgate/internal/lab/services"
	"saltgate/internal/store"
	"saltgate/jobs"
)

// fillWithOpenWork adds an open rollout and a plain open job to one of each record.
func fillWithOpenWork(t *testing.T, db *tables) {
	fill(t, db, "id", "text")
	staged, plain := openJob("staged", 1), openJob("plain", 1)
	staged.Record.Staged, staged.Record.Unsettled, plain.Record.Unsettled = true, true, true
	commitJobs(t, db, staged, plain)
}

func openWork(t *testing.T, db *tables) string {
	keys, err := db.Keys(t.Context(), auth.KeyFilter{Limit: 1})
	must(t, err)
	entries, err := db.Audit(t.Context(), audit.Filter{Limit: 1})
	must(t, err)
	marked := func(id string) bool {
		return readJobs(t, db, func(r jobs.Reader) (jobs.Record, error) { return r.Job(id) }).Restored
	}
	return fmt.Sprintf("sessions=%s hooks=%s key=%s staged=%t plain=%t %s", scalar(t, db.SQL(), "SELECT count(*) FROM sessions"),
		scalar(t, db.SQL(), "SELECT count(*) FROM hook_inbox"), keys[0].Status(), marked("staged"), marked("plain"), entries[0].Action)
}

func TestARestoreLeavesNothingThatActsByItself(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *tables) {
		db := open()
		fillWithOpenWork(t, db)
		report, err := db.handle.MarkRestored(t.Context())
		must(t, err)
		const want = "sessions=0 hooks=0 key=unconfirmed staged=true plain=false database.restore"
		if got := openWork(t, db); got != want || strings.Count(report, ": 1") != 4 {
			t.Errorf("got %q, reported as %q", got, report)
		}
	})
}

func TestANewKeyEndsWhatTheOldOneSealed(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *tables) {
		db := open()
		fillWithOpenWork(t, db)
		key, err := seal.Open(filepath.Join(t.TempDir(), "key"))
		must(t, err)
		_, err = db.handle.ReplaceKey(t.Context(), key)
		must(t, err)
		if got := openWork(t, db); got != "sessions=0 hooks=0 key=revoked staged=true plain=false database.rekey" {
			t.Errorf("got %q", got)
		}
	})
}

func TestADatabaseFromADumpIsToldFromItsOriginal(t *testing.T) {
	t.Parallel()
	want := func(db *store.DB, what string, wanted bool) {
		t.Helper()
		if got, err := db.IsFromDump(t.Context()); got != wanted || err != nil {
			t.Errorf("%s: got %t, %v", what, got, err)
		}
	}
	url := services.PostgresDatabase(t)
	db := openURL(t, url).handle
	want(db, "a new database", false)
	for range 2 { // the second is a dump of a database that was itself restored
		plainPostgres(t, url, "VACUUM (FULL, FREEZE) origin")
		want(db, "after a vacuum", false)
		dump := services.DumpPostgres(t, url)
		url = services.PostgresDatabase(t)
		services.LoadPostgres(t, url, dump)
		db = openURL(t, url).handle
		want(db, "a dump", true)
		_, err := db.MarkRestored(t.Context())
		must(t, err)
		want(db, "once it is marked", false)
	}
}
