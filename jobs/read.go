package jobs

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"

	"saltgate/events"
)

const (
	defaultPage = 50
	// scanLimit bounds the jobs that one request looks through for a reader who sees few.
	scanLimit = 5000
	// pageBytes bounds the results in one page of minions. A page has at least one.
	pageBytes = 16 << 20
)

// minion opens a part. It leaves out a result of more than maxBytes.
func (w *view) minion(p Part, maxBytes int, withOutput bool) (Minion, error) {
	m := p.Minion
	m.ResultOmitted = m.ResultBytes > 0
	open := func(stored []byte) ([]byte, error) { return stored, nil }
	if w.job.Sensitive {
		if !newAccess(&w.record).ownedBy(w.viewer) {
			return m.complete(), nil
		}
		open = func(stored []byte) ([]byte, error) { return w.service.unseal(stored, partLabel(w.job.ID, m.ID)) }
		if err := w.service.unsealJSON(p.Sealed, partLabel(w.job.ID, m.ID), &m); err != nil {
			return m, err
		}
	}
	wantsResult := m.ResultBytes > 0 && m.ResultBytes <= maxBytes
	if !wantsResult && !withOutput {
		return m.complete(), nil
	}
	result, output, err := w.reader.Payload(w.job.ID, m.ID)
	if err == nil && wantsResult {
		m.Result, err = open(result)
		m.ResultOmitted = m.Result == nil
	}
	if err == nil && withOutput && output != nil {
		if output, err = open(output); err == nil {
			err = json.Unmarshal(output, &m.Output)
		}
	}
	return m.complete(), err
}

func (s *Service) unseal(sealed []byte, label string) ([]byte, error) {
	if sealed == nil {
		return nil, nil
	}
	plain, err := s.Key.Unseal(sealed, label)
	if err != nil {
		return nil, fmt.Errorf("open the sealed data of %s, which needs the key file that it was written with: %w", label, err)
	}
	return plain, nil
}

func (s *Service) unsealJSON(sealed []byte, label string, into any) error {
	plain, err := s.unseal(sealed, label)
	if err != nil || plain == nil {
		return err
	}
	return json.Unmarshal(plain, into)
}

// Get returns a job by its id or jid, with up to 200 minions, failures first. It
// fails with [ErrNotFound].
func (s *Service) Get(ctx context.Context, v Viewer, id string) (job *Job, err error) {
	err = s.view(ctx, v, id, func(w *view) error {
		job = &w.job
		return w.inline()
	})
	return job, err
}

// inline adds the minions and results that fit into the job itself.
func (w *view) inline() error {
	job := &w.job
	parts, err := w.parts(PartQuery{WorstFirst: true, Limit: inlineMinions + 1})
	if err != nil {
		return err
	}
	job.Minions, job.MinionsTruncated = []Minion{}, len(parts) > inlineMinions
	budget := inlineTotalBytes
	for _, p := range parts[:min(len(parts), inlineMinions)] {
		if p.Minion.ID == "" { // a runner's result has no route of its own
			m, err := w.minion(p, p.Minion.ResultBytes, false)
			job.Outcome = m.Outcome
			return err
		}
		// A job of few minions may spend its whole budget on them.
		m, err := w.minion(p, min(budget, max(inlineResultBytes, inlineTotalBytes/len(parts))), false)
		if err != nil {
			return err
		}
		if budget -= len(m.Result); m.Error != nil || m.Termination != nil || len(m.Warnings) > 0 {
			if budget -= len(encode([]any{m.Error, m.Termination, m.Warnings})); budget < 0 {
				m = m.withoutEvidence()
			}
		}
		job.Minions = append(job.Minions, m)
	}
	return nil
}

// Wait returns when the job has ended, or with the context's error.
func (s *Service) Wait(ctx context.Context, v Viewer, id string) error {
	job, err := s.Summary(ctx, v, id)
	if err != nil || job.Ended && job.Phase == "" {
		return err
	}
	if !s.leads() {
		return s.Events.Await(ctx, func(e *events.Event) bool { return e.Job == job.ID && e.Minion == "" }, func() (bool, error) {
			job, err := s.Summary(ctx, v, job.ID)
			return job.Ended && job.Phase == "", err
		})
	}
	var done <-chan struct{}
	if err := s.ask(ctx, func(t *tracker) {
		if r := t.runs[job.ID]; r != nil {
			done = r.done
		}
	}); err != nil || done == nil {
		return err
	}
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-s.stopped:
		return ErrStopped
	}
}

// MinionFilter selects a job's minions. Zero fields select all.
type MinionFilter struct {
	Status, Cause, Cursor string
	Limit                 int
	NoResults             bool
}

// Minions returns a job's minions in the order of their ids, with whole results.
func (s *Service) Minions(ctx context.Context, v Viewer, id string, f MinionFilter) (Page[Minion], error) {
	page := Page[Minion]{Items: []Minion{}}
	after, err := base64.RawURLEncoding.DecodeString(f.Cursor)
	if err != nil {
		return page, ErrBadCursor
	}
	limit := cmp.Or(f.Limit, defaultPage)
	err = s.view(ctx, v, id, func(w *view) error {
		if w.job.Client != ClientLocal {
			return nil
		}
		parts, err := w.parts(PartQuery{Status: f.Status, Cause: f.Cause, After: string(after), Limit: limit + 1})
		bytes := 0
		for i, p := range parts {
			size := p.Minion.ResultBytes
			if f.NoResults {
				size = 0
			}
			if bytes += size; i == limit || i > 0 && bytes > pageBytes {
				page.Next = new(base64.RawURLEncoding.EncodeToString([]byte(parts[i-1].Minion.ID)))
				break
			}
			m, err := w.minion(p, size, false)
			if err != nil {
				return err
			}
			page.Items = append(page.Items, m)
		}
		return err
	})
	return page, err
}

// Minion returns one minion of a job, with its whole result and the end of its output.
func (s *Service) Minion(ctx context.Context, v Viewer, id, minion string) (*Minion, error) {
	var m Minion
	err := s.view(ctx, v, id, func(w *view) error {
		parts, err := w.parts(PartQuery{Minion: minion, Limit: 1})
		if err != nil {
			return err
		}
		if len(parts) == 0 || minion == "" {
			return ErrMinionNotFound
		}
		m, err = w.minion(parts[0], parts[0].Minion.ResultBytes, true)
		return err
	})
	return &m, err
}
