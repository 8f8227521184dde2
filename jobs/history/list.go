package history

import (
	"cmp"
	"context"
	"slices"
	"time"

	"saltgate/internal/base/paging"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
	"saltgate/jobs/access"
)

const (
	// scanLimit bounds the jobs that one request looks through for a reader who sees few.
	scanLimit = 5000
	// scanStep is how many of those are read at a time.
	scanStep = 200
	// minionsPerScan are as much work to check against a viewer's rights as one job is to read.
	minionsPerScan = 20
)

// Filter selects jobs. Zero fields select all.
type Filter struct {
	Status, User, Minion, Origin, Cause, Client, Parent, Phase string

	Function     string   // a glob
	Labels       []string // each "name" or "name=value"
	Since, Until time.Time
	Cursor       string
	Limit        int
}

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
	limit := cmp.Or(f.Limit, defaultPage)
	q.Limit = limit + 1
	err = h.readInTurn(ctx, func(reader jobs.Reader) error {
		scanned := 0
		for {
			records, err := reader.Jobs(q)
			if err != nil {
				return err
			}
			for _, rec := range records {
				scanned++
				if scanned > scanLimit {
					page.Next = new(paging.Position.Format(q.Before))
					return nil
				}
				view, err := h.viewOf(reader, v, rec)
				if err != nil {
					return err
				}
				if view != nil && f.selects(view) {
					if len(page.Items) == limit {
						page.Next = new(paging.Position.Format(q.Before))
						return nil
					}
					view.Job.ResultOmitted = view.Job.ResultBytes > 0
					page.Items = append(page.Items, view.Job)
				}
				q.Before = rec.Position
				if view == nil || view.visible != nil { // each of its minions was checked
					scanned += rec.Job.Counts.Total / minionsPerScan
				}
			}
			if len(records) < q.Limit {
				return nil
			}
			q.Limit = max(q.Limit, scanStep)
		}
	})
	return page, err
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

func (f Filter) selects(view *View) bool {
	return (f.Status == "" || f.Status == string(view.Job.Status)) &&
		(f.Minion == "" || view.sees(f.Minion)) &&
		(f.Cause == "" || view.Job.HasCause(diagnose.Code(f.Cause)))
}
