// Package webhookstore keeps the deliveries of outbound webhooks, and the receipts and the inbox of inbound ones.
package webhookstore

import (
	"context"
	"encoding/json"

	"saltgate/events"
	"saltgate/internal/features/webhook"
	"saltgate/internal/store"
	"saltgate/internal/store/commit"
)

// Store implements [webhook.Store].
type Store struct{ db *store.DB }

// New returns the store in a database.
func New(db *store.DB) *Store { return &Store{db} }

// ReadWebhooks implements [webhook.Store].
func (s *Store) ReadWebhooks(ctx context.Context, read func(webhook.Tx) error) error {
	return s.db.Read(ctx, func(t *store.Tx) error { return read(webhookTx{t}) })
}

// WriteWebhooks implements [webhook.Store].
func (s *Store) WriteWebhooks(ctx context.Context, write func(webhook.Tx) error) error {
	return s.db.Write(ctx, func(t *store.Tx) error { return write(webhookTx{t}) })
}

// Participant has each commit store the deliveries that its events cause.
func Participant(outbox *webhook.Outbox) commit.Participant {
	return func(news []events.Event) commit.Step {
		batch := outbox.Prepare(news)
		if batch == nil {
			return commit.Step{}
		}
		write := func(t *store.Tx) error { return batch.Save(webhookTx{t}) }
		return commit.Step{Write: write, Committed: batch.Announce}
	}
}

// webhookTx implements [webhook.Tx].
type webhookTx struct{ *store.Tx }

// record decodes the JSON that a query selects. It leaves into alone if there is no row.
func (t webhookTx) record(query, key string, into any) error {
	var text []byte
	if found, err := t.Row(query, []any{key}, &text); err != nil || !found {
		return err
	}
	return json.Unmarshal(text, into)
}

func (t webhookTx) State(destination string) (state webhook.State, err error) {
	err = t.record(`SELECT record FROM destinations WHERE name = ?`, destination, &state)
	return state, err
}

func (t webhookTx) SaveState(destination string, state webhook.State) error {
	text, err := json.Marshal(state)
	if err == nil {
		err = t.Queue(`INSERT INTO destinations VALUES (?, ?)
			ON CONFLICT (name) DO UPDATE SET record = excluded.record`, destination, string(text))
	}
	return err
}

func (t webhookTx) Receipt(key string) (r *webhook.Receipt, err error) {
	err = t.record(`SELECT record FROM hook_receipts WHERE id = ?`, key, &r)
	return r, err
}

func (t webhookTx) SaveReceipt(key string, r webhook.Receipt) error {
	text, err := json.Marshal(r)
	if err == nil {
		err = t.Queue(`INSERT INTO hook_receipts VALUES (?, ?, ?)
			ON CONFLICT (id) DO UPDATE SET received_at = excluded.received_at, record = excluded.record`,
			key, r.ReceivedAt.UnixMicro(), string(text))
	}
	return err
}

func (t webhookTx) DeleteReceipt(key string) error {
	_, err := t.Exec(`DELETE FROM hook_receipts WHERE id = ?`, key)
	return err
}

func (t webhookTx) Prune(limits webhook.Limits) (deleted int, err error) {
	var surplus int64
	if _, err := t.Row(`SELECT position FROM deliveries ORDER BY position DESC LIMIT 1 OFFSET ?`, []any{limits.Keep}, &surplus); err != nil {
		return 0, err
	}
	// A pending delivery stays, unless its destination has left the config.
	deleteDeliveries := func(condition string, bound int64) (int, error) {
		where := store.Conditions{Text: condition, Args: []any{bound}}
		list, names := placeholders(limits.Destinations)
		where.Add(len(names) > 0, "(due_at IS NULL OR destination NOT IN "+list+")", names...)
		return t.Exec(`DELETE FROM deliveries WHERE position IN (SELECT position FROM deliveries WHERE `+where.Text+` LIMIT ?)`,
			append(where.Args, limits.Step)...)
	}
	byCount, err := deleteDeliveries("position <= ?", surplus)
	if err != nil {
		return 0, err
	}
	byAge, err := deleteDeliveries("queued_at < ?", limits.Before.UnixMicro())
	if err != nil {
		return 0, err
	}
	receipts, err := t.Exec(`DELETE FROM hook_receipts WHERE id IN (SELECT id FROM hook_receipts WHERE received_at < ? LIMIT ?)`,
		limits.ReceiptsBefore.UnixMicro(), limits.Step)
	return byCount + byAge + receipts, err
}
