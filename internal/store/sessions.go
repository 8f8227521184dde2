package store

import (
	"context"
	"time"

	"saltgate/auth"
)

// SaveSession implements [auth.Store]. It also drops the sessions that have expired.
func (db *DB) SaveSession(ctx context.Context, s auth.SessionRecord) error {
	return db.writer.transact(ctx, func(t *transaction) error {
		if err := t.queue(`DELETE FROM sessions WHERE expires_at < ? OR id = ?`, time.Now().UnixMicro(), s.ID); err != nil {
			return err
		}
		return t.queue(`INSERT INTO sessions VALUES (?, ?, ?, ?, ?, ?)`, s.ID, s.Eauth, s.Name, s.Sealed, s.CreatedAt.UnixMicro(), s.ExpiresAt.UnixMicro())
	})
}

// Session implements [auth.Store].
func (db *DB) Session(ctx context.Context, id string) (s auth.SessionRecord, found bool, err error) {
	var created, expires int64
	err = db.reader.transact(ctx, func(t *transaction) error {
		found, err = t.row(`SELECT id, eauth, name, sealed, created_at, expires_at FROM sessions WHERE id = ?`, []any{id},
			&s.ID, &s.Eauth, &s.Name, &s.Sealed, &created, &expires)
		return err
	})
	s.CreatedAt, s.ExpiresAt = time.UnixMicro(created).UTC(), time.UnixMicro(expires).UTC()
	return s, found, err
}

// DeleteSession implements [auth.Store].
func (db *DB) DeleteSession(ctx context.Context, id string) error {
	return db.execOne(ctx, `DELETE FROM sessions WHERE id = ?`, id)
}
