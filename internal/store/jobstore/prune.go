package jobstore

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"saltgate/internal/store"
)

// Jobs wait for the writer while it prunes, so one transaction ends at the job that reaches either bound.
const (
	pruneStep  = 50
	pruneParts = 2000
)

// Prune implements [jobs.Store].
func (s *Store) Prune(ctx context.Context, before time.Time, keep int, keysSince time.Time) (deleted int, err error) {
	// Jobs are in the order of their creation, so all that can go lie below the first that is too young.
	var surplus, young int64
	err = s.db.Read(ctx, func(t *store.Tx) error {
		var count int
		_, err := t.Row(`SELECT count(*) FROM listing`, nil, &count)
		if err == nil && count > keep {
			_, err = t.Row(`SELECT job FROM listing ORDER BY job LIMIT 1 OFFSET ?`, []any{count - keep - 1}, &surplus)
		}
		if err == nil {
			_, err = t.Row(`SELECT coalesce((SELECT job FROM listing WHERE created_at >= ? ORDER BY job LIMIT 1), (SELECT max(job) + 1 FROM listing), 0)`,
				[]any{before.UnixMicro()}, &young)
		}
		return err
	})
	for after, more := int64(0), true; err == nil && more; {
		var step []int64
		err = s.db.Write(ctx, func(t *store.Tx) error {
			parts := 0
			err := t.Each(`SELECT position, record FROM jobs
				WHERE position > ? AND position < ? AND ended_at IS NOT NULL AND (position <= ? OR ended_at < ?)
				AND (idempotency_key IS NULL OR created_at < ?) ORDER BY position LIMIT ?`,
				[]any{after, max(young, surplus+1), surplus, before.UnixMicro(), keysSince.UnixMicro(), pruneStep}, func(rows *sql.Rows) error {
					if parts >= pruneParts {
						return nil
					}
					var record sql.RawBytes
					if err := rows.Scan(&after, &record); err != nil {
						return err
					}
					var size struct {
						Job struct {
							Counts struct {
								Total int `json:"total"`
							} `json:"counts"`
						} `json:"job"`
					}
					err := json.Unmarshal(record, &size)
					step, parts = append(step, after), parts+size.Job.Counts.Total
					return err
				})
			if more = step != nil; err == nil && more {
				_, err = t.Exec(`DELETE FROM jobs WHERE position IN list(?)`, store.List(step))
			}
			return err
		})
		if err == nil {
			deleted += len(step)
		}
	}
	if err == nil && deleted > 0 {
		err = s.db.Write(ctx, pruneListing)
	}
	return deleted, err
}

func pruneListing(t *store.Tx) error {
	_, err := t.Exec(`DELETE FROM kinds WHERE NOT EXISTS (SELECT 1 FROM listing WHERE kind = kinds.id)`)
	if err == nil {
		_, err = t.Exec(`DELETE FROM spans WHERE NOT EXISTS (SELECT 1 FROM listing WHERE job BETWEEN span * ?1 AND (span + 1) * ?1 - 1)`, spanJobs)
	}
	return err
}
