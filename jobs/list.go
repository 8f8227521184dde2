package jobs

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"
)

// minionsPerScan are as much work to check against a viewer's rights as one job is to read.
const minionsPerScan = 20

// Filter selects jobs. Zero fields select all.
type Filter struct {
	Status, User, Minion, Origin, Cause, Client, Parent, Phase string
	Function                                                   string   // a glob
	Labels                                                     []string // each "name" or "name=value"
	Since, Until                                               time.Time
	Cursor                                                     string
	Limit                                                      int
}

// List returns the jobs that the viewer may see, newest first. The filter applies
// to what the viewer sees of each, so it cannot be used to learn the rest.
func (s *Service) List(ctx context.Context, v Viewer, f Filter) (Page[Job], error) {
	return s.list(ctx, v, f, nil)
}

// list leaves out the kinds of job that except selects, if it is set.
func (s *Service) list(ctx context.Context, v Viewer, f Filter, except func(*Kind) bool) (Page[Job], error) {
	page := Page[Job]{Items: []Job{}}
	limit := cmp.Or(f.Limit, defaultPage)
	q := Query{
		User: f.User, Minion: f.Minion, Origin: f.Origin, Cause: f.Cause, Client: f.Client, Parent: f.Parent, Phase: f.Phase,
		Function: f.Function, Labels: f.Labels, Since: f.Since, Until: f.Until, Limit: limit + 1,
	}
	if !slices.ContainsFunc(s.links, func(l *link) bool { return !v.On(l.name).SeesAllJobs() }) {
		q.Status = f.Status
	} else { // part of a job can have another status than the whole
		q.Admits = s.admitted(v, f.Status)
	}
	if admits := q.Admits; except != nil {
		q.Admits = func(k *Kind) bool { return !except(k) && (admits == nil || admits(k)) }
	}
	if f.Cursor != "" {
		var err error
		if q.Before, err = strconv.ParseInt(f.Cursor, 36, 64); err != nil || q.Before <= 0 {
			return page, ErrBadCursor
		}
	}
	if err := s.scanTurns.Enter(ctx); err != nil {
		return page, err
	}
	defer s.scanTurns.Leave()
	err := s.Store.Read(ctx, func(reader Reader) error {
		for scanned := 0; ; q.Limit = max(q.Limit, 200) {
			records, err := reader.Jobs(q)
			if err != nil {
				return err
			}
			for _, rec := range records {
				if scanned++; scanned > scanLimit {
					page.Next = new(strconv.FormatInt(q.Before, 36))
					return nil
				}
				w, err := s.viewOf(reader, v, rec)
				if err != nil {
					return err
				}
				selected := w != nil && f.selects(w)
				if selected && len(page.Items) == limit {
					page.Next = new(strconv.FormatInt(q.Before, 36))
					return nil
				}
				if q.Before = rec.Position; selected {
					w.job.ResultOmitted = w.job.ResultBytes > 0
					page.Items = append(page.Items, w.job)
				}
				if w == nil || w.visible != nil { // each of its minions was checked
					scanned += rec.Job.Counts.Total / minionsPerScan
				}
			}
			if len(records) < q.Limit {
				return nil
			}
		}
	})
	return page, err
}

func (f Filter) selects(w *view) bool {
	return (f.Status == "" || f.Status == string(w.job.Status)) &&
		(f.Minion == "" || w.sees(f.Minion)) &&
		(f.Cause == "" || slices.ContainsFunc(w.job.Causes, func(c Cause) bool { return string(c.Code) == f.Cause }))
}
