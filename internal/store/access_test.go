package store_test

import (
	"errors"
	"slices"
	"testing"

	"saltgate/auth"
	"saltgate/internal/features/webhook"
)

func TestOnlyTheLeaversCredentialsEnd(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *tables) {
		db, ctx := open(), t.Context()
		for _, name := range []string{"leaver", "stayer"} {
			must(t, errors.Join(
				db.SaveSession(ctx, auth.SessionRecord{ID: name, Eauth: "pam", Name: name, Sealed: []byte{1}, ExpiresAt: farAhead}),
				db.AddKey(ctx, auth.Key{ID: name, User: "pam:" + name, Hash: []byte{1}, ExpiresAt: farAhead}, 1),
			))
		}
		first := auth.Offboarding{User: "pam:leaver", At: hour(1), By: "pam:root"}
		must(t, errors.Join(db.AddOffboarding(ctx, first), db.AddOffboarding(ctx, auth.Offboarding{User: first.User, At: hour(2), By: "x"})))
		if found, err := db.Offboardings(ctx, first.User); err != nil || !slices.Equal(found, []auth.Offboarding{first}) {
			t.Errorf("got %+v, %v", found, err)
		}
		keys, err := db.EndCredentials(ctx, first.User, []string{"leaver"})
		if err != nil || !slices.Equal(keys, []string{"leaver"}) {
			t.Errorf("it revoked %q, %v", keys, err)
		}
		for name, want := range map[string]int{"leaver": 0, "stayer": 1} {
			if left, err := db.SessionsOf(ctx, "pam", name); err != nil || len(left) != want {
				t.Errorf("%s has the sessions %+v, %v", name, left, err)
			}
		}
	})
}

func TestTheInboxGivesTheOldestAndTheLogTheLatest(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *tables) {
		must(t, open().WriteWebhooks(t.Context(), func(tx webhook.Tx) error {
			for i, key := range []string{"c", "b", "a", "a"} {
				must(t, tx.Enqueue(webhook.QueuedRequest{Key: key, ReceivedAt: hour(9 - i), Sealed: []byte(key)}))
			}
			must(t, tx.Dequeue("a"))
			oldest, err := tx.OldestQueued()
			size, sizeErr := tx.InboxSize()
			must(t, errors.Join(err, sizeErr))
			if oldest.Key != "b" || !oldest.ReceivedAt.Equal(hour(8)) || size != 2 {
				t.Errorf("the oldest of %d is %+v", size, oldest)
			}

			for _, d := range []webhook.Delivery{
				{ID: "1", Destination: "a", Type: "job.ended"}, {ID: "2", Destination: "a", Type: "job.updated"},
				{ID: "3", Destination: "b", Type: "job.updated"}, {ID: "4", Destination: "a", Type: "minion.ended"},
			} {
				d.Job, d.Payload = "j_1", []byte(d.ID)
				must(t, tx.AddDelivery(d))
			}
			payload, err := tx.LastPayload("a", "j_1", "job.ended", "job.updated")
			if string(payload) != "2" {
				t.Errorf("the last payload is %q", payload)
			}
			return err
		}))
	})
}
