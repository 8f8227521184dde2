package store_test

import (
	"testing"
	"time"
)

func TestChatRequestsCountOnceUntilTheyExpire(t *testing.T) {
	db := openAt(t, tempPath(t))
	for i, step := range []struct {
		id    string
		until time.Duration
		fresh bool
	}{{"a", time.Hour, true}, {"a", time.Hour, false}, {"b", -time.Hour, true}, {"b", time.Hour, true}} {
		if fresh, err := db.Claim(t.Context(), step.id, time.Now().Add(step.until)); fresh != step.fresh || err != nil {
			t.Errorf("claim %d: got %v, %v", i, fresh, err)
		}
	}
}

func TestChatFollows(t *testing.T) {
	db, ctx := openAt(t, tempPath(t)), t.Context()
	must(t, db.SaveChatFollow(ctx, "j_1", []byte("old")))
	must(t, db.SaveChatFollow(ctx, "j_1", []byte("new")))
	must(t, db.SaveChatFollow(ctx, "j_2", []byte("other")))
	must(t, db.DeleteChatFollow(ctx, "j_2"))
	if got, err := db.ChatFollows(ctx); err != nil || len(got) != 1 || string(got["j_1"]) != "new" {
		t.Errorf("got %q, %v", got, err)
	}
}
