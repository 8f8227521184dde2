package jobstore

import (
	"database/sql"
	"time"

	"saltgate/internal/store"
	"saltgate/jobs"
)

func (r reader) Histogram(h jobs.Histogram) (map[int]int, error) {
	q := jobs.Query{Since: h.Since, Until: h.Until, Admits: h.Admits}
	kinds, _, err := r.selectKinds(&q)
	if err != nil || kinds == nil {
		return nil, err
	}
	s := newSearch(r)
	floor, top, err := s.bounds(&q)
	if err != nil {
		return nil, err
	}
	counts := map[int]int{}
	args := []any{h.Origin.UnixMicro(), int64(h.Width / time.Microsecond), floor, top, s.since, s.until, store.List(kinds)}
	return counts, r.Each(`SELECT (created_at - ?) / ?, count(*) FROM listing
		WHERE job BETWEEN ? AND ? AND created_at >= ? AND created_at < ? AND kind IN list(?) GROUP BY 1`, args, func(rows *sql.Rows) error {
		var bucket, count int
		err := rows.Scan(&bucket, &count)
		counts[bucket] = count
		return err
	})
}
