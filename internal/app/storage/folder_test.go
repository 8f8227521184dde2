package storage_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"saltgate/auth"
	"saltgate/internal/app/storage"
	"saltgate/internal/config"
	"saltgate/internal/lab/services"
	"saltgate/internal/store"
	"saltgate/internal/store/authstore"
)

// world is a data folder, with what its starts have logged.
type world struct {
	*testing.T
	storage.Folder
	dir, database, key string
	log                strings.Builder
}

func newWorld(t *testing.T) *world {
	cfg := config.Default()
	cfg.Data = t.TempDir()
	folder := storage.FolderOf(cfg)
	return &world{T: t, Folder: folder, dir: cfg.Data, database: folder.DatabasePath(), key: cfg.KeyPath()}
}

// servedWorld has one session and one API key.
func servedWorld(t *testing.T) *world {
	w := newWorld(t)
	w.serve(func(o *storage.Opened) {
		tables, later := authstore.New(o.DB), time.Now().Add(time.Hour)
		w.must(tables.SaveSession(w.Context(), auth.SessionRecord{ID: "session", Sealed: []byte{1}, ExpiresAt: later}))
		w.must(tables.AddKey(w.Context(), auth.Key{ID: "key", Hash: []byte{1}, ExpiresAt: later}, 1))
	})
	return w
}

// releasedWorld is as the first release left it.
func releasedWorld(t *testing.T) *world {
	const fixture = "../../../e2e/upgrade/testdata/format-007/"
	w := newWorld(t)
	packed, err := gzip.NewReader(bytes.NewReader(w.read(fixture + "saltgate.db.gz")))
	w.must(err)
	content, err := io.ReadAll(packed)
	w.must(err)
	w.write(w.database, content)
	w.write(w.key, w.read(fixture+"test-only.key"))
	w.write(filepath.Join(w.dir, store.LockName), nil)
	return w
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) read(path string) []byte {
	w.Helper()
	content, err := os.ReadFile(path)
	w.must(err)
	return content
}

func (w *world) write(path string, content []byte) {
	w.Helper()
	w.must(os.WriteFile(path, content, 0o600))
}

func (w *world) serve(work func(*storage.Opened)) {
	w.Helper()
	opened, err := w.Open(w.Context(), slog.New(slog.NewTextHandler(&w.log, nil)))
	w.must(err)
	work(opened)
	w.must(opened.Close())
}

func (w *world) query(o *storage.Opened, query string) (text string) {
	w.Helper()
	w.must(o.DB.SQL().QueryRow(query).Scan(&text))
	return text
}

// want starts and stops, and checks what has become of the session and the API key of [servedWorld].
func (w *world) want(sessionsAndKey string) {
	w.Helper()
	w.serve(func(o *storage.Opened) {
		w.Helper()
		keys, err := authstore.New(o.DB).Keys(w.Context(), auth.KeyFilter{Limit: 1})
		w.must(err)
		got := w.query(o, "SELECT count(*) FROM sessions")
		for _, key := range keys {
			got += " " + key.Status()
		}
		if got != sessionsAndKey {
			w.Errorf("got %q, want %q", got, sessionsAndKey)
		}
	})
}

func (w *world) files() map[string]string {
	files := map[string]string{}
	for _, path := range []string{w.database, w.database + "-wal", w.key} {
		if content, err := os.ReadFile(path); err == nil {
			files[path] = string(content)
		}
	}
	return files
}

// wantRefused tries twice, since a refusal must leave nothing that lets the next start pass.
func (w *world) wantRefused(says ...string) {
	w.Helper()
	before := w.files()
	for range 2 {
		_, err := w.Open(w.Context(), slog.New(slog.DiscardHandler))
		for _, text := range says {
			if err == nil || !strings.Contains(err.Error(), text) {
				w.Fatalf("got %v, want %q", err, text)
			}
		}
	}
	if !cmp.Equal(before, w.files()) {
		w.Error("a start that was refused changed the files")
	}
}

func (w *world) backUp() string {
	w.Helper()
	backup := filepath.Join(w.TempDir(), "backup.db")
	w.must(store.Backup(w.Context(), w.database, backup))
	return backup
}

// onBothFormats runs a test on a folder of this version, and on one of the first release.
func onBothFormats(t *testing.T, name string, test func(*world)) {
	for format, newWorld := range map[string]func(*testing.T) *world{"now": servedWorld, "released": releasedWorld} {
		t.Run(name+"/"+format, func(t *testing.T) {
			t.Parallel()
			test(newWorld(t))
		})
	}
}

func TestALostDatabaseStopsTheStartUntilItIsRestoredOrGivenUp(t *testing.T) {
	for _, c := range []struct {
		name, says string
		harm       func(*world)
	}{
		{"emptied", "cut to 0 bytes", func(w *world) { w.write(w.database, nil) }},
		{"gone", "is missing", func(w *world) { w.must(os.Remove(w.database)) }},
		{"halved", "damaged", func(w *world) { w.write(w.database, w.read(w.database)[:100_000]) }},
		{"overwritten", "damaged", func(w *world) { w.write(w.database, bytes.Repeat([]byte("notes\n"), 5000)) }},
		{"one bad page", "damaged", func(w *world) {
			content := w.read(w.database)
			copy(content[20*4096:], bytes.Repeat([]byte{0xAA}, 4096))
			w.write(w.database, content)
		}},
		{"a backup under another file's log", "belongs to the database that it replaced", func(w *world) {
			w.write(w.database, w.read(w.backUp()))
			w.write(w.database+"-wal", []byte("frames"))
		}},
	} {
		onBothFormats(t, c.name, func(w *world) {
			backup := w.backUp()
			c.harm(w)
			w.wantRefused(c.says, w.database, "saltgate restore", "saltgate reset history")
			_, err := w.Restore(w.Context(), backup)
			w.must(err)
			w.serve(func(o *storage.Opened) {
				if w.query(o, "SELECT count(*) FROM api_keys") == "0" {
					w.Error("the backup's records are not there")
				}
			})

			c.harm(w)
			harmed, gone := os.ReadFile(w.database)
			keptIn, err := w.ResetHistory(w.Context())
			w.must(err)
			if gone == nil && !bytes.Equal(harmed, w.read(filepath.Join(keptIn, store.FileName))) {
				w.Error("the harmed file was not kept")
			}
			w.want("0")
		})
	}
}

func TestAKeyThatWasMadeFirstIsNoLoss(t *testing.T) {
	w := newWorld(t)
	made, err := w.Key(w.Context())
	w.must(err)
	w.serve(func(o *storage.Opened) {
		if o.Key.Check() != made.Check() || !strings.Contains(w.log.String(), "the history starts empty") {
			t.Errorf("it has another key, or logged only %q", &w.log)
		}
	})
	w.want("0")
}

func TestALostKeyStopsTheStartUntilItIsBackOrGivenUp(t *testing.T) {
	for says, harm := range map[string]func(*world){
		"is missing":       func(w *world) { w.must(os.Remove(w.key)) },
		"is not the key":   func(w *world) { w.write(w.key, bytes.Repeat([]byte("a1"), 32)) },
		"damaged key file": func(w *world) { w.write(w.key, nil) },
	} {
		onBothFormats(t, says, func(w *world) {
			own := w.read(w.key)
			harm(w)
			w.wantRefused(says, w.key, "key_file", "saltgate reset key")
			if _, err := w.Key(w.Context()); err == nil {
				w.Error("a key for the master was made")
			}
			w.write(w.key, own)
			if _, err := w.ResetKey(w.Context()); err == nil || !strings.Contains(err.Error(), "nothing was changed") {
				w.Errorf("a reset with the right key: %v", err)
			}

			harm(w)
			_, err := w.ResetKey(w.Context())
			w.must(err)
			w.want("0 revoked")
			w.write(w.key, own)
			w.wantRefused("is not the key")
		})
	}
}

func TestEveryWayBackInTimeEndsSessionsAndHoldsKeys(t *testing.T) {
	for name, goBack := range map[string]func(*world){
		"restore": func(w *world) {
			_, err := w.Restore(w.Context(), w.backUp())
			w.must(err)
		},
		"a backup that is copied into a new folder": func(w *world) {
			w.write(w.database, w.read(w.backUp()))
			w.must(os.Remove(filepath.Join(w.dir, store.LockName)))
		},
		"a plain copy in a folder with no lock": func(w *world) { w.must(os.Remove(filepath.Join(w.dir, store.LockName))) },
		"the same, after a start that was refused": func(w *world) {
			key := w.read(w.key)
			w.must(os.Remove(filepath.Join(w.dir, store.LockName)))
			w.must(os.Remove(w.key))
			w.wantRefused("is missing")
			w.write(w.key, key)
		},
		"a plain copy in a folder that has started less often": func(w *world) {
			lock := filepath.Join(w.dir, store.LockName)
			young := w.read(lock)
			w.want("1 active")
			w.write(lock, young)
		},
		"a plain copy that is put back": func(w *world) {
			copied := w.read(w.database)
			w.want("1 active")
			w.write(w.database, copied)
		},
		"a plain copy from the last run": func(w *world) {
			var copied []byte
			w.serve(func(o *storage.Opened) {
				w.must(o.DB.Checkpoint(w.Context()))
				copied = w.read(w.database)
			})
			w.write(w.database, copied)
		},
		"a snapshot": func(w *world) {
			_, err := w.RestoreInPlace(w.Context())
			w.must(err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := servedWorld(t)
			goBack(w)
			w.want("0 unconfirmed")
			w.serve(func(o *storage.Opened) {
				w.must(authstore.New(o.DB).ConfirmKey(w.Context(), "key"))
				if got := w.query(o, "SELECT group_concat(action) FROM audit"); got != "database.restore" {
					t.Errorf("the audit trail has %q", got)
				}
			})
			w.want("0 active")
		})
	}
}

func TestAFolderThatIsMovedWholeIsNoRestore(t *testing.T) {
	old, w := servedWorld(t), newWorld(t)
	for _, name := range []string{store.FileName, "saltgate.key", store.LockName} {
		w.write(filepath.Join(w.dir, name), w.read(filepath.Join(old.dir, name)))
	}
	w.want("1 active")
}

func TestACrashBeforeTheLockIsWrittenIsNoRestore(t *testing.T) {
	w := servedWorld(t)
	lock := filepath.Join(w.dir, store.LockName)
	for range 2 {
		var beforeStop []byte
		w.serve(func(*storage.Opened) { beforeStop = w.read(lock) })
		w.write(lock, beforeStop)
	}
	w.want("1 active")
}

func TestTheFirstReleaseUpgradesWithOrWithoutItsLock(t *testing.T) {
	with, without := releasedWorld(t), releasedWorld(t)
	without.must(os.Remove(filepath.Join(without.dir, store.LockName)))
	for _, w := range []*world{with, without, with, without} {
		w.serve(func(o *storage.Opened) {
			if w.query(o, "SELECT count(*) FROM sessions") == "0" || strings.Contains(w.log.String(), "older copy") {
				t.Errorf("it counts as restored: %s", &w.log)
			}
		})
	}
}

func TestARestoreDestroysNothing(t *testing.T) {
	w := releasedWorld(t)
	backup, original := w.backUp(), w.read(w.database)
	content := w.read(backup)

	for says, bad := range map[string][]byte{"is empty": nil, "damaged": content[:len(content)/2], "not a database": []byte("\x1f\x8bzip")} {
		path := filepath.Join(t.TempDir(), "bad.db")
		w.write(path, bad)
		if _, err := w.Restore(w.Context(), path); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
	first, err := w.Restore(w.Context(), backup)
	w.must(err)
	second, err := w.Restore(w.Context(), backup)
	w.must(err)
	if first.KeptIn == second.KeptIn || !bytes.Equal(original, w.read(filepath.Join(first.KeptIn, store.FileName))) {
		t.Errorf("after two restores, the original is not in %s", first.KeptIn)
	}
	state, err := store.Inspect(w.Context(), w.database)
	if err != nil || state.Format != 7 || !bytes.Equal(content, w.read(backup)) {
		t.Errorf("the backup changed, or its copy is no longer for the version that made it: format %d, %v", state.Format, err)
	}

	w.serve(func(o *storage.Opened) {
		if _, err := w.Restore(w.Context(), backup); err == nil || !strings.Contains(err.Error(), "another Saltgate") {
			t.Errorf("under a running gateway: %v", err)
		}
		if got := w.query(o, "SELECT count(*) FROM sessions"); got != "0" {
			t.Errorf("%s sessions of the release's backup are left", got)
		}
	})
}

func TestARestoreNamesWhatIsWrongWithTheFile(t *testing.T) {
	other := servedWorld(t)
	foreign := other.backUp()
	content := other.read(foreign)
	copy(content[68:], "ELSE") // the application id
	other.write(foreign, content)

	w, unused := servedWorld(t), newWorld(t)
	unused.write(unused.key, w.read(w.key))
	before := w.files()
	for says, given := range map[string]string{
		" is a folder": t.TempDir(), " is another program's": foreign, " was made with another key": other.backUp(),
	} {
		for _, into := range []*world{w, unused} {
			if _, err := into.Restore(t.Context(), given); err == nil || !strings.Contains(err.Error(), given+says) {
				t.Errorf("got %v, want %q", err, given+says)
			}
		}
	}
	if !cmp.Equal(before, w.files()) {
		t.Error("a restore that was refused changed the files")
	}
	w.want("1 active")
	unused.want("0")
}

func TestAnImportedFileSaysThatItHasMoved(t *testing.T) {
	onBothFormats(t, "import", func(w *world) {
		url := services.PostgresDatabase(w.T)
		_, err := w.Import(w.Context(), url)
		w.must(err)
		w.wantRefused("has moved to the PostgreSQL database", "--in-place")

		state, err := store.InspectPostgres(w.Context(), url)
		w.must(err)
		_, err = storage.CheckClusterKey(w.key, state.Key)
		w.must(err)
		another := servedWorld(w.T).key
		if _, err := storage.CheckClusterKey(another, state.Key); err == nil {
			w.Error("the cluster takes another key than that of the file")
		}

		_, err = w.RestoreInPlace(w.Context())
		w.must(err)
		w.serve(func(o *storage.Opened) {
			if got := w.query(o, "SELECT count(*) FROM sessions"); got != "0" {
				w.Errorf("%s sessions are left", got)
			}
		})
	})
}
