package store_test

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"saltgate/auth"
	"saltgate/internal/features/audit"
	"saltgate/internal/features/webhook"
	"saltgate/internal/store"
	"saltgate/jobs"
)

func TestLimitsAndClaimsHoldBetweenGateways(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *tables) {
		const gateways, rounds, mostKeys = 4, 5, 3
		ctx := t.Context()
		var keys, claims atomic.Int32
		var all sync.WaitGroup
		for g, db := range [gateways]*tables{open(), open(), open(), open()} {
			all.Go(func() {
				for round := range rounds {
					id := fmt.Sprint(g, "-", round)
					err := db.AddKey(ctx, auth.Key{ID: id, User: fmt.Sprint(round), Hash: []byte{1}, ExpiresAt: farAhead}, mostKeys)
					if err == nil {
						keys.Add(1)
					} else if errors.Is(err, auth.ErrTooManyKeys) {
						err = nil
					}
					claimed, claimErr := db.Claim(ctx, fmt.Sprint(round), farAhead)
					if claimed {
						claims.Add(1)
					}
					countErr := db.WriteWebhooks(ctx, func(tx webhook.Tx) error {
						state, err := tx.State("ci")
						state.Lost++
						return errors.Join(err, tx.SaveState("ci", state))
					})
					if err := errors.Join(err, claimErr, countErr, db.Commit(ctx, jobs.Batch{Changes: []jobs.Change{endedJob(id, 1)}})); err != nil {
						t.Error(err)
					}
				}
			})
		}
		all.Wait()
		db := open()
		var state webhook.State
		must(t, db.ReadWebhooks(ctx, func(tx webhook.Tx) (err error) { state, err = tx.State("ci"); return err }))
		got := fmt.Sprint(keys.Load(), claims.Load(), state.Lost, " ", scalar(t, db.SQL(), "SELECT count(*) FROM kinds"))
		if want := fmt.Sprint(rounds*mostKeys, rounds, gateways*rounds, " 1"); got != want {
			t.Errorf("keys, claims, increments and kinds are %s, want %s", got, want)
		}
	})
}

func TestAFenceGoesBeforeEachWriteOfItsHandle(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *tables) {
		db, ctx := open(), t.Context()
		var refusal error
		var seen []int
		fenced := tablesOf(db.handle.WithFence(func(tx *store.Tx) error {
			var count int
			err := tx.NativeRow(`SELECT count(*) FROM chat_follows`, nil, &count)
			seen = append(seen, count)
			return errors.Join(err, refusal)
		}))
		must(t, fenced.SaveChatFollow(ctx, "passed", []byte{1}))
		refusal = errors.New("no")
		if err := fenced.SaveChatFollow(ctx, "refused", []byte{1}); !errors.Is(err, refusal) {
			t.Errorf("a write behind a closed fence gave %v", err)
		}
		must(t, db.SaveChatFollow(ctx, "unfenced", []byte{1}))
		follows, err := fenced.ChatFollows(ctx)
		if err != nil || len(follows) != 2 || follows["refused"] != nil || fmt.Sprint(seen) != "[0 1]" {
			t.Errorf("got %q (%v), and the fence saw %v rows", follows, err, seen)
		}
	})
}

func TestKeysArePagedRevokedOnceAndDropped(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *tables) {
		db, ctx, now := open(), t.Context(), time.Now().UTC().Truncate(time.Microsecond)
		add := func(id string) {
			must(t, db.AddKey(ctx, auth.Key{ID: id, User: "ops", Hash: []byte{1}, ExpiresAt: farAhead}, 2))
		}
		add("old")
		add("a")
		must(t, errors.Join(db.RevokeKey(ctx, "old", now.Add(-60*24*time.Hour)), db.RevokeKey(ctx, "a", now), db.RevokeKey(ctx, "a", farAhead)))
		add("b")
		add("c")
		keys, err := db.Keys(ctx, auth.KeyFilter{Cursor: "c", Limit: 9})
		if err != nil || len(keys) != 2 || keys[0].ID != "b" || !keys[1].RevokedAt.Equal(now) {
			t.Errorf("got %+v, %v", keys, err)
		}
	})
}

func TestTheAuditTrailIsPrunedByAgeAndByRefusals(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *tables) {
		db, ctx := open(), t.Context()
		entries := []audit.Entry{{Time: hour(1), Outcome: "ok"}, {Time: hour(3), Outcome: "ok"}}
		for _, credential := range []string{"key", "key", "", ""} {
			entries = append(entries, audit.Entry{Time: hour(3), Outcome: "denied", Credential: credential})
		}
		must(t, errors.Join(db.AppendAudit(ctx, entries), db.PruneAudit(ctx, hour(2), 1)))
		left, err := db.Audit(ctx, audit.Filter{Since: hour(0), Until: hour(4), Before: 7, Limit: 9})
		if err != nil || len(left) != 3 || fmt.Sprint(left[0].ID, left[1].ID, left[2].ID) != "6 4 2" {
			t.Errorf("got %+v, %v", left, err)
		}
	})
}

func TestADeliveryGoesThroughItsLife(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *tables) {
		db := open()
		step := func(name, want string, change func(webhook.Tx) error) {
			t.Helper()
			must(t, db.WriteWebhooks(t.Context(), func(tx webhook.Tx) error {
				must(t, change(tx))
				due, err := tx.Due("ci", hour(3), 9)
				must(t, err)
				all, err := tx.Deliveries(webhook.Query{Limit: 9})
				must(t, err)
				receipt, err := tx.Receipt("r")
				must(t, err)
				pending, _, err := tx.Backlog("ci")
				got := fmt.Sprintf("%d of %d pending, receipt %v, due:", pending, len(all), receipt != nil)
				for _, d := range due {
					got += " " + d.ID
				}
				if got != want {
					t.Errorf("after %s: got %q, want %q", name, got, want)
				}
				return err
			}))
		}
		delivery := func(id string, due int) webhook.Delivery {
			return webhook.Delivery{
				ID: id, Destination: "ci", Status: webhook.Pending, CreatedAt: hour(1), QueuedAt: hour(1),
				NextAttemptAt: new(hour(due)), Payload: []byte("{}"),
			}
		}
		step("adding", "3 of 3 pending, receipt true, due: b a", func(tx webhook.Tx) error {
			return errors.Join(tx.AddDelivery(delivery("a", 2)), tx.AddDelivery(delivery("b", 1)), tx.AddDelivery(delivery("c", 9)),
				tx.SaveReceipt("r", webhook.Receipt{ReceivedAt: hour(1)}))
		})
		step("making them due", "3 of 3 pending, receipt true, due: b a c", func(tx webhook.Tx) error { return tx.MakeDue("ci", hour(3)) })
		step("delivering", "2 of 3 pending, receipt true, due: b c", func(tx webhook.Tx) error {
			return tx.UpdateDelivery(webhook.Delivery{ID: "a", Status: webhook.Delivered, QueuedAt: hour(1)})
		})
		step("giving up", "0 of 3 pending, receipt true, due:", func(tx webhook.Tx) error { _, err := tx.GiveUp("ci", hour(2)); return err })
		step("requeueing", "2 of 3 pending, receipt true, due: b c", func(tx webhook.Tx) error { return tx.Requeue("ci", hour(0), hour(2)) })
		step("pruning", "2 of 2 pending, receipt false, due: b c", func(tx webhook.Tx) error {
			_, err := tx.Prune(webhook.Limits{Before: hour(9), ReceiptsBefore: hour(9), Destinations: []string{"ci"}, Step: 9})
			return err
		})
	})
}
