package history

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"saltgate/internal/base/paging"
	"saltgate/jobs"
	"saltgate/jobs/access"
)

const (
	// scanLimit bounds the jobs that one request looks through, for a search or for a reader who sees few.
	scanLimit = 5000
	// scanStep is how many of those are read at a time.
	scanStep = 200
	// minionsPerScan are as much work to check against a viewer's rights as one job is to read.
	minionsPerScan = 20
	// bytesPerScan of arguments are as much work to search.
	bytesPerScan = 2048
	// scansPerRead is the work of reading one minion, which takes a round trip.
	scansPerRead = 4
	// searchEntries bounds what a search reads of the store's indexes, where two filters seldom meet.
	searchEntries = 100_000
)

// List returns the jobs that the viewer may see, newest first. The filter applies
// to what the viewer sees of each, so it cannot be used to learn the rest.
func (h *History) List(ctx context.Context, v jobs.Viewer, f Filter) (paging.Page[jobs.Job], error) {
	return h.list(ctx, v, f, nil)
}

// list leaves out the kinds of job that except selects, if it is set.
func (h *History) list(ctx context.Context, v jobs.Viewer, f Filter, except func(*jobs.Kind) bool) (paging.Page[jobs.Job], error) {
	page := paging.Empty[jobs.Job]()
	q, err := h.queryFor(v, f)
	if err != nil {
		return page, err
	}
	if admits := q.Admits; except != nil {
		q.Admits = func(k *jobs.Kind) bool { return !except(k) && (admits == nil || admits(k)) }
	}
	if err := h.lists.Enter(ctx); err != nil {
		return page, err
	}
	defer h.lists.Leave()
	err = h.readInTurn(ctx, func(reader jobs.Reader) error {
		s := scan{history: h, reader: reader, viewer: v, filter: &f, limit: cmp.Or(f.Limit, defaultPage), page: &page}
		return s.run(q)
	})
	return page, err
}

// scan fills one page of a list.
type scan struct {
	history *History
	reader  jobs.Reader
	viewer  jobs.Viewer
	filter  *Filter
	limit   int
	page    *paging.Page[jobs.Job]
	cost    int // counts up to [scanLimit]
}

func (s *scan) run(q jobs.Query) error {
	for q.Limit = s.limit + 1; ; q.Limit = max(q.Limit, scanStep) {
		records, err := s.reader.Jobs(q)
		cut, isCut := errors.AsType[*jobs.SearchCut](err)
		if err != nil && !isCut {
			return err
		}
		for _, rec := range records {
			hadRoom, err := s.take(rec)
			if err != nil {
				return err
			}
			if !hadRoom {
				s.page.Next = new(paging.Position.Format(q.Before))
				return nil
			}
			q.Before = rec.Position
		}
		if isCut {
			s.page.Next = new(paging.Position.Format(cut.Before))
		}
		if len(records) < q.Limit {
			return nil
		}
	}
}

// take adds a job to the page if it is selected. Without room, the job is left for the next page.
func (s *scan) take(rec jobs.Record) (hadRoom bool, err error) {
	s.cost++
	if s.cost > scanLimit {
		return false, nil
	}
	view, err := s.history.viewOf(s.reader, s.viewer, rec)
	if view == nil || view.visible != nil { // each of its minions was checked
		s.cost += rec.Job.Counts.Total / minionsPerScan
	}
	if view == nil {
		return true, err
	}
	selected, err := s.filter.selects(view, &s.cost)
	if !selected {
		return true, err
	}
	if len(s.page.Items) == s.limit {
		return false, nil
	}
	view.Job.ResultOmitted = view.Job.ResultBytes > 0
	s.page.Items = append(s.page.Items, view.Job)
	return true, nil
}

func (h *History) queryFor(v jobs.Viewer, f Filter) (q jobs.Query, err error) {
	q = jobs.Query{
		User: f.User, Minion: f.Minion, Origin: f.Origin, Cause: f.Cause, Client: f.Client, Parent: f.Parent, Phase: f.Phase,
		Function: f.Function, Labels: f.Labels, Since: f.Since, Until: f.Until,
	}
	if slices.ContainsFunc(h.masters, func(master string) bool { return !v.On(master).SeesAllJobs() }) {
		// Part of a job can have another status than the whole. This test only spares the store the rest.
		scopeOf := h.scopeOfKind(v)
		q.Admits = func(k *jobs.Kind) bool {
			return k.MayShow(f.Status) && (k.Owner == v.ID() || scopeOf(k) != access.SeesNone)
		}
	} else {
		q.Status = f.Status
		q.Admits = f.admits()
	}
	if f.isSearch() {
		q.Budget = new(searchEntries)
	}
	q.Before, err = paging.Position.Parse(f.Cursor)
	return q, err
}

// scopeOfKind returns [access.ScopeOfFunction] over all masters, and remembers its answers.
func (h *History) scopeOfKind(v jobs.Viewer) func(*jobs.Kind) access.Scope {
	known := map[[2]string]access.Scope{}
	return func(k *jobs.Kind) access.Scope {
		key := [2]string{k.Client, k.Function}
		scope, found := known[key]
		if found {
			return scope
		}
		scope = access.ScopeOfFunction(v.On(h.masters[0]), k.Client, k.Function)
		for _, master := range h.masters[1:] {
			if access.ScopeOfFunction(v.On(master), k.Client, k.Function) != scope {
				scope = access.SeesSome
				break
			}
		}
		known[key] = scope
		return scope
	}
}
