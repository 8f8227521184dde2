package store_test

import (
	"encoding/json"
	"testing"
	"time"

	"saltgate/internal/features/reactor"
)

func TestReactionsAreFoundPagedAndPruned(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *tables) {
		db := open()
		want := func(q reactor.Query, ids string) {
			t.Helper()
			found, err := db.Reactions(t.Context(), q)
			must(t, err)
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
		must(t, db.CommitReactions(t.Context(), records, nil))
		records[0].EndedAt, records[0].Status, records[0].Trace, records[0].Cause = nil, "running", "trace", "cause"
		must(t, db.CommitReactions(t.Context(), records[:1], nil))

		for _, q := range []reactor.Query{{Open: true}, {Status: "running"}, {Trace: "trace"}, {Cause: "cause"}, {ID: "a"}} {
			want(q, "a")
		}
		want(reactor.Query{Before: 4, Limit: 2}, "cb")
		want(reactor.Query{Since: time.Unix(300, 0)}, "dc")
		must(t, db.PruneReactions(t.Context(), time.Unix(250, 0), 10))
		want(reactor.Query{}, "dca")
		must(t, db.PruneReactions(t.Context(), time.Unix(0, 0), 1))
		want(reactor.Query{}, "da")
	})
}
