package reactor

import (
	"cmp"
	"context"
	"slices"
	"time"

	"saltgate/events"
	"saltgate/internal/base/glob"
	"saltgate/internal/base/paging"
	"saltgate/internal/base/search"
	"saltgate/internal/base/value"
	"saltgate/jobs"
)

const (
	// scanLimit bounds the records that one request looks through, for a search or for a reader who sees few.
	scanLimit = 5000
	// scanStep bounds one query of those.
	scanStep = 200
)

func (r *Record) visibleTo(v jobs.Viewer) bool {
	return r.Owner != "" && r.Owner == v.ID() || v.On(r.Master).SeesTag(r.Tag)
}

// State returns how a master's reactor stands, with the rules for tags that the user may see or fire.
func (s *Service) State(user User, master string) (State, error) {
	l := s.loopOf(master)
	if l == nil {
		return State{}, noSuchMaster(master)
	}
	state := *l.current.Load()
	user = user.On(master)
	if s.Leader != nil && !s.Leader.Here() { // so no loop keeps it fresh
		state = l.master.ReactorState()
	}
	state.Rules = slices.DeleteFunc(slices.Clone(state.Rules), func(rule Rule) bool {
		return !user.SeesTag(rule.Pattern) && !user.MayFire(rule.Pattern)
	})
	return state, nil
}

func (s *Service) record(ctx context.Context, id string) (*Record, error) {
	if id == "" {
		return nil, ErrNotFound
	}
	found, err := s.Store.Reactions(ctx, Query{ID: id, Limit: 1})
	if len(found) == 0 {
		return nil, cmp.Or(err, ErrNotFound)
	}
	return &found[0], err
}

// Get returns a reaction with the minions of its jobs. It fails with [ErrNotFound].
func (s *Service) Get(ctx context.Context, v jobs.Viewer, id string) (*Reaction, error) {
	r, err := s.record(ctx, id)
	if err != nil {
		return nil, err
	}
	if !r.visibleTo(v) {
		return nil, ErrNotFound
	}
	return view(ctx, s.Jobs, v, r, true)
}

// Wait returns when the reaction has ended. The caller must have seen it through [Service.Get].
func (s *Service) Wait(ctx context.Context, id string) error {
	return s.await(ctx, id, func(r *Record) bool { return r.Ended })
}

func (s *Service) await(ctx context.Context, id string, done func(*Record) bool) error {
	if s.Leader != nil && !s.Leader.Here() {
		concerns := func(e *events.Event) bool {
			a, ok := e.Subject.(*audience)
			return ok && a.record.ID == id
		}
		return s.Events.Await(ctx, concerns, func() (bool, error) {
			r, err := s.record(ctx, id)
			return err == nil && done(r), err
		})
	}
	changed, remove := s.waiters.add(id)
	defer remove()
	for {
		if r, err := s.record(ctx, id); err != nil || done(r) {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		case <-s.stopped:
			return jobs.ErrStopped
		}
	}
}

// Filter selects reactions. Zero fields select all.
type Filter struct {
	Tag, Status, Cursor string // Tag is a glob
	Since, Until        time.Time
	// Words are looked for in the event's masked data, and in who sent it.
	Words search.Words
	Limit int
}

// selects tests what the store has not, and only on what the viewer sees.
func (s *Service) selects(ctx context.Context, v jobs.Viewer, f *Filter, r *Record) bool {
	selected := r.visibleTo(v) && (f.Tag == "" || glob.Match(f.Tag, r.Tag)) && (f.Until.IsZero() || r.CreatedAt.Before(f.Until))
	if !selected || len(f.Words) == 0 {
		return selected
	}
	var data value.Map
	if !hidesEvent(ctx, s.Jobs, v, r) {
		parsed, _ := value.ParseJSON(r.Event, value.StoredDepth) // an event that was missed has none
		data, _ = parsed.(value.Map)
	}
	// Salt's stamp and Saltgate's ids would match most numbers.
	return f.Words.In(search.Text([]any{r.User, r.Minion}, data.Without("_stamp", "saltgate")))
}

// List returns the reactions that the viewer may see, newest first.
func (s *Service) List(ctx context.Context, v jobs.Viewer, f Filter) (paging.Page[Reaction], error) {
	page, limit := paging.Empty[Reaction](), cmp.Or(f.Limit, 100)
	before, err := paging.Position.Parse(f.Cursor)
	if err != nil {
		return page, err
	}
	q := Query{Status: f.Status, Since: f.Since, Before: before, Limit: min(limit+1, scanStep)}
	scanned := 0
	for {
		records, err := s.Store.Reactions(ctx, q)
		if err != nil {
			return page, err
		}
		for i := range records {
			r := &records[i]
			selected := s.selects(ctx, v, &f, r)
			scanned++
			if selected && len(page.Items) == limit || scanned > scanLimit {
				page.Next = new(paging.Position.Format(q.Before))
				return page, nil
			}
			q.Before = r.Position
			if selected {
				reaction, err := view(ctx, s.Jobs, v, r, false)
				if err != nil {
					return page, err
				}
				page.Items = append(page.Items, *reaction)
			}
		}
		if len(records) < q.Limit {
			return page, nil
		}
		q.Limit = scanStep
	}
}
