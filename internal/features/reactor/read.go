package reactor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"saltgate/events"
	"saltgate/internal/base/glob"
	"saltgate/internal/base/paging"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt"
	"saltgate/jobs"
)

const (
	maxJobs = 100
	// maxResultBytes bounds the minions' results in one reaction. Later jobs come as in a list.
	maxResultBytes = 4 << 20
	// scanLimit bounds the records that one request looks through for a reader who sees few.
	scanLimit = 5000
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
	if user = user.On(master); s.Leader != nil && !s.Leader.Here() { // so no loop keeps it fresh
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
	return s.view(ctx, v, r, true)
}

// Wait returns when the reaction has ended. The caller must have seen it through [Service.Get].
func (s *Service) Wait(ctx context.Context, id string) error {
	return s.await(ctx, id, func(r *Record) bool { return r.Ended })
}

func (s *Service) await(ctx context.Context, id string, done func(*Record) bool) error {
	if s.Leader != nil && !s.Leader.Here() {
		concerns := func(e *events.Event) bool { a, ok := e.Subject.(*audience); return ok && a.record.ID == id }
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
	Since               time.Time
	Limit               int
}

// List returns the reactions that the viewer may see, newest first.
func (s *Service) List(ctx context.Context, v jobs.Viewer, f Filter) (paging.Page[Reaction], error) {
	page, limit := paging.Empty[Reaction](), cmp.Or(f.Limit, 100)
	before, err := paging.Position.Parse(f.Cursor)
	if err != nil {
		return page, err
	}
	q := Query{Status: f.Status, Since: f.Since, Before: before, Limit: min(limit+1, 200)}
	for scanned := 0; ; q.Limit = 200 {
		records, err := s.Store.Reactions(ctx, q)
		if err != nil {
			return page, err
		}
		for i := range records {
			r := &records[i]
			selected := r.visibleTo(v) && (f.Tag == "" || glob.Match(f.Tag, r.Tag))
			if scanned++; selected && len(page.Items) == limit || scanned > scanLimit {
				page.Next = new(paging.Position.Format(q.Before))
				return page, nil
			}
			if q.Before = r.Position; selected {
				reaction, err := s.view(ctx, v, r, false)
				if err != nil {
					return page, err
				}
				page.Items = append(page.Items, *reaction)
			}
		}
		if len(records) < q.Limit {
			return page, nil
		}
	}
}

// viewing builds a reaction as one viewer may see it.
type viewing struct {
	Reaction
	service *Service
	viewer  jobs.Viewer
	budget  int // for the minions' results; with none, jobs have no minions
	err     error
}

func (s *Service) view(ctx context.Context, v jobs.Viewer, r *Record, withMinions bool) (*Reaction, error) {
	w := &viewing{Reaction: r.Reaction, service: s, viewer: v}
	if w.Steps, w.Jobs = []Step{}, []jobs.Job{}; withMinions {
		w.budget = maxResultBytes
	}
	// An event of a job holds its arguments or results.
	if jid := salt.ParseTag(r.Tag).JID; jid != "" && !v.On(r.Master).SeesAllJobs() {
		if job, err := s.Jobs.Summary(ctx, v, jid); err != nil || job.Partial {
			w.Event, w.EventOmitted = json.RawMessage("{}"), true
		}
	}
	for _, call := range r.Calls {
		w.addCall(ctx, call)
	}
	w.Error = w.firstError(r)
	return &w.Reaction, w.err
}

func (w *viewing) addCall(ctx context.Context, call Call) {
	step := call.Step
	var job jobs.Job
	var seen bool
	if call.Job != "" {
		job, seen = w.addJob(ctx, call.Job)
	}
	if call.JID != "" && !w.viewer.On(w.Master).SeesAllJobs() && (!seen || job.Partial) {
		if step.Error, w.Partial = step.Error.Generic(), true; !seen {
			step = Step{Rule: step.Rule, Status: step.Status, Error: step.Error}
		}
	}
	if call.State != "" {
		w.Steps = append(w.Steps, step)
	}
	children := slices.Clone(call.Children)
	for _, beneath := range job.Steps {
		if beneath.Job != "" && !slices.Contains(children, beneath.JID) {
			children = append(children, beneath.Job)
		}
	}
	for _, id := range children {
		w.addJob(ctx, id)
	}
}

// addJob reads a job within the viewer's rights, and lists it if there is room.
func (w *viewing) addJob(ctx context.Context, id string) (job jobs.Job, seen bool) {
	var err error
	if w.budget <= 0 || len(w.Jobs) == maxJobs {
		job, err = w.service.Jobs.Summary(ctx, w.viewer, id)
		job.ResultOmitted = job.ResultBytes > 0
	} else if whole, getErr := w.service.Jobs.Get(ctx, w.viewer, id); getErr != nil {
		err = getErr
	} else {
		job = *whole
		w.budget -= len(job.Result)
		for _, minion := range job.Minions {
			w.budget -= len(minion.Result) + 256
		}
	}
	switch {
	case errors.Is(err, jobs.ErrNotFound):
		w.Partial = w.Partial || !w.viewer.On(w.Master).SeesAllJobs()
	case err != nil:
		w.err = err
	case len(w.Jobs) == maxJobs:
		w.JobsTruncated = true
	default:
		w.Jobs, w.Partial = append(w.Jobs, job), w.Partial || job.Partial
	}
	return job, err == nil
}

// firstError prefers an error that explains the status.
func (w *viewing) firstError(r *Record) *diagnose.Finding {
	var failures, doubts []*diagnose.Finding
	for _, rule := range w.Rules {
		failures = append(failures, rule.Error)
	}
	for _, step := range w.Steps {
		if step.Status == diagnose.Unknown {
			doubts = append(doubts, step.Error)
		} else {
			failures = append(failures, step.Error)
		}
	}
	for _, call := range r.Calls {
		if call.State == "" {
			doubts = append(doubts, call.Error)
		}
	}
	if r.Lost != nil {
		doubts = append(doubts, r.Lost.Error)
	}
	return cmp.Or(append(failures, doubts...)...)
}
