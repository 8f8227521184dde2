// Package reactor answers "what did this event cause?" for the master's reactor.
//
// With the traced engine it joins the engine's signed traces to events and jobs. On a
// stock master it infers what it can, and says "unknown" for the rest. One goroutine owns
// all open reactions. It is fed by the jobs service, and commits before it tells anyone.
package reactor

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"saltgate/events"
	"saltgate/internal/salt"
	"saltgate/internal/value"
	"saltgate/jobs"
)

// Master is what the service needs of Salt.
type Master interface {
	Config() *salt.Config
	Fire(ctx context.Context, tag string, data value.Map) error
}

// Jobs is what the service needs of [jobs.Service].
type Jobs interface {
	Attribute(jid string, a jobs.Attribution)
	RunnerStarted(jid string, pid int)
	RunnerExited(jid string, code int)
	Summary(ctx context.Context, v jobs.Viewer, id string) (jobs.Job, error)
	Get(ctx context.Context, v jobs.Viewer, id string) (*jobs.Job, error)
}

// Options are what a [Service] is made of.
type Options struct {
	Master Master
	// Jobs may be set after [New], as it has this service for its observer, but before [Service.Run].
	Jobs   Jobs
	Store  Store
	Events *events.Log
	Log    *slog.Logger
	// Commit, if set, saves the loop's changes in place of Store. It also gets the events that
	// tell of them, so that both can be written at once.
	Commit func(ctx context.Context, records []Record, news []events.Event) error
	// Ended reactions are kept for Retention, and no more than Keep of them.
	Retention time.Duration
	Keep      int
}

const (
	tickInterval  = 250 * time.Millisecond
	pruneInterval = time.Minute
	inboxSize     = 1 << 15
	inboxBytes    = 64 << 20
	batchSize     = 1024
)

// Service tracks reactions. It is a [jobs.Observer], and is safe for concurrent use.
type Service struct {
	Options
	made       time.Time
	inbox      chan func(*tracker)
	queued     atomic.Int64 // the bytes of the events in the inbox
	overflowed atomic.Bool
	current    atomic.Pointer[State]
	waiters    waiters
	stopped    chan struct{}
	meters     *meters
}

// New returns a service that does nothing until it is run.
func New(o Options) *Service {
	s := &Service{Options: o, made: time.Now(), inbox: make(chan func(*tracker), inboxSize), stopped: make(chan struct{}), meters: newMeters()}
	s.current.Store(new(Inspect(o.Master.Config())))
	return s
}

// Run takes up the reactions that were open when the last run ended, and tracks
// reactions until ctx ends.
func (s *Service) Run(ctx context.Context) error {
	defer close(s.stopped)
	t := newTracker(context.WithoutCancel(ctx), s)
	open, err := s.Store.Reactions(t.ctx, Query{Open: true})
	if err != nil {
		return fmt.Errorf("read the open reactions: %w", err)
	}
	for i := range open {
		t.remember(&open[i])
	}
	t.goBlind(time.Now())

	var pruner sync.WaitGroup
	defer pruner.Wait()
	pruner.Go(func() { s.prune(ctx) })
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			t.work(inboxSize)
			t.commit(time.Now())
			return nil
		case task := <-s.inbox:
			task(t)
			t.work(batchSize)
		case <-ticker.C:
			t.work(inboxSize) // News that waits must not be taken for silence.
			t.tick(time.Now())
		}
		t.commit(time.Now())
	}
}

// save stores changed records, and returns the events that tell of them.
func (s *Service) save(ctx context.Context, records []Record) ([]events.Event, error) {
	news := make([]events.Event, len(records))
	for i := range records {
		r := &records[i]
		news[i] = events.Event{Type: events.TypeReaction, Tag: r.Tag, Subject: &audience{s, r}, SubjectBytes: len(r.Event) + 512*(1+len(r.Calls))}
	}
	if s.Commit != nil {
		return news, s.Commit(ctx, records, news)
	}
	return news, s.Store.SaveReactions(ctx, records)
}

func (t *tracker) work(limit int) {
	for ; limit > 0 && len(t.inbox) > 0; limit-- {
		(<-t.inbox)(t)
	}
}

func (s *Service) prune(ctx context.Context) {
	ticker := time.NewTicker(pruneInterval)
	defer ticker.Stop()
	for {
		if err := s.Store.PruneReactions(ctx, time.Now().Add(-s.Retention), s.Keep); err != nil && ctx.Err() == nil {
			s.Log.Error("cannot prune reactions", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// post never blocks. What does not fit counts as missed.
func (s *Service) post(bytes int64, task func(*tracker)) {
	if s.queued.Add(bytes) <= inboxBytes {
		select {
		case s.inbox <- func(t *tracker) { s.queued.Add(-bytes); task(t) }:
			return
		default:
		}
	}
	s.queued.Add(-bytes)
	if !s.overflowed.Swap(true) {
		s.Log.Warn("reactions are falling behind the bus, so events are skipped")
		s.Events.Append(events.Gap(events.GapOverload, "Reactions were lost: the bus brought more than the gateway could follow."))
	}
}

// Observe implements [jobs.Observer].
func (s *Service) Observe(e salt.Event, masked value.Map) {
	if len(s.current.Load().Rules) > 0 || e.Data.Has(markKey) || strings.HasPrefix(e.Tag, tracePrefix) {
		s.post(int64(e.Size), func(t *tracker) { t.hear(e, masked) })
	}
}

// JobChanged implements [jobs.Observer].
func (s *Service) JobChanged(job jobs.Job) {
	if job.Reaction != nil && job.JID != nil {
		s.post(0, func(t *tracker) { t.jobChanged(job) })
	}
}

// Link implements [jobs.Observer].
func (s *Service) Link(heard bool) { s.post(0, func(t *tracker) { t.link(heard, time.Now()) }) }

// Missed implements [jobs.Observer].
func (s *Service) Missed() { s.post(0, func(t *tracker) { t.goBlind(time.Now()) }) }

// waiters wakes those who wait for a reaction to change.
type waiters struct {
	mu   sync.Mutex // guards byID
	byID map[string]map[chan struct{}]bool
}

func (w *waiters) add(id string) (changed chan struct{}, remove func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byID == nil {
		w.byID = map[string]map[chan struct{}]bool{}
	}
	if w.byID[id] == nil {
		w.byID[id] = map[chan struct{}]bool{}
	}
	changed = make(chan struct{}, 1)
	w.byID[id][changed] = true
	return changed, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if delete(w.byID[id], changed); len(w.byID[id]) == 0 {
			delete(w.byID, id)
		}
	}
}

func (w *waiters) wake(id string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for changed := range w.byID[id] {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
}
