package authstore

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"saltgate/auth"
	"saltgate/internal/store"
)

// endedKeysKept is how long a key stays listed after it has expired or been revoked.
const endedKeysKept = 30 * 24 * time.Hour

// keyLimits is what the column scope holds.
type keyLimits struct {
	*auth.Scope
	WithoutMasters []string `json:"without_masters,omitempty"`
}

// AddKey implements [auth.KeyStore]. It also drops the keys that ended long ago.
func (s *Store) AddKey(ctx context.Context, key auth.Key, most int) error {
	scope, err := json.Marshal(keyLimits{key.Scope, key.WithoutMasters})
	if err != nil {
		return err
	}
	return s.db.Write(ctx, func(t *store.Tx) error {
		now := time.Now()
		if _, err := t.Exec(`DELETE FROM api_keys WHERE coalesce(revoked_at, expires_at) < ?`, now.Add(-endedKeysKept).UnixMicro()); err != nil {
			return err
		}
		var active int
		const count = `SELECT count(*) FROM api_keys WHERE clipped(user) = clipped(?) AND revoked_at IS NULL AND expires_at > ?`
		if _, err := t.Row(count, []any{key.User, now.UnixMicro()}, &active); err != nil {
			return err
		}
		if active >= most {
			return auth.ErrTooManyKeys
		}
		_, err := t.Exec(`INSERT INTO api_keys (id, user, name, scope, hash, created_at, expires_at) VALUES (?, ?, ?, ?, ?, ?, ?)`,
			key.ID, key.User, key.Name, string(scope), key.Hash, key.CreatedAt.UnixMicro(), key.ExpiresAt.UnixMicro())
		return err
	})
}

// Keys implements [auth.KeyStore].
func (s *Store) Keys(ctx context.Context, filter auth.KeyFilter) (keys []auth.Key, err error) {
	var where store.Conditions
	where.Add(filter.ID != "", "id = ?", filter.ID)
	where.Add(filter.User != "", "clipped(user) = clipped(?)", filter.User)
	where.Add(filter.Cursor != "", "seq < (SELECT seq FROM api_keys WHERE id = ?)", filter.Cursor)
	query := `SELECT id, user, name, scope, hash, created_at, expires_at, last_used_at, revoked_at, unconfirmed_since
		FROM api_keys WHERE true` + where.Text + ` ORDER BY seq DESC LIMIT ?`
	err = s.db.Read(ctx, func(t *store.Tx) error {
		return t.Each(query, append(where.Args, filter.Limit), func(rows *sql.Rows) error {
			key, err := scanKey(rows)
			keys = append(keys, key)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return keys, nil
}

func scanKey(rows *sql.Rows) (key auth.Key, err error) {
	var scope []byte
	var created, expires int64
	var used, revoked, unconfirmed *int64
	if err := rows.Scan(&key.ID, &key.User, &key.Name, &scope, &key.Hash, &created, &expires, &used, &revoked, &unconfirmed); err != nil {
		return key, err
	}
	key.CreatedAt, key.ExpiresAt = time.UnixMicro(created).UTC(), time.UnixMicro(expires).UTC()
	key.LastUsedAt, key.RevokedAt = store.TimeOrNil(used), store.TimeOrNil(revoked)
	key.UnconfirmedSince = store.TimeOrNil(unconfirmed)
	var limits keyLimits
	err = json.Unmarshal(scope, &limits)
	key.Scope, key.WithoutMasters = limits.Scope, limits.WithoutMasters
	return key, err
}

// RevokeKey implements [auth.KeyStore].
func (s *Store) RevokeKey(ctx context.Context, id string, at time.Time) error {
	return s.db.Exec(ctx, `UPDATE api_keys SET revoked_at = ? WHERE id = ? AND revoked_at IS NULL`, at.UnixMicro(), id)
}

// ConfirmKey implements [auth.KeyStore].
func (s *Store) ConfirmKey(ctx context.Context, id string) error {
	return s.db.Exec(ctx, `UPDATE api_keys SET unconfirmed_since = NULL WHERE id = ?`, id)
}

// TouchKey implements [auth.KeyStore].
func (s *Store) TouchKey(ctx context.Context, id string, at time.Time) error {
	return s.db.Exec(ctx, `UPDATE api_keys SET last_used_at = ? WHERE id = ?`, at.UnixMicro(), id)
}

// SaveLastLogin implements [auth.KeyStore].
func (s *Store) SaveLastLogin(ctx context.Context, user string, sealed []byte) error {
	return s.db.Exec(ctx, `INSERT INTO last_logins VALUES (?, ?)
		ON CONFLICT (clipped(user)) DO UPDATE SET sealed = excluded.sealed`, user, sealed)
}

// LastLogin implements [auth.KeyStore].
func (s *Store) LastLogin(ctx context.Context, user string) (sealed []byte, err error) {
	err = s.db.Read(ctx, func(t *store.Tx) error {
		_, err := t.Row(`SELECT sealed FROM last_logins WHERE clipped(user) = clipped(?)`, []any{user}, &sealed)
		return err
	})
	return sealed, err
}
