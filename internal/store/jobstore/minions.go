package jobstore

import (
	"database/sql"
	"encoding/json"
	"slices"
	"strings"

	"saltgate/internal/rules/diagnose"
	"saltgate/internal/store"
	"saltgate/jobs"
)

// saveMinions writes in the order of the table, so that neighbours share the work on a page.
func (t writer) saveMinions(position int64, parts []jobs.MinionRecord) error {
	ordered := make([]*jobs.MinionRecord, len(parts))
	for i := range parts {
		ordered[i] = &parts[i]
	}
	slices.SortStableFunc(ordered, func(a, b *jobs.MinionRecord) int { return strings.Compare(a.Minion.ID, b.Minion.ID) })
	var record []byte
	for _, p := range ordered {
		var err error
		record, err = p.AppendJSON(record[:0])
		if err == nil {
			err = t.saveMinion(position, p, record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// saveMinion leaves a result that it replaces in the table, until the job is pruned.
func (t writer) saveMinion(position int64, p *jobs.MinionRecord, record []byte) (err error) {
	m := &p.Minion
	var cause, ownRecord any
	if m.Error != nil {
		cause = string(m.Error.Code)
	}
	if p.Result != nil {
		if err := t.Queue(`INSERT INTO results (job, record, result) VALUES (?, ?, ?)`, position, string(record), p.Result); err != nil {
			return err
		}
	} else if !p.Untouched() {
		ownRecord = string(record)
	}
	err = t.Queue(`INSERT INTO parts VALUES (?, ?, ?, ?, ?, ?, ?, CASE WHEN ? THEN last_id() END, ?)
		ON CONFLICT (job, clipped(minion)) DO UPDATE SET
		status = excluded.status, rank = excluded.rank, cause = excluded.cause, changed = excluded.changed, extra = excluded.extra,
		result = coalesce(excluded.result, parts.result), record = excluded.record`,
		position, m.ID, string(m.Status), int64(jobs.Rank(m.Status)), cause, m.Changed, p.Extra, p.Result != nil, ownRecord)
	if err == nil && m.JID != "" {
		err = t.Queue(`INSERT INTO marks VALUES (?, ?) ON CONFLICT DO NOTHING`, position, jidMark(m.JID))
	}
	if err == nil && p.Output != nil {
		err = t.Queue(`INSERT INTO outputs VALUES (?, ?, ?)
			ON CONFLICT (job, clipped(minion)) DO UPDATE SET output = excluded.output`, position, m.ID, p.Output)
	}
	return err
}

// The index parts_by_rank leaves out the minions that need no attention, which are most.
const (
	ranked   = `rank < 5`
	unranked = `rank = 5`
)

func (r reader) Minions(id string, q jobs.MinionQuery) ([]jobs.MinionRecord, error) {
	const table, byRank = `parts`, `parts INDEXED BY parts_by_rank`
	where := store.Conditions{Text: ofJob, Args: []any{id}}
	where.Add(q.Minion != "", "clipped(minion) = clipped(?)", q.Minion)
	where.Add(q.Status != "", "status = ?", q.Status)
	where.Add(q.Cause != "", "cause = ?", q.Cause)
	where.Add(q.After != "", "clipped(minion) > clipped(?)", q.After)
	if rank := jobs.Rank(diagnose.Status(q.Status)); rank < jobs.Rank(diagnose.Succeeded) {
		where.Add(true, ranked+" AND rank = ?", rank)
		return r.appendMinions(nil, byRank, where, ` ORDER BY clipped(minion)`, q)
	}
	if !q.WorstFirst {
		return r.appendMinions(nil, table, where, ` ORDER BY clipped(minion)`, q)
	}
	parts, err := r.appendMinions(nil, byRank, where, ` AND `+ranked+` ORDER BY rank, clipped(minion)`, q)
	if err != nil || q.Limit > 0 && len(parts) == q.Limit {
		return parts, err
	}
	return r.appendMinions(parts, table, where, ` AND `+unranked+` ORDER BY clipped(minion)`, q)
}

func (r reader) appendMinions(
	parts []jobs.MinionRecord,
	from string,
	where store.Conditions,
	rest string,
	q jobs.MinionQuery,
) ([]jobs.MinionRecord, error) {
	record := `coalesce(record, (SELECT record FROM results WHERE id = parts.result))`
	if q.SummaryOnly {
		// The columns tell all else. A minion that is still running has a record of its own.
		record = `CASE WHEN cause IS NOT NULL OR record LIKE '%"code":"stalled"%' THEN ` + record + ` END`
	}
	args := append(slices.Clip(where.Args), store.OrAll(q.Limit)-len(parts))
	query := `SELECT minion, status, changed, extra, ` + record + ` FROM ` + from + ` WHERE ` + where.Text + rest + ` LIMIT ?`
	err := r.Each(query, args, func(rows *sql.Rows) error {
		var record sql.RawBytes
		parts = append(parts, jobs.MinionRecord{})
		p := &parts[len(parts)-1]
		if err := rows.Scan(&p.Minion.ID, (*string)(&p.Minion.Status), &p.Minion.Changed, &p.Extra, &record); err != nil || record == nil {
			return err
		}
		return json.Unmarshal(record, p)
	})
	return parts, err
}

func (r reader) Payload(id, minion string) (result, output []byte, err error) {
	_, err = r.Row(`SELECT (SELECT result FROM results WHERE id = parts.result),
		(SELECT output FROM outputs WHERE job = parts.job AND clipped(minion) = clipped(parts.minion))
		FROM parts WHERE `+ofJob+` AND clipped(minion) = clipped(?)`, []any{id, minion}, &result, &output)
	return result, output, err
}
