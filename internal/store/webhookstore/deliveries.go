package webhookstore

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"strings"
	"time"

	"saltgate/events"
	"saltgate/internal/features/webhook"
	"saltgate/internal/store"
)

const deliveryColumns = `position, id, destination, type, coalesce(job, ''), created_at,
	status, queued_at, due_at, retries, tried, attempts`

// progressOf returns the columns of a delivery that change, from status to attempts.
func progressOf(d webhook.Delivery) ([]any, error) {
	due := store.MicrosOrNull(d.NextAttemptAt)
	attempts, err := json.Marshal(d.Attempts)
	return []any{d.Status, d.QueuedAt.UnixMicro(), due, d.Retries, d.AttemptCount, string(attempts)}, err
}

// AddDelivery puts the id of a reaction into the column job, so that one index finds both.
func (t webhookTx) AddDelivery(d webhook.Delivery) error {
	subject := cmp.Or(d.Job, d.Reaction)
	progress, err := progressOf(d)
	if err == nil {
		err = t.Queue(`INSERT INTO deliveries
			(status, queued_at, due_at, retries, tried, attempts, id, destination, type, job, created_at, payload)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
			append(progress, d.ID, d.Destination, d.Type, store.OrNull(subject), d.CreatedAt.UnixMicro(), []byte(d.Payload))...)
	}
	return err
}

func (t webhookTx) UpdateDelivery(d webhook.Delivery) error {
	progress, err := progressOf(d)
	if err == nil {
		err = t.Queue(`UPDATE deliveries SET status = ?, queued_at = ?, due_at = ?, retries = ?, tried = ?, attempts = ? WHERE id = ?`,
			append(progress, d.ID)...)
	}
	return err
}

func (t webhookTx) Deliveries(q webhook.Query) ([]webhook.Delivery, error) {
	var where store.Conditions
	list, names := placeholders(q.Destinations)
	where.Add(len(names) > 0, "destination IN "+list, names...)
	where.Add(q.ID != "", "id = ?", q.ID)
	where.Add(q.Status != "", "status = ?", q.Status)
	where.Add(q.Type != "", "type = ?", q.Type)
	where.Add(q.Job != "", "job = ?", q.Job)
	where.Add(!q.Since.IsZero(), "created_at >= ?", q.Since.UnixMicro())
	where.Add(!q.Until.IsZero(), "created_at < ?", q.Until.UnixMicro())
	where.Add(q.Before > 0, "position < ?", q.Before)
	payload := "NULL"
	if q.WithPayload {
		payload = "payload"
	}
	return t.deliveries(payload+` FROM deliveries WHERE true`+where.Text+` ORDER BY position DESC LIMIT ?`, append(where.Args, q.Limit)...)
}

func (t webhookTx) LastPayload(destination, id string, types ...string) (payload []byte, err error) {
	list, args := placeholders(types)
	// The concatenation keeps SQLite from reading all of the destination's deliveries, in place of the few of the job.
	query := `SELECT payload FROM deliveries WHERE type IN ` + list + ` AND job = ? AND destination || '' = ? ORDER BY position DESC LIMIT 1`
	_, err = t.Row(query, append(args, id, destination), &payload)
	return payload, err
}

func (t webhookTx) Due(destination string, now time.Time, limit int) ([]webhook.Delivery, error) {
	return t.deliveries(`payload FROM deliveries WHERE destination = ? AND due_at <= ? ORDER BY due_at, position LIMIT ?`,
		destination, now.UnixMicro(), limit)
}

// deliveries takes the rest of a query, from its last column on.
func (t webhookTx) deliveries(rest string, args ...any) (found []webhook.Delivery, err error) {
	err = t.Each(`SELECT `+deliveryColumns+`, `+rest, args, func(rows *sql.Rows) error {
		var d webhook.Delivery
		var created, queued int64
		var due *int64
		var attempts, payload []byte
		err := rows.Scan(&d.Position, &d.ID, &d.Destination, &d.Type, &d.Job, &created,
			&d.Status, &queued, &due, &d.Retries, &d.AttemptCount, &attempts, &payload)
		if err != nil {
			return err
		}
		if d.Type == events.TypeReaction {
			d.Job, d.Reaction = "", d.Job
		}
		d.CreatedAt, d.QueuedAt = time.UnixMicro(created).UTC(), time.UnixMicro(queued).UTC()
		d.NextAttemptAt, d.Payload = store.TimeOrNil(due), payload
		err = json.Unmarshal(attempts, &d.Attempts)
		found = append(found, d)
		return err
	})
	return found, err
}

func (t webhookTx) Backlog(destination string) (pending int, due time.Time, err error) {
	var first int64
	_, err = t.Row(`SELECT count(*), coalesce(min(due_at), 0) FROM deliveries WHERE destination = ? AND due_at IS NOT NULL`,
		[]any{destination}, &pending, &first)
	return pending, time.UnixMicro(first), err
}

func (t webhookTx) MakeDue(destination string, now time.Time) error {
	_, err := t.Exec(`UPDATE deliveries SET due_at = ? WHERE destination = ? AND due_at > ?`, now.UnixMicro(), destination, now.UnixMicro())
	return err
}

func (t webhookTx) GiveUp(destination string, before time.Time) (int, error) {
	return t.Exec(`UPDATE deliveries SET status = ?, due_at = NULL WHERE destination = ? AND due_at IS NOT NULL AND queued_at < ?`,
		webhook.Failed, destination, before.UnixMicro())
}

func (t webhookTx) Requeue(destination string, since, now time.Time) error {
	_, err := t.Exec(`UPDATE deliveries SET status = ?, queued_at = ?, due_at = ?, retries = 0
		WHERE destination = ? AND status = ? AND created_at >= ?`,
		webhook.Pending, now.UnixMicro(), now.UnixMicro(), destination, webhook.Failed, since.UnixMicro())
	return err
}

// placeholders returns the list for an IN, and its arguments.
func placeholders(texts []string) (list string, args []any) {
	for _, text := range texts {
		args = append(args, text)
	}
	return "(" + strings.TrimSuffix(strings.Repeat("?, ", len(texts)), ", ") + ")", args
}
