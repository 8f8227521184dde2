package store_test

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"saltgate/internal/features/audit"
	"saltgate/internal/lab/services"
	"saltgate/internal/store"
	"saltgate/jobs"
)

// importAndCompare returns the imported database, and the original.
func importAndCompare(t *testing.T, path string) (imported, original *tables, counts []store.TableCount) {
	t.Helper()
	url, before := services.PostgresDatabase(t), tempPath(t)
	must(t, os.WriteFile(before, folder(t, path)[store.FileName], 0o600))
	counts, err := store.Import(t.Context(), path, url)
	must(t, err)
	state, err := store.Inspect(t.Context(), path)
	if err != nil || !strings.Contains(state.MovedTo, "the PostgreSQL database") || state.Format == 7 {
		t.Errorf("the file does not say that it has moved, or the first release would serve it: %+v, %v", state, err)
	}
	imported, original = openURL(t, url), openAt(t, before)
	for name, db := range map[string]*tables{"PostgreSQL": imported, "the file": openAt(t, path)} {
		if diff := cmp.Diff(everything(t, original), everything(t, db), cmp.Exporter(func(reflect.Type) bool { return true })); diff != "" {
			t.Error(name, diff)
		}
	}
	return imported, original, counts
}

func TestEveryFixtureIsImportedWhole(t *testing.T) {
	t.Parallel()
	fixtures, _ := filepath.Glob("../../e2e/upgrade/testdata/format-*/saltgate.db.gz")
	if fixtures == nil {
		t.Fatal("there is no fixture")
	}
	for _, fixture := range fixtures {
		file, err := os.Open(fixture)
		must(t, err)
		packed, err := gzip.NewReader(file)
		must(t, err)
		content, err := io.ReadAll(packed)
		path := tempPath(t)
		must(t, errors.Join(err, file.Close(), os.WriteFile(path, content, 0o600)))
		if imported, _, _ := importAndCompare(t, path); len(listJobs(t, imported, jobs.Query{})) == 0 {
			t.Errorf("%s gave no jobs", fixture)
		}
	}
}

func TestAnImportCopiesEveryTableAndGoesOnCounting(t *testing.T) {
	t.Parallel()
	path := tempPath(t)
	db := openAt(t, path)
	for i, text := range append(awkwardTexts(), "") {
		fill(t, db, fmt.Sprint("id", i), text)
	}
	// The highest numbers belong to rows that are gone.
	commitJobs(t, db, endedJob("gone", 1))
	must(t, errors.Join(db.Commit(t.Context(), jobs.Batch{Deleted: []string{"gone"}}), db.AppendAudit(t.Context(), []audit.Entry{{}}),
		db.PruneAudit(t.Context(), hour(0), 9), db.Close()))

	imported, original, counts := importAndCompare(t, path)
	for _, count := range counts {
		if count.Rows == 0 {
			t.Errorf("%s has no rows; fill must write to it", count.Table)
		}
	}
	var next [2]string
	for i, db := range []*tables{original, imported} {
		fill(t, db, "next", "next")
		next[i] = scalar(t, db.SQL(), "SELECT (SELECT max(position) FROM jobs) || ' ' || (SELECT max(id) FROM audit)")
	}
	if next[0] != next[1] {
		t.Errorf("the next numbers are %s, and on SQLite %s", next[1], next[0])
	}
}

func TestAnImportThatFailsLeavesNothing(t *testing.T) {
	t.Parallel()
	url := services.PostgresDatabase(t)
	refused := func(path, says, query, want string) {
		t.Helper()
		_, err := store.Import(t.Context(), path, url)
		if got := scalar(t, plainPostgres(t, url), query); err == nil || !strings.Contains(err.Error(), says) || got != want {
			t.Errorf("got %v and then %q, want %q and %q", err, got, says, want)
		}
	}
	refused(crashed(t, "PRAGMA user_version = 999"), "upgrade Saltgate", listPostgresTables, "")
	refused(crashed(t, "PRAGMA user_version = 6"), "before the first release", listPostgresTables, "")
	refused(crashed(t, "CREATE TABLE extra (a)"), "extra", listPostgresTables, "")
	refused(crashed(t, "PRAGMA foreign_keys = 0; INSERT INTO requests VALUES (99, x'00')"), "table requests", listPostgresTables, "")

	const countJobs = "SELECT count(*) FROM jobs"
	good, db := crashed(t, "SELECT 1"), openURL(t, url)
	plainPostgres(t, url, "INSERT INTO cluster VALUES (true, '', '', 'a gateway', 0, 0, 0, 0, '', '')")
	refused(good, "a gateway serves it", countJobs, "0")
	plainPostgres(t, url, "UPDATE cluster SET holder = ''")
	must(t, db.SaveChatFollow(t.Context(), "job", []byte{1}))
	refused(good, "chat_follows has rows", countJobs, "0")
	must(t, db.DeleteChatFollow(t.Context(), "job"))
	_, err := store.Import(t.Context(), good, url)
	must(t, err)
	refused(good, "it has moved", countJobs, "1")
	refused(crashed(t, "SELECT 1"), "not empty", countJobs, "1")
}
