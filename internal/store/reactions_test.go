package store_test

import (
	"encoding/json"
	"path/filepath"
	"testing"
	"time"

	"saltgate/internal/reactor"
	"saltgate/internal/store"
)

func TestReactionsAreFoundPagedAndPruned(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "db"))
	check(err)
	defer db.Close()
	want := func(q reactor.Query, ids string) {
		t.Helper()
		found, err := db.Reactions(t.Context(), q)
		check(err)
		got := ""
		for _, r := range found {
			got += r.ID
		}
		if got != ids {
			t.Errorf("%+v: got %q, want %q", q, got, ids)
		}
	}
	var records []reactor.Record
	for i, id := range []string{"a", "b", "c", "d"} {
		at := time.Unix(int64(100*(i+1)), 0)
		records = append(records, reactor.Record{Reaction: reactor.Reaction{ID: id, Event: json.RawMessage("{}"), CreatedAt: at, EndedAt: &at}})
	}
	check(db.SaveReactions(t.Context(), records))
	records[0].EndedAt, records[0].Status, records[0].Trace, records[0].Cause = nil, "running", "trace", "cause"
	check(db.SaveReactions(t.Context(), records[:1]))

	for _, q := range []reactor.Query{{Open: true}, {Status: "running"}, {Trace: "trace"}, {Cause: "cause"}, {ID: "a"}} {
		want(q, "a")
	}
	want(reactor.Query{Before: 4, Limit: 2}, "cb")
	want(reactor.Query{Since: time.Unix(300, 0)}, "dc")
	check(db.PruneReactions(t.Context(), time.Unix(250, 0), 10))
	want(reactor.Query{}, "dca")
	check(db.PruneReactions(t.Context(), time.Unix(0, 0), 1))
	want(reactor.Query{}, "da")
}
