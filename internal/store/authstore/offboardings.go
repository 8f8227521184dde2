package authstore

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"saltgate/auth"
	"saltgate/internal/store"
)

// AddOffboarding implements [auth.OffboardingStore].
func (s *Store) AddOffboarding(ctx context.Context, o auth.Offboarding) error {
	return s.db.Exec(ctx, `INSERT INTO offboardings VALUES (?, ?, ?) ON CONFLICT (id) DO NOTHING`, o.User, o.At.UnixMicro(), o.By)
}

// Offboardings implements [auth.OffboardingStore].
func (s *Store) Offboardings(ctx context.Context, user string) (found []auth.Offboarding, err error) {
	var where store.Conditions
	where.Add(user != "", "id = ?", user)
	query := `SELECT id, created_at, created_by FROM offboardings WHERE true` + where.Text + ` ORDER BY created_at DESC`
	err = s.db.Read(ctx, func(t *store.Tx) error {
		return t.Each(query, where.Args, func(rows *sql.Rows) error {
			var o auth.Offboarding
			var at int64
			err := rows.Scan(&o.User, &at, &o.By)
			o.At = time.UnixMicro(at).UTC()
			found = append(found, o)
			return err
		})
	})
	return found, err
}

// DeleteOffboarding implements [auth.OffboardingStore].
func (s *Store) DeleteOffboarding(ctx context.Context, user string) error {
	return s.db.Exec(ctx, `DELETE FROM offboardings WHERE id = ?`, user)
}

// SessionsOf implements [auth.OffboardingStore].
func (s *Store) SessionsOf(ctx context.Context, eauth, name string) (found []auth.SessionRecord, err error) {
	const query = `SELECT id, sealed, created_at, expires_at FROM sessions WHERE eauth = ? AND name = ? AND expires_at > ?`
	err = s.db.Read(ctx, func(t *store.Tx) error {
		return t.Each(query, []any{eauth, name, time.Now().UnixMicro()}, func(rows *sql.Rows) error {
			r := auth.SessionRecord{Eauth: eauth, Name: name}
			var created, expires int64
			err := rows.Scan(&r.ID, &r.Sealed, &created, &expires)
			r.CreatedAt, r.ExpiresAt = time.UnixMicro(created).UTC(), time.UnixMicro(expires).UTC()
			found = append(found, r)
			return err
		})
	})
	return found, err
}

// EndCredentials implements [auth.OffboardingStore].
func (s *Store) EndCredentials(ctx context.Context, user string, sessions []string) (keys []string, err error) {
	const revoke = `UPDATE api_keys SET revoked_at = ?
		WHERE clipped(user) = clipped(?) AND revoked_at IS NULL AND expires_at > ? RETURNING id`
	now := time.Now().UnixMicro()
	err = s.db.Write(ctx, func(t *store.Tx) error {
		for _, id := range sessions {
			if err := t.Queue(`DELETE FROM sessions WHERE id = ?`, id); err != nil {
				return err
			}
		}
		return t.Each(revoke, []any{now, user, now}, func(rows *sql.Rows) error {
			var id string
			err := rows.Scan(&id)
			keys = append(keys, id)
			return err
		})
	})
	slices.Sort(keys)
	return keys, err
}
