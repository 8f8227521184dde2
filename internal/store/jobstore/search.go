package jobstore

import (
	"cmp"
	"database/sql"
	"math"
	"slices"

	"saltgate/internal/store"
	"saltgate/jobs"
)

// Each query gives the newest entries of one index at or below a position, after a key of its own.
const (
	entryColumns = `SELECT l.job, l.kind, l.created_at FROM `
	everyJob     = entryColumns + `listing AS l WHERE l.job <= ?2 ORDER BY l.job DESC LIMIT ?3`
	byKinds      = entryColumns + `listing AS l WHERE l.job IN (SELECT job FROM listing INDEXED BY listing_by_kind
		WHERE kind IN (SELECT value FROM json_each(?1)) AND job <= ?2 ORDER BY job DESC LIMIT ?3) ORDER BY l.job DESC` + store.VariantMark +
		// With "kind = wanted", the planner may walk all of the listing for a kind that is rare.
		entryColumns + `unnest(?1::bigint[]) AS wanted, LATERAL (SELECT * FROM listing
		WHERE kind >= wanted AND (kind, job) <= (wanted, ?2) ORDER BY kind DESC, job DESC LIMIT ?3) AS l ORDER BY l.job DESC LIMIT ?3`
	byMark = entryColumns + `marks AS m CROSS JOIN listing AS l ON l.job = m.job
		WHERE clipped(m.mark) = clipped(?1) AND m.job <= ?2 ORDER BY m.job DESC LIMIT ?3`
	byMinion = entryColumns + `parts AS p CROSS JOIN listing AS l ON l.job = p.job
		WHERE clipped(p.minion) = clipped(?1) AND p.job <= ?2 ORDER BY p.job DESC LIMIT ?3`
	byParent = entryColumns + `jobs AS j CROSS JOIN listing AS l ON l.job = j.position
		WHERE j.parent = ?1 AND j.position <= ?2 ORDER BY j.position DESC LIMIT ?3`
)

const (
	smallestRead, largestRead = 4, 2048
	// kindPrice is the cost of looking into one kind's index, in entries read from another.
	kindPrice = 2
	// readPrice is the cost of a round trip, likewise.
	readPrice = 32
)

// search intersects indexes, from the newest job down. Each in turn moves the search on to
// its next entry, so the cost follows the rarest of them and not the size of the history.
type search struct {
	reader
	indexes []*index
	// What an entry of any index must have. Nil kinds are all kinds.
	kinds        []int64
	since, until int64

	// ofKinds costs a look-up for each kind, so it is read only once that much has been
	// spent on jobs of other kinds.
	ofKinds *index
	wasted  int

	budget *int // see [jobs.Query.Budget]
}

func newSearch(r reader) *search {
	return &search{reader: r, since: math.MinInt64, until: math.MaxInt64, budget: new(math.MaxInt)}
}

// index is a window on one index.
type index struct {
	query string
	key   any
	size  int // of the next read
	// members are all the jobs that qualify from low up to the search's position, newest first.
	members   []int64
	low, high int64
}

// positions returns those of the jobs that the query selects, newest first. It may end early, with a [*jobs.SearchCut].
func (r reader) positions(q *jobs.Query) ([]int64, error) {
	limit := cmp.Or(q.Limit, math.MaxInt)
	kinds, narrows, err := r.selectKinds(q)
	if err != nil || narrows && kinds == nil {
		return nil, err
	}
	s := newSearch(r)
	s.budget = cmp.Or(q.Budget, s.budget)
	open := func(query string, key any) *index {
		return &index{query: query, key: key, size: min(limit, largestRead), low: math.MaxInt64}
	}
	if narrows {
		s.kinds, s.ofKinds = kinds, open(byKinds, store.List(kinds))
	}
	if q.Parent != "" {
		s.indexes = append(s.indexes, open(byParent, q.Parent))
	}
	for _, label := range q.Labels {
		s.indexes = append(s.indexes, open(byMark, labelMark(label)))
	}
	if q.Minion != "" {
		s.indexes = append(s.indexes, open(byMinion, q.Minion))
	}
	if s.indexes == nil {
		s.indexes = []*index{open(everyJob, nil)}
	}

	var found []int64
	floor, position, err := s.bounds(q)
	for err == nil && position >= floor && len(found) < limit {
		before := position
		position, err = s.step(position)
		if position == before {
			found = append(found, position)
			position--
		}
		if err == nil && *s.budget <= 0 && position >= floor && len(found) < limit {
			return found, &jobs.SearchCut{Before: position + 1}
		}
	}
	return found, err
}

// bounds returns the lowest and the highest position that the query can select.
func (s *search) bounds(q *jobs.Query) (floor, top int64, err error) {
	floor, top = 1, cmp.Or(q.Before, math.MaxInt64)-1
	var span int64
	if !q.Since.IsZero() {
		s.since = q.Since.UnixMicro()
		if found, err := s.Row(`SELECT span FROM spans WHERE latest >= ? ORDER BY span LIMIT 1`, []any{s.since}, &span); !found {
			return 1, 0, err
		}
		floor = max(floor, span*spanJobs)
	}
	if !q.Until.IsZero() {
		s.until = q.Until.UnixMicro()
		if found, err := s.Row(`SELECT span FROM spans WHERE earliest < ? ORDER BY span DESC LIMIT 1`, []any{s.until}, &span); !found {
			return 1, 0, err
		}
		top = min(top, (span+1)*spanJobs-1)
	}
	return floor, top, nil
}

// step returns the position itself if its job is selected, and else the next below it whose job may be.
func (s *search) step(position int64) (next int64, err error) {
	if k := s.ofKinds; k != nil && (position >= k.low || s.wasted >= kindPrice*len(s.kinds)) {
		if position < k.low {
			s.wasted = 0
		}
		position, err = s.seek(k, position)
		if err != nil || s.indexes[0].query == everyJob {
			return position, err
		}
	}
	for i := 0; err == nil && i < len(s.indexes); i++ {
		position, err = s.seek(s.indexes[i], position)
	}
	return position, err
}

// seek returns the highest position, up to the given one, that may be in the index. The
// given one is returned only if it is.
func (s *search) seek(ix *index, position int64) (int64, error) {
	if position < 1 {
		return 0, nil
	}
	if position < ix.low {
		if err := s.read(ix, position); err != nil {
			return 0, err
		}
	}
	for ; len(ix.members) > 0; ix.members = ix.members[1:] {
		if ix.members[0] <= position {
			return ix.members[0], nil
		}
	}
	return ix.low - 1, nil
}

func (s *search) read(ix *index, position int64) error {
	switch {
	case ix.high == 0:
	case ix.low-position <= ix.high-ix.low+1 || ix == s.ofKinds: // the search is walking along it
		ix.size = min(2*ix.size, largestRead)
	default: // a rarer index makes the search jump
		ix.size = smallestRead
	}
	ix.members, ix.high = nil, position
	entries := 0
	err := s.Each(ix.query, []any{ix.key, position, ix.size}, func(rows *sql.Rows) error {
		var kind, created int64
		err := rows.Scan(&ix.low, &kind, &created)
		entries++
		if _, selected := slices.BinarySearch(s.kinds, kind); !selected && s.kinds != nil {
			s.wasted++
		} else if s.since <= created && created < s.until {
			ix.members = append(ix.members, ix.low)
		}
		return err
	})
	*s.budget -= entries + readPrice
	if entries < ix.size {
		ix.low = 1
	}
	return err
}
