package store

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"saltgate/internal/base/seal"
	"saltgate/internal/features/audit"
)

// KeyEvidence is what a database shows of the key that it belongs to.
type KeyEvidence struct {
	check string
	// samples stand in for the check in a database of the first release, which stored none.
	samples []sealedValue
}

type sealedValue struct {
	label  string
	sealed []byte
}

// NeedsKey reports whether the database belongs to a key. If not, any will do.
func (e KeyEvidence) NeedsKey() bool { return e.check != "" || len(e.samples) > 0 }

// Fits reports whether the database can be served with this key.
func (e KeyEvidence) Fits(key *seal.Key) bool {
	if e.check != "" {
		return e.check == key.Check()
	}
	// One is enough: the first release let a key be replaced, so the others may be from before that.
	return !e.NeedsKey() || slices.ContainsFunc(e.samples, func(sample sealedValue) bool {
		_, err := key.Unseal(sample.sealed, sample.label)
		return err == nil
	})
}

// readKeyEvidence takes the stored check, which may be empty.
func readKeyEvidence(t *Tx, check string) (KeyEvidence, error) {
	evidence := KeyEvidence{check: check}
	if check != "" {
		return evidence, nil
	}
	// The labels are those with which the first release sealed these values.
	for query, labelPrefix := range map[string]string{
		`SELECT id, sealed FROM requests JOIN jobs ON position = job ORDER BY job DESC LIMIT 5`: "",
		`SELECT user, sealed FROM last_logins LIMIT 1000`:                                       "last login ",
	} {
		err := t.Each(query, nil, func(rows *sql.Rows) error {
			var name string
			var sealed []byte
			err := rows.Scan(&name, &sealed)
			evidence.samples = append(evidence.samples, sealedValue{labelPrefix + name, sealed})
			return err
		})
		if err != nil {
			return evidence, err
		}
	}
	return evidence, nil
}

// SetKey records which key the database belongs to. The caller has seen that it [KeyEvidence.Fits].
func (db *DB) SetKey(ctx context.Context, key *seal.Key) error {
	return db.Write(ctx, func(t *Tx) error { return keyCheck.write(t, key.Check()) })
}

// ReplaceKey gives the database to another key, and ends all that cannot go on without the old
// one. No gateway may be using the database. It returns what it did, for a person to read.
func (db *DB) ReplaceKey(ctx context.Context, key *seal.Key) (report string, err error) {
	err = db.Write(ctx, func(t *Tx) error {
		now := time.Now()
		unusable := []string{"last_logins", "chat_follows"}
		if db.isPostgres() { // The next gateway then founds the cluster anew.
			unusable = append(unusable, "cluster", "outbox", "masters")
		}
		for _, table := range unusable {
			if err := t.Queue(`DELETE FROM ` + table); err != nil {
				return err
			}
		}
		if err := keyCheck.write(t, key.Check()); err != nil {
			return err
		}
		keys, err := t.Exec(`UPDATE api_keys SET revoked_at = ?1 WHERE revoked_at IS NULL AND expires_at > ?1`, now.UnixMicro())
		if err != nil {
			return err
		}
		ended, err := endOpenWork(t)
		if err != nil {
			return err
		}
		report = ended.describe("revoked", keys)
		return recordInAudit(t, now, audit.DatabaseRekey, report)
	})
	return report, err
}
