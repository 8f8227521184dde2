package store

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"saltgate/jobs"
)

// Commit implements [jobs.Store].
func (db *DB) Commit(ctx context.Context, b jobs.Batch) error {
	if b.Empty() {
		return nil
	}
	return db.writer.transact(ctx, func(t *transaction) error { return t.saveBatch(b) })
}

func (t *transaction) saveBatch(b jobs.Batch) error {
	for _, id := range b.Deleted {
		if _, err := t.exec(`DELETE FROM jobs WHERE id = ?`, id); err != nil {
			return err
		}
	}
	for _, change := range b.Changes {
		if err := t.saveJob(change); err != nil {
			return fmt.Errorf("save job %s: %w", change.Record.Job.ID, err)
		}
	}
	for minion, s := range b.Sightings {
		if _, err := t.exec(`REPLACE INTO sightings VALUES (?, ?, ?)`, minion, s.LastSeen.UnixMicro(), s.Companion); err != nil {
			return err
		}
	}
	return nil
}

func (t *transaction) saveJob(change jobs.Change) error {
	rec := change.Record
	job := rec.Job
	record, err := json.Marshal(rec)
	if err != nil {
		return err
	}
	var endedAt any
	if job.EndedAt != nil {
		endedAt = job.EndedAt.UnixMicro()
	}
	var position int64
	found, err := t.row(`UPDATE jobs SET jid = ?, origin = ?, status = ?, parent = ?, ended_at = ?, unsettled = ?, record = ? WHERE id = ? RETURNING position`,
		[]any{job.JID, job.Origin, string(job.Status), job.Parent, endedAt, rec.Unsettled, string(record), job.ID}, &position)
	if err == nil && !found && change.Update {
		return nil
	}
	if err == nil && !found {
		_, err = t.row(`INSERT INTO jobs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING position`, []any{
			job.ID, job.JID, rec.Owner, job.User, job.Origin, job.Client, job.Function, string(job.Status), job.Parent,
			job.CreatedAt.UnixMicro(), endedAt, rec.Unsettled, orNull(rec.Key), string(record),
		}, &position)
	}
	if err == nil && rec.SealedRequest != nil {
		_, err = t.exec(`REPLACE INTO requests VALUES (?, ?)`, position, rec.SealedRequest)
	}
	if err == nil {
		err = t.saveMarks(position, &job, !found)
	}
	for i := 0; err == nil && i < len(change.Parts); i++ {
		err = t.savePart(position, change.Parts[i])
	}
	return err
}

func causeMark(code string) string { return "cause=" + code }

func jidMark(jid string) string { return "jid=" + jid }

func labelMark(label string) string { return "label=" + label }

func (t *transaction) saveMarks(position int64, job *jobs.Job, isNew bool) error {
	var marks []string
	for _, cause := range job.Causes {
		marks = append(marks, causeMark(string(cause.Code)))
	}
	if isNew {
		for name, text := range job.Labels {
			marks = append(marks, labelMark(name), labelMark(name+"="+text))
		}
	} else if _, err := t.exec(`DELETE FROM marks WHERE job = ? AND mark GLOB 'cause=*'`, position); err != nil {
		return err
	}
	for _, mark := range marks {
		if _, err := t.exec(`INSERT INTO marks VALUES (?, ?)`, position, mark); err != nil {
			return err
		}
	}
	return nil
}

func (t *transaction) savePart(position int64, p jobs.Part) error {
	record, err := json.Marshal(p)
	if err != nil {
		return err
	}
	m := p.Minion
	var cause any
	if m.Error != nil {
		cause = string(m.Error.Code)
	}
	_, err = t.exec(`INSERT INTO parts VALUES (?, ?, ?, ?, ?, ?)
		ON CONFLICT DO UPDATE SET status = excluded.status, rank = excluded.rank, cause = excluded.cause, record = excluded.record`,
		position, m.ID, string(m.Status), jobs.Rank(m.Status), cause, string(record))
	if err == nil && m.JID != "" {
		_, err = t.exec(`INSERT OR IGNORE INTO marks VALUES (?, ?)`, position, jidMark(m.JID))
	}
	if err != nil || p.Result == nil && p.Output == nil {
		return err
	}
	_, err = t.exec(`INSERT INTO payloads VALUES (?, ?, ?, ?)
		ON CONFLICT DO UPDATE SET result = coalesce(excluded.result, result), output = coalesce(excluded.output, output)`,
		position, m.ID, p.Result, p.Output)
	return err
}

// pruneStep keeps each transaction short, since jobs wait for the writer meanwhile.
const pruneStep = 50

// Prune implements [jobs.Store].
func (db *DB) Prune(ctx context.Context, before time.Time, keep int, keysSince time.Time) (deleted int, err error) {
	// Jobs are in the order of their creation, so all that can go lie below the first that is too young.
	var surplus, young int64
	err = db.reader.transact(ctx, func(t *transaction) error {
		if _, err := t.row(`SELECT position FROM jobs ORDER BY position DESC LIMIT 1 OFFSET ?`, []any{keep}, &surplus); err != nil {
			return err
		}
		_, err := t.row(`SELECT coalesce((SELECT position FROM jobs WHERE created_at >= ? ORDER BY position LIMIT 1), (SELECT max(position) + 1 FROM jobs), 0)`,
			[]any{before.UnixMicro()}, &young)
		return err
	})
	for step := pruneStep; err == nil && step == pruneStep; deleted += step {
		err = db.writer.transact(ctx, func(t *transaction) (err error) {
			step, err = t.exec(`DELETE FROM jobs WHERE position IN (
				SELECT position FROM jobs WHERE position < ? AND ended_at IS NOT NULL AND (position <= ? OR ended_at < ?)
				AND (idempotency_key IS NULL OR created_at < ?) ORDER BY position LIMIT ?)`,
				max(young, surplus+1), surplus, before.UnixMicro(), keysSince.UnixMicro(), pruneStep)
			return err
		})
	}
	return deleted, err
}
