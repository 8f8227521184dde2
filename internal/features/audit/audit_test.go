package audit_test

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"saltgate/internal/features/audit"
	"saltgate/internal/store"
	"saltgate/internal/store/auditstore"
)

func open(t *testing.T) *auditstore.Store {
	db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return auditstore.New(db)
}

func list(t *testing.T, db *auditstore.Store, filter audit.Filter) []audit.Entry {
	t.Helper()
	filter.Limit = 10_000
	entries, err := db.Audit(t.Context(), filter)
	if err != nil {
		t.Fatal(err)
	}
	return entries
}

func TestEntryIsStoredWhenRecordReturns(t *testing.T) {
	db := open(t)
	trail := audit.New(db, time.Hour, slog.New(slog.DiscardHandler))
	var callers sync.WaitGroup
	for i := range 100 {
		callers.Go(func() {
			subject := fmt.Sprint("j_", i)
			trail.Record(t.Context(), audit.Entry{Outcome: audit.OK, Subject: subject})
			if found, err := trail.List(t.Context(), audit.Filter{Subject: subject, Limit: 2}); len(found) != 1 {
				t.Errorf("%s has %d entries, %v", subject, len(found), err)
			}
		})
	}
	callers.Wait()
}

func TestFloodIsCountedAndOldEntriesGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := open(t)
		trail := audit.New(db, time.Minute, slog.New(slog.DiscardHandler))
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { trail.Run(ctx) })
		defer running.Wait()
		defer stop()

		for range 5000 {
			trail.Record(ctx, audit.Entry{Action: audit.Login, Outcome: audit.Refused, Address: "10.0.0.1", User: "pam:alice"})
		}
		trail.Record(ctx, audit.Entry{Action: audit.JobSubmit, Outcome: audit.Refused, Address: "10.0.0.1", User: "pam:alice", Credential: "k_1"})
		time.Sleep(15 * time.Second)
		logins, tally := list(t, db, audit.Filter{Action: audit.Login}), list(t, db, audit.Filter{Action: audit.Suppressed})
		if len(logins) != 60 || len(tally) != 1 || !strings.HasPrefix(tally[0].Detail, "4940 ") {
			t.Errorf("%d refusals were kept, with the tally %+v", len(logins), tally)
		}
		if len(list(t, db, audit.Filter{Credential: "k_1"})) != 1 {
			t.Error("a stranger's flood hid a user's refusal")
		}
		time.Sleep(3 * time.Minute)
		if left := list(t, db, audit.Filter{}); len(left) > 0 {
			t.Errorf("%d entries outlived the retention", len(left))
		}
	})
}

func TestRefusalsOfStrangersPushOutNothingElse(t *testing.T) {
	db, now := open(t), time.Now()
	entries := []audit.Entry{{Time: now, Outcome: audit.OK}, {Time: now, Outcome: audit.Refused, Credential: "k_1"}}
	for range 2500 {
		entries = append(entries, audit.Entry{Time: now, Outcome: audit.Refused})
	}
	if err := db.AppendAudit(t.Context(), entries); err != nil {
		t.Fatal(err)
	}
	if err := db.PruneAudit(t.Context(), now.Add(-time.Hour), 1); err != nil {
		t.Fatal(err)
	}
	if left := list(t, db, audit.Filter{}); len(left) != 3 || left[0].ID != 2502 || left[1].ID != 2 {
		t.Errorf("%d entries are left", len(left))
	}
}
