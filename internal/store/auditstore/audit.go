// Package auditstore keeps the audit trail.
package auditstore

import (
	"context"
	"database/sql"
	"time"

	"saltgate/internal/features/audit"
	"saltgate/internal/store"
)

// Store implements [audit.Store].
type Store struct{ db *store.DB }

// New returns the store in a database.
func New(db *store.DB) *Store { return &Store{db} }

// pruneStep keeps a prune from holding up the jobs that wait for the writer.
const pruneStep = 2000

// AppendAudit implements [audit.Store].
func (s *Store) AppendAudit(ctx context.Context, entries []audit.Entry) error {
	return s.db.Write(ctx, func(t *store.Tx) error {
		for _, e := range entries {
			if err := t.Queue(`INSERT INTO audit (time, action, outcome, user, credential, address, request, subject, code, detail)
				VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
				e.Time.UnixMicro(), e.Action, e.Outcome, e.User, e.Credential, e.Address, e.Request, e.Subject, e.Code, e.Detail); err != nil {
				return err
			}
		}
		return nil
	})
}

// Audit implements [audit.Store].
func (s *Store) Audit(ctx context.Context, filter audit.Filter) (entries []audit.Entry, err error) {
	var where store.Conditions
	where.Add(filter.User != "", "clipped(user) = clipped(?)", filter.User)
	where.Add(filter.Action != "", "action = ?", filter.Action)
	where.Add(filter.Outcome != "", "outcome = ?", filter.Outcome)
	where.Add(filter.Credential != "", "credential = ?", filter.Credential)
	where.Add(filter.Subject != "", "clipped(subject) = clipped(?)", filter.Subject)
	where.Add(!filter.Since.IsZero(), "time >= ?", filter.Since.UnixMicro())
	where.Add(!filter.Until.IsZero(), "time < ?", filter.Until.UnixMicro())
	where.Add(filter.Before != 0, "id < ?", filter.Before)
	query := `SELECT * FROM audit WHERE true` + where.Text + ` ORDER BY id DESC LIMIT ?`
	err = s.db.Read(ctx, func(t *store.Tx) error {
		return t.Each(query, append(where.Args, filter.Limit), func(rows *sql.Rows) error {
			var e audit.Entry
			var micros int64
			err := rows.Scan(&e.ID, &micros, &e.Action, &e.Outcome, &e.User, &e.Credential, &e.Address, &e.Request, &e.Subject, &e.Code, &e.Detail)
			e.Time = time.UnixMicro(micros).UTC()
			entries = append(entries, e)
			return err
		})
	})
	return entries, err
}

// PruneAudit implements [audit.Store]. It counts the refusals with and without a credential separately.
func (s *Store) PruneAudit(ctx context.Context, before time.Time, refusals int) error {
	const deleteOld = `DELETE FROM audit WHERE id IN (SELECT id FROM audit WHERE time < ? LIMIT ?)`
	if err := s.db.DeleteInSteps(ctx, pruneStep, deleteOld, before.UnixMicro(), pruneStep); err != nil {
		return err
	}
	const deleteRefusals = `DELETE FROM audit WHERE id IN (
		SELECT id FROM audit WHERE outcome != 'ok' AND (credential = '') = ? ORDER BY id DESC LIMIT ? OFFSET ?)`
	for _, anonymous := range []bool{false, true} {
		if err := s.db.DeleteInSteps(ctx, pruneStep, deleteRefusals, anonymous, pruneStep, refusals); err != nil {
			return err
		}
	}
	return nil
}
