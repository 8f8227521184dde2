package commit_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"saltgate/events"
	"saltgate/internal/store"
	"saltgate/internal/store/commit"
)

// world is a committer with two participants, and a record of what happened in which order.
// The tests of packages events and cluster make commits through a cluster's journal.
type world struct {
	db     *store.DB
	reader *events.Reader
	local  commit.Journal
	// failing names the write that fails.
	failing string
	trace   []string
}

var errFailed = errors.New("it failed")

func newWorld(t *testing.T) *world {
	db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), store.FileName))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	log := events.NewLog(1 << 20)
	reader, _ := log.After("")
	return &world{db: db, reader: reader, local: commit.Local(log)}
}

// write adds a row, and notes how many it found.
func (w *world) write(name string) commit.Write {
	return func(tx *store.Tx) error {
		var rows int
		if _, err := tx.Row(`SELECT count(*) FROM chat_follows`, nil, &rows); err != nil {
			return err
		}
		w.trace = append(w.trace, fmt.Sprint(name, " saw ", rows))
		if name == w.failing {
			return errFailed
		}
		return tx.Queue(`INSERT INTO chat_follows VALUES (?, ?)`, name, []byte{1})
	}
}

func (w *world) participant(name string) commit.Participant {
	return func([]events.Event) commit.Step {
		return commit.Step{Write: w.write(name), Committed: func() { w.trace = append(w.trace, name+" was told") }}
	}
}

// Begin makes the world a journal that also stores something.
func (w *world) Begin(ctx context.Context, change commit.Change) (commit.Entry, error) {
	entry, err := w.local.Begin(ctx, change)
	return commit.Entry{Write: w.write("journal"), Finish: entry.Finish}, err
}

func (w *world) Settle(ctx context.Context) error { return w.local.Settle(ctx) }

func (w *world) logged() int {
	batch, _ := w.reader.Read(nil)
	return len(batch)
}

var news = []events.Event{{Type: events.TypeSalt}}

func TestAllParticipantsWriteInOrderOrNoneDoes(t *testing.T) {
	for failing, want := range map[string]string{
		"":        "journal saw 0, change saw 1, first saw 2, second saw 3, first was told, second was told; 4 rows, 1 events",
		"journal": "journal saw 0; 0 rows, 0 events",
		"change":  "journal saw 0, change saw 1; 0 rows, 0 events",
		"second":  "journal saw 0, change saw 1, first saw 2, second saw 3; 0 rows, 0 events",
	} {
		w := newWorld(t)
		w.failing = failing
		committer := commit.New(w.db, w, w.participant("first"), w.participant("second"))
		err := committer.Commit(t.Context(), commit.Change{Write: w.write("change"), Events: news})
		if errors.Is(err, errFailed) != (failing != "") {
			t.Errorf("with %q failing, the commit gave %v", failing, err)
		}
		var rows int
		if err := w.db.SQL().QueryRowContext(t.Context(), `SELECT count(*) FROM chat_follows`).Scan(&rows); err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprintf("%s; %d rows, %d events", strings.Join(w.trace, ", "), rows, w.logged()); got != want {
			t.Errorf("with %q failing:\n got %s\nwant %s", failing, got, want)
		}
	}
}

func TestEventsAloneNeedTheDatabaseOnlyIfAParticipantStoresSomething(t *testing.T) {
	w := newWorld(t)
	if err := w.db.Close(); err != nil {
		t.Fatal(err)
	}
	idle := func([]events.Event) commit.Step { return commit.Step{} }
	err := commit.New(w.db, w.local, idle).Commit(t.Context(), commit.Change{Events: news})
	if logged := w.logged(); err != nil || logged != 1 {
		t.Errorf("with nothing to store: %v, and %d events", err, logged)
	}
	err = commit.New(w.db, w.local, w.participant("busy")).Commit(t.Context(), commit.Change{Events: news})
	if logged := w.logged(); err == nil || logged != 0 {
		t.Errorf("with something to store: %v, and %d events", err, logged)
	}
}
