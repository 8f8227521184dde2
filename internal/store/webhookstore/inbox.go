package webhookstore

import (
	"time"

	"saltgate/internal/features/webhook"
)

func (t webhookTx) Enqueue(r webhook.QueuedRequest) error {
	return t.Queue(`INSERT INTO hook_inbox VALUES (?, ?, ?) ON CONFLICT (id) DO NOTHING`, r.Key, r.ReceivedAt.UnixMicro(), r.Sealed)
}

func (t webhookTx) OldestQueued() (*webhook.QueuedRequest, error) {
	var r webhook.QueuedRequest
	var received int64
	found, err := t.Row(`SELECT id, received_at, record FROM hook_inbox ORDER BY received_at LIMIT 1`, nil, &r.Key, &received, &r.Sealed)
	if err != nil || !found {
		return nil, err
	}
	r.ReceivedAt = time.UnixMicro(received).UTC()
	return &r, nil
}

func (t webhookTx) Dequeue(key string) error {
	return t.Queue(`DELETE FROM hook_inbox WHERE id = ?`, key)
}

func (t webhookTx) InboxSize() (size int, err error) {
	_, err = t.Row(`SELECT count(*) FROM hook_inbox`, nil, &size)
	return size, err
}
