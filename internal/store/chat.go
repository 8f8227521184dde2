package store

import (
	"context"
	"database/sql"
	"time"
)

// Claim implements chat.Store. It also drops the requests that need no remembering.
func (db *DB) Claim(ctx context.Context, id string, until time.Time) (bool, error) {
	var added int
	err := db.writer.transact(ctx, func(t *transaction) (err error) {
		if _, err = t.exec(`DELETE FROM chat_requests WHERE expires_at < ?`, time.Now().UnixMicro()); err == nil {
			added, err = t.exec(`INSERT INTO chat_requests VALUES (?, ?) ON CONFLICT (id) DO NOTHING`, id, until.UnixMicro())
		}
		return err
	})
	return added == 1 && err == nil, err
}

// SaveChatFollow implements chat.Store.
func (db *DB) SaveChatFollow(ctx context.Context, job string, sealed []byte) error {
	return db.execOne(ctx, `INSERT INTO chat_follows VALUES (?, ?) ON CONFLICT (job) DO UPDATE SET sealed = excluded.sealed`, job, sealed)
}

// DeleteChatFollow implements chat.Store.
func (db *DB) DeleteChatFollow(ctx context.Context, job string) error {
	return db.execOne(ctx, `DELETE FROM chat_follows WHERE job = ?`, job)
}

// ChatFollows implements chat.Store.
func (db *DB) ChatFollows(ctx context.Context) (map[string][]byte, error) {
	follows := map[string][]byte{}
	err := db.reader.transact(ctx, func(t *transaction) error {
		return t.each(`SELECT job, sealed FROM chat_follows`, nil, func(rows *sql.Rows) error {
			var job string
			var sealed []byte
			err := rows.Scan(&job, &sealed)
			follows[job] = sealed
			return err
		})
	})
	return follows, err
}
