package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"strings"
	"time"

	"saltgate/jobs"
)

// Read implements [jobs.Store].
func (db *DB) Read(ctx context.Context, read func(jobs.Reader) error) error {
	return db.reader.transact(ctx, func(t *transaction) error { return read(jobReader{t}) })
}

type jobReader struct{ *transaction }

const (
	jobColumns = `position, unsettled, coalesce(idempotency_key, ''), record`
	ofJob      = `job = (SELECT position FROM jobs WHERE id = ?)`
)

func (r jobReader) records(text string, args ...any) (records []jobs.Record, err error) {
	err = r.each(text, args, func(rows *sql.Rows) error {
		var rec jobs.Record
		var record []byte
		if err := rows.Scan(&rec.Position, &rec.Unsettled, &rec.Key, &record, &rec.SealedRequest); err != nil {
			return err
		}
		err := json.Unmarshal(record, &rec)
		records = append(records, rec)
		return err
	})
	return records, err
}

func (r jobReader) newest(condition string, args ...any) (jobs.Record, error) {
	records, err := r.records(`SELECT `+jobColumns+`, sealed FROM jobs LEFT JOIN requests ON job = position WHERE `+condition+` ORDER BY position DESC LIMIT 1`, args...)
	if err != nil || records == nil {
		return jobs.Record{}, cmp.Or(err, jobs.ErrNotFound)
	}
	return records[0], nil
}

func (r jobReader) Job(id string) (jobs.Record, error) {
	return r.newest(`position IN (SELECT position FROM jobs WHERE id = ?1 UNION ALL SELECT position FROM jobs WHERE jid = ?1
		UNION ALL SELECT job FROM marks WHERE mark = ?2)`, id, jidMark(id))
}

func (r jobReader) JobByKey(owner, key string, since time.Time) (jobs.Record, error) {
	return r.newest(`owner = ? AND idempotency_key = ? AND created_at >= ?`, owner, key, since.UnixMicro())
}

func (r jobReader) Jobs(q jobs.Query) ([]jobs.Record, error) {
	// The most selective list leads, so that a page costs the same in any size of history.
	from, order := "jobs", "position"
	var where conditions
	marks := make([]string, len(q.Labels))
	for i, label := range q.Labels {
		marks[i] = labelMark(label)
	}
	if q.Cause != "" {
		marks = append(marks, causeMark(q.Cause))
	}
	switch {
	case len(marks) > 0:
		from, order = "marks AS lead CROSS JOIN jobs ON position = lead.job", "lead.job"
		where.add(true, "lead.mark = ?", marks[0])
		others, _ := json.Marshal(marks[1:]) // one statement serves any number of them
		where.add(len(marks) > 1, "NOT EXISTS (SELECT 1 FROM json_each(?) WHERE NOT EXISTS (SELECT 1 FROM marks WHERE job = position AND mark = value))", string(others))
		where.add(q.Minion != "", "EXISTS (SELECT 1 FROM parts WHERE job = position AND minion = ?)", q.Minion)
	case q.Minion != "":
		from, order = "(SELECT job FROM parts WHERE minion = ?) AS lead CROSS JOIN jobs ON position = lead.job", "lead.job"
		where.args = append(where.args, q.Minion)
	}
	isGlob := strings.ContainsAny(q.Function, "*?[")
	where.add(q.Status != "", "status = ?", q.Status)
	where.add(q.User != "", "user = ?", q.User)
	where.add(q.Origin != "", "origin = ?", q.Origin)
	where.add(q.Client != "", "client = ?", q.Client)
	where.add(q.Phase != "", "position IN (SELECT position FROM jobs WHERE unsettled AND record ->> '$.job.phase' = ?)", q.Phase)
	where.add(q.Parent != "", "parent = ?", q.Parent)
	where.add(q.Function != "" && !isGlob, "function = ?", q.Function)
	where.add(isGlob, "+function GLOB ?", strings.ReplaceAll(q.Function, "[!", "[^"))
	where.add(!q.Since.IsZero(), "created_at >= ?", q.Since.UnixMicro())
	where.add(!q.Until.IsZero(), "created_at < ?", q.Until.UnixMicro())
	where.add(q.Before != 0, order+" < ?", q.Before)
	return r.records(`SELECT `+jobColumns+`, NULL FROM `+from+` WHERE true`+where.text+` ORDER BY `+order+` DESC LIMIT ?`, append(where.args, cmp.Or(q.Limit, -1))...)
}

// lateLimit bounds the ended jobs that are looked into after a gap.
const lateLimit = 1000

func (r jobReader) Unsettled(since time.Time) (ids []string, err error) {
	err = r.each(`SELECT id FROM jobs WHERE unsettled AND ended_at IS NULL
		UNION ALL SELECT * FROM (SELECT id FROM jobs WHERE unsettled AND ended_at >= ? ORDER BY ended_at DESC LIMIT ?)`,
		[]any{since.UnixMicro(), lateLimit}, func(rows *sql.Rows) error {
			ids = append(ids, "")
			return rows.Scan(&ids[len(ids)-1])
		})
	return ids, err
}

func (r jobReader) Parts(id string, q jobs.PartQuery) (parts []jobs.Part, err error) {
	where := conditions{text: ofJob, args: []any{id}}
	where.add(q.Minion != "", "minion = ?", q.Minion)
	where.add(q.Status != "", "status = ?", q.Status)
	where.add(q.Cause != "", "cause = ?", q.Cause)
	where.add(q.After != "", "minion > ?", q.After)
	order := "minion"
	if q.WorstFirst {
		order = "rank, minion"
	}
	err = r.each(`SELECT record FROM parts WHERE `+where.text+` ORDER BY `+order+` LIMIT ?`, append(where.args, cmp.Or(q.Limit, -1)), func(rows *sql.Rows) error {
		var record sql.RawBytes
		if err := rows.Scan(&record); err != nil {
			return err
		}
		parts = append(parts, jobs.Part{})
		return json.Unmarshal(record, &parts[len(parts)-1])
	})
	return parts, err
}

func (r jobReader) Payload(id, minion string) (result, output []byte, err error) {
	_, err = r.row(`SELECT result, output FROM payloads WHERE `+ofJob+` AND minion = ?`, []any{id, minion}, &result, &output)
	return result, output, err
}

func (r jobReader) Sightings() (map[string]jobs.Sighting, error) {
	sightings := map[string]jobs.Sighting{}
	return sightings, r.each(`SELECT minion, last_seen, companion FROM sightings`, nil, func(rows *sql.Rows) error {
		var minion, companion string
		var lastSeen int64
		err := rows.Scan(&minion, &lastSeen, &companion)
		sightings[minion] = jobs.Sighting{LastSeen: time.UnixMicro(lastSeen).UTC(), Companion: companion}
		return err
	})
}
