package store_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"saltgate/internal/store"
	"saltgate/jobs"
)

// folder returns the files beside path. SQLite's -shm is an index that each reader rebuilds,
// so only its being there counts.
func folder(t *testing.T, path string) map[string][]byte {
	t.Helper()
	entries, err := os.ReadDir(filepath.Dir(path))
	must(t, err)
	files := map[string][]byte{}
	for _, entry := range entries {
		files[entry.Name()] = nil
		if !strings.HasSuffix(entry.Name(), "-shm") {
			files[entry.Name()], err = os.ReadFile(filepath.Join(filepath.Dir(path), entry.Name()))
			must(t, err)
		}
	}
	return files
}

// crashed returns a database as a killed process leaves it, with its last commit only in the log.
func crashed(t *testing.T, statement string) string {
	t.Helper()
	live, path := tempPath(t), tempPath(t)
	db := openAt(t, live)
	commitJobs(t, db, endedJob("a", 1, "web1"))
	_, err := db.SQL().ExecContext(t.Context(), statement)
	must(t, err)
	for _, suffix := range []string{"", "-wal", "-shm"} {
		content, err := os.ReadFile(live + suffix)
		must(t, errors.Join(err, os.WriteFile(path+suffix, content, 0o600)))
	}
	return path
}

func TestABackupHoldsEachAcknowledgedCommitWhole(t *testing.T) {
	path := tempPath(t)
	db := openAt(t, path)
	var committed atomic.Int64
	var writing sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	defer func() { stop(); writing.Wait() }()
	commitJobs(t, db, endedJob("0", 1, "web1", "web2", "web3"))
	committed.Store(1)
	writing.Go(func() {
		for ctx.Err() == nil {
			job := endedJob(fmt.Sprint(committed.Load()), 1, "web1", "web2", "web3")
			if err := db.Commit(t.Context(), jobs.Batch{Changes: []jobs.Change{job}}); err != nil {
				t.Errorf("a commit during a backup: %v", err)
				return
			}
			committed.Add(1)
		}
	})
	for range 3 {
		target, before := tempPath(t), int(committed.Load())
		must(t, store.Backup(t.Context(), path, target))
		info, err := os.Stat(target)
		must(t, err)
		if info.Mode().Perm() != 0o600 || len(folder(t, target)) != 1 {
			t.Errorf("the backup has the mode %v, and its folder %d files", info.Mode(), len(folder(t, target)))
		}
		restored := openAt(t, target)
		count, _ := strconv.Atoi(scalar(t, restored.SQL(), "SELECT count(*) FROM jobs"))
		if count < before {
			t.Errorf("the backup has %d jobs, and %d were acknowledged before it", count, before)
		}
		parts := readJobs(t, restored, func(r jobs.Reader) ([]jobs.MinionRecord, error) {
			return r.Minions(fmt.Sprint(count-1), jobs.MinionQuery{})
		})
		if len(parts) != 3 {
			t.Errorf("its last job has %d of 3 minions", len(parts))
		}
	}
}

func TestABackupChangesNothingAtItsSource(t *testing.T) {
	stopped := tempPath(t)
	db := openAt(t, stopped)
	commitJobs(t, db, endedJob("a", 1, "web1"))
	must(t, db.Close())
	for name, path := range map[string]string{"after a stop": stopped, "after a crash": crashed(t, "SELECT 1")} {
		target, before := filepath.Join(t.TempDir(), "odd 'name'?#%41"), folder(t, path)
		must(t, store.Backup(t.Context(), path, target))
		if got := idsOf(listJobs(t, openAt(t, target), jobs.Query{})); got != "a" || !cmp.Equal(before, folder(t, path)) {
			t.Errorf("%s: the backup has the jobs %q, or the source changed", name, got)
		}
	}
}

func TestABackupThatFailsLeavesNoFileAndReplacesNone(t *testing.T) {
	good, empty, text := crashed(t, "SELECT 1"), tempPath(t), tempPath(t)
	must(t, errors.Join(os.WriteFile(empty, nil, 0o600), os.WriteFile(text, bytes.Repeat([]byte("notes\n"), 500), 0o600)))
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	for _, c := range []struct {
		ctx                  context.Context
		source, target, says string
	}{
		{t.Context(), good, "earlier.db", "replaces nothing"},
		{t.Context(), good, "missing/new.db", "cannot write in"},
		{t.Context(), tempPath(t), "new.db", "no such file"},
		{t.Context(), empty, "new.db", "is empty"},
		{t.Context(), text, "new.db", "not a database"},
		{t.Context(), crashed(t, "PRAGMA user_version = 999"), "new.db", "upgrade Saltgate"},
		{t.Context(), crashed(t, "PRAGMA user_version = 6"), "new.db", "before the first release"},
		{canceled, good, "new.db", "canceled"},
	} {
		earlier := filepath.Join(t.TempDir(), "earlier.db")
		must(t, os.WriteFile(earlier, []byte("kept"), 0o600))
		err := store.Backup(c.ctx, c.source, filepath.Join(filepath.Dir(earlier), c.target))
		if err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("got %v, want %q", err, c.says)
		}
		if d := cmp.Diff(map[string][]byte{"earlier.db": []byte("kept")}, folder(t, earlier)); d != "" {
			t.Errorf("after %q:\n%s", c.says, d)
		}
	}
}

func TestANewerDatabaseIsLeftAsItIsAfterACrashToo(t *testing.T) {
	path := crashed(t, "PRAGMA user_version = 999")
	before := folder(t, path)
	if _, err := store.Open(t.Context(), path); !errors.Is(err, store.ErrNewer) {
		t.Errorf("got %v, want ErrNewer", err)
	}
	if !cmp.Equal(before, folder(t, path)) {
		t.Error("the database or its log changed")
	}
}
