package jobstore

import (
	"database/sql"
	"slices"
	"strings"
	"sync/atomic"

	"saltgate/internal/base/glob"
	"saltgate/jobs"
)

const (
	kindColumns = `owner, user, origin, client, function, status, phase, causes, doubtful`
	// spanJobs is the number of positions that a row of spans covers.
	spanJobs = 1024
)

// kindFields are the values of [kindColumns].
type kindFields [9]any

// kindOf returns the id of a job's kind, which it adds if need be. known spares a batch the look-ups.
func (t writer) kindOf(rec *jobs.Record, known map[kindFields]int64) (id int64, err error) {
	k := rec.Kind()
	fields := kindFields{k.Owner, k.User, k.Origin, k.Client, k.Function, k.Status, k.Phase, strings.Join(k.Causes, ","), k.MayHaveUnknown}
	if id := known[fields]; id != 0 {
		return id, nil
	}
	found, err := t.Row(`SELECT id FROM kinds WHERE (owner, clipped(user), origin, client, clipped(function), status, phase, causes, doubtful)
		= (?, clipped(?), ?, ?, clipped(?), ?, ?, ?, ?)`, fields[:], &id)
	if err == nil && !found {
		_, err = t.Row(`INSERT INTO kinds (`+kindColumns+`) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id`, fields[:], &id)
	}
	known[fields] = id
	return id, err
}

// saveListing makes a job findable by its kind and its time.
func (t writer) saveListing(s *savedJob) error {
	if !s.isNew {
		return t.Queue(`UPDATE listing SET kind = ?1 WHERE job = ?2 AND kind != ?1`, s.kind, s.position)
	}
	created := s.Record.Job.CreatedAt.UnixMicro()
	if err := t.Queue(`INSERT INTO listing VALUES (?, ?, ?)`, s.position, s.kind, created); err != nil {
		return err
	}
	return t.Queue(`INSERT INTO spans VALUES (?1, ?2, ?2) ON CONFLICT (span) DO UPDATE SET
		earliest = CASE WHEN ?2 < spans.earliest THEN ?2 ELSE spans.earliest END,
		latest = CASE WHEN ?2 > spans.latest THEN ?2 ELSE spans.latest END`, s.position/spanJobs, created)
}

type storedKind struct {
	id int64
	jobs.Kind
}

// kindCache holds the table of kinds as some reader last saw it, in the order of the ids.
// A row never changes, so the last id and the count tell one state of the table from another.
type kindCache = atomic.Pointer[[]storedKind]

// allKinds returns the kinds of the reader's moment. Callers must not modify them.
func (r reader) allKinds() ([]storedKind, error) {
	var last int64
	var count int
	if _, err := r.Row(`SELECT coalesce((SELECT max(id) FROM kinds), 0), (SELECT count(*) FROM kinds)`, nil, &last, &count); err != nil {
		return nil, err
	}
	var kinds []storedKind
	if cached := r.kinds.Load(); cached != nil {
		kinds = *cached
	}
	var err error
	if lastID(kinds) < last {
		kinds, err = r.appendKinds(slices.Clip(kinds))
	}
	if err == nil && (lastID(kinds) != last || len(kinds) != count) { // some were pruned
		kinds, err = r.appendKinds(nil)
	}
	if err == nil {
		r.kinds.Store(&kinds)
	}
	return kinds, err
}

func lastID(kinds []storedKind) int64 {
	if len(kinds) == 0 {
		return 0
	}
	return kinds[len(kinds)-1].id
}

func (r reader) appendKinds(kinds []storedKind) ([]storedKind, error) {
	err := r.Each(`SELECT id, `+kindColumns+` FROM kinds WHERE id > ? ORDER BY id`, []any{lastID(kinds)}, func(rows *sql.Rows) error {
		var k storedKind
		var causes string
		err := rows.Scan(&k.id, &k.Owner, &k.User, &k.Origin, &k.Client, &k.Function, &k.Status, &k.Phase, &causes, &k.MayHaveUnknown)
		if causes != "" {
			k.Causes = strings.Split(causes, ",")
		}
		kinds = append(kinds, k)
		return err
	})
	return kinds, err
}

// selectKinds lists, in order, the ids of the kinds that the query selects. narrows is false if that is all of them.
func (r reader) selectKinds(q *jobs.Query) (ids []int64, narrows bool, err error) {
	if q.Status+q.User+q.Origin+q.Client+q.Phase+q.Cause+q.Function == "" && q.Admits == nil {
		return nil, false, nil
	}
	kinds, err := r.allKinds()
	for i := range kinds {
		if selects(q, &kinds[i].Kind) {
			ids = append(ids, kinds[i].id)
		}
	}
	return ids, len(ids) < len(kinds), err
}

func selects(q *jobs.Query, k *jobs.Kind) bool {
	is := func(wanted, field string) bool { return wanted == "" || wanted == field }
	return is(q.Status, k.Status) && is(q.User, k.User) && is(q.Origin, k.Origin) && is(q.Client, k.Client) && is(q.Phase, k.Phase) &&
		(q.Cause == "" || slices.Contains(k.Causes, q.Cause)) &&
		(q.Function == "" || glob.Match(q.Function, k.Function)) &&
		(q.Admits == nil || q.Admits(k))
}
