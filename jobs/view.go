package jobs

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

const (
	// A roster is kept if it has more minions than smallRoster, within these bounds.
	smallRoster     = 100
	keptRosters     = 256
	keptRosterBytes = 32 << 20
	// findingBytes is about the size of a finding in memory, with its evidence.
	findingBytes = 1024
)

// view is a stored job as one viewer may see it.
type view struct {
	service *Service
	reader  Reader
	viewer  Viewer
	record  Record
	job     Job
	// visible has the minions that the viewer sees, in the order of their ids. It is nil if
	// that needed no look at them.
	visible []brief
}

func (s *Service) view(ctx context.Context, v Viewer, id string, use func(*view) error) error {
	return s.Store.Read(ctx, func(reader Reader) error {
		rec, err := reader.Job(id)
		if err != nil {
			return err
		}
		w, err := s.viewOf(reader, v, rec)
		if err != nil {
			return err
		}
		if w == nil {
			return ErrNotFound
		}
		return use(w)
	})
}

// viewOf returns nil for a job that the viewer may not see.
func (s *Service) viewOf(reader Reader, v Viewer, rec Record) (*view, error) {
	w := &view{service: s, reader: reader, viewer: v, record: rec, job: rec.Job.complete()}
	a := newAccess(&rec)
	switch a.scope(v, rec.Extras > 0) {
	case seesNone:
		return nil, nil
	case seesSome:
		roster, err := s.roster(reader, &rec.Job, a.masters)
		if err != nil {
			return nil, err
		}
		var ok bool
		if w.visible, ok = a.narrow(v, &w.job, roster); !ok {
			return nil, nil
		}
	}
	return w, nil
}

// roster returns all of a stored job's minions, in the order of their ids. It is shared.
func (s *Service) roster(reader Reader, job *Job, masters []string) ([]brief, error) {
	if kept, found := s.rosters.get(job); found {
		return kept, nil
	}
	// A brief part does not name its master.
	parts, err := reader.Parts(job.ID, PartQuery{Brief: len(masters) == 1})
	if err != nil {
		return nil, err
	}
	roster, bytes := briefsOf(parts), 0
	for i := range roster {
		b := &roster[i]
		b.master = cmp.Or(b.master, masters[0])
		if bytes += briefBytes + len(b.id); b.err != nil {
			bytes += findingBytes
		}
	}
	slices.SortFunc(roster, func(a, b brief) int { return strings.Compare(a.id, b.id) })
	if len(roster) > smallRoster {
		s.rosters.put(job, roster, bytes)
	}
	return roster, nil
}

func (w *view) sees(minion string) bool {
	_, found := slices.BinarySearchFunc(w.visible, minion, func(b brief, id string) int { return strings.Compare(b.id, id) })
	return found || w.visible == nil
}

// parts lists the visible parts. With a limit, it reads none that it does not return.
func (w *view) parts(q PartQuery) ([]Part, error) {
	if w.visible == nil || q.Limit == 0 {
		parts, err := w.reader.Parts(w.job.ID, q)
		return slices.DeleteFunc(parts, func(p Part) bool { return !w.sees(p.Minion.ID) }), err
	}
	var chosen []*brief
	for i := range w.visible {
		if b := &w.visible[i]; q.selects(b) {
			chosen = append(chosen, b)
		}
	}
	if q.WorstFirst {
		slices.SortStableFunc(chosen, func(a, b *brief) int { return Rank(a.status) - Rank(b.status) })
	}
	var parts []Part
	for _, b := range chosen[:min(len(chosen), q.Limit)] {
		one, err := w.reader.Parts(w.job.ID, PartQuery{Minion: b.id, Brief: q.Brief, Limit: 1})
		if err != nil {
			return nil, err
		}
		parts = append(parts, one...)
	}
	return parts, nil
}

func (q *PartQuery) selects(b *brief) bool {
	return (q.Minion == "" || b.id == q.Minion) && (q.Status == "" || string(b.status) == q.Status) &&
		(q.Cause == "" || b.err != nil && string(b.err.Code) == q.Cause) && (q.After == "" || b.id > q.After)
}
