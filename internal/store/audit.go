package store

import (
	"context"
	"database/sql"
	"time"

	"saltgate/internal/features/audit"
)

// auditPruneBatch keeps a prune from holding up the jobs that wait for the writer.
const auditPruneBatch = 2000

// AppendAudit implements [audit.Store].
func (db *DB) AppendAudit(ctx context.Context, entries []audit.Entry) error {
	return db.writer.transact(ctx, func(t *transaction) error {
		for _, e := range entries {
			if err := t.queue(`INSERT INTO audit (time, action, outcome, user, credential, address, request, subject, code, detail)
				VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
				e.Time.UnixMicro(), e.Action, e.Outcome, e.User, e.Credential, e.Address, e.Request, e.Subject, e.Code, e.Detail); err != nil {
				return err
			}
		}
		return nil
	})
}

// Audit implements [audit.Store].
func (db *DB) Audit(ctx context.Context, filter audit.Filter) (entries []audit.Entry, err error) {
	var where conditions
	where.add(filter.User != "", "clipped(user) = clipped(?)", filter.User)
	where.add(filter.Action != "", "action = ?", filter.Action)
	where.add(filter.Outcome != "", "outcome = ?", filter.Outcome)
	where.add(filter.Credential != "", "credential = ?", filter.Credential)
	where.add(filter.Subject != "", "clipped(subject) = clipped(?)", filter.Subject)
	where.add(!filter.Since.IsZero(), "time >= ?", filter.Since.UnixMicro())
	where.add(!filter.Until.IsZero(), "time < ?", filter.Until.UnixMicro())
	where.add(filter.Before != 0, "id < ?", filter.Before)
	err = db.reader.transact(ctx, func(t *transaction) error {
		return t.each(`SELECT * FROM audit WHERE true`+where.text+` ORDER BY id DESC LIMIT ?`, append(where.args, filter.Limit), func(rows *sql.Rows) error {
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

// PruneAudit implements [audit.Store]. It counts the refusals of users and of strangers apart.
func (db *DB) PruneAudit(ctx context.Context, before time.Time, refusals int) error {
	const surplus = `SELECT id FROM audit WHERE outcome != 'ok' AND (credential = '') = ? ORDER BY id DESC LIMIT ? OFFSET ?`
	for _, doomed := range []conditions{
		{`SELECT id FROM audit WHERE time < ? LIMIT ?`, []any{before.UnixMicro(), auditPruneBatch}},
		{surplus, []any{false, auditPruneBatch, refusals}},
		{surplus, []any{true, auditPruneBatch, refusals}},
	} {
		for removed := auditPruneBatch; removed == auditPruneBatch; {
			if err := db.writer.transact(ctx, func(t *transaction) (err error) {
				removed, err = t.exec(`DELETE FROM audit WHERE id IN (`+doomed.text+`)`, doomed.args...)
				return err
			}); err != nil {
				return err
			}
		}
	}
	return nil
}
