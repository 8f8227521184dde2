package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"saltgate/internal/features/reactor"
)

// SaveReactions implements [reactor.Store].
func (db *DB) SaveReactions(ctx context.Context, records []reactor.Record) error {
	return db.writer.transact(ctx, func(t *transaction) error { return t.saveReactions(records) })
}

func (t *transaction) saveReactions(records []reactor.Record) error {
	for _, r := range records {
		text, err := json.Marshal(r)
		if err != nil {
			return err
		}
		var ended any
		if r.EndedAt != nil {
			ended = r.EndedAt.UnixMicro()
		}
		if err := t.queue(`INSERT INTO reactions (id, trace, cause, status, created_at, ended_at, record) VALUES (?, ?, ?, ?, ?, ?, ?)
				ON CONFLICT (id) DO UPDATE SET trace = excluded.trace, cause = excluded.cause, status = excluded.status,
				ended_at = excluded.ended_at, record = excluded.record`,
			r.ID, orNull(r.Trace), orNull(r.Cause), string(r.Status), r.CreatedAt.UnixMicro(), ended, string(text)); err != nil {
			return err
		}
	}
	return nil
}

// DeleteReaction implements [reactor.Store].
func (db *DB) DeleteReaction(ctx context.Context, id string) error {
	return db.execOne(ctx, `DELETE FROM reactions WHERE id = ?`, id)
}

// Reactions implements [reactor.Store].
func (db *DB) Reactions(ctx context.Context, q reactor.Query) (records []reactor.Record, err error) {
	var where conditions
	where.add(q.ID != "", "id = ?", q.ID)
	where.add(q.Trace != "", "clipped(trace) = clipped(?)", q.Trace)
	where.add(q.Cause != "", "clipped(cause) = clipped(?)", q.Cause)
	where.add(q.Status != "", "status = ?", q.Status)
	where.add(q.Open, "ended_at IS NULL")
	where.add(!q.Since.IsZero(), "created_at >= ?", q.Since.UnixMicro())
	where.add(q.Before > 0, "position < ?", q.Before)
	err = db.reader.transact(ctx, func(t *transaction) error {
		return t.each(`SELECT position, record FROM reactions WHERE true`+where.text+` ORDER BY position DESC LIMIT ?`,
			append(where.args, orAll(q.Limit)), func(rows *sql.Rows) error {
				var r reactor.Record
				var text []byte
				if err := rows.Scan(&r.Position, &text); err != nil {
					return err
				}
				if err := json.Unmarshal(text, &r); err != nil {
					return err
				}
				records = append(records, r)
				return nil
			})
	})
	return records, err
}

// PruneReactions implements [reactor.Store]. It works in steps, so that other writes get their turn.
func (db *DB) PruneReactions(ctx context.Context, before time.Time, keep int) error {
	var surplus int64
	err := db.reader.transact(ctx, func(t *transaction) error {
		_, err := t.row(`SELECT position FROM reactions ORDER BY position DESC LIMIT 1 OFFSET ?`, []any{keep}, &surplus)
		return err
	})
	for step := pruneStep; err == nil && step == pruneStep; {
		err = db.writer.transact(ctx, func(t *transaction) (err error) {
			step, err = t.exec(`DELETE FROM reactions WHERE position IN (
				SELECT position FROM reactions WHERE ended_at < ? OR position <= ? AND ended_at IS NOT NULL LIMIT ?)`,
				before.UnixMicro(), surplus, pruneStep)
			return err
		})
	}
	return err
}
