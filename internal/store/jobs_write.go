package store

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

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
	for _, minion := range slices.Sorted(maps.Keys(b.Sightings)) {
		s := b.Sightings[minion]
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
		err = t.list(position, &rec, !found)
	}
	if err == nil && !found {
		err = t.saveLabels(position, job.Labels)
	}
	if err == nil {
		err = t.saveParts(position, change.Parts)
	}
	return err
}

func jidMark(jid string) string { return "jid=" + jid }

func labelMark(label string) string { return "label=" + label }

func (t *transaction) saveLabels(position int64, labels map[string]string) error {
	for name, text := range labels {
		if _, err := t.exec(`INSERT INTO marks VALUES (?1, ?2), (?1, ?3)`, position, labelMark(name), labelMark(name+"="+text)); err != nil {
			return err
		}
	}
	return nil
}
