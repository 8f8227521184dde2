package reactor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/salt"
	"saltgate/jobs"
)

const (
	tickInterval = 250 * time.Millisecond
	inboxSize    = 1 << 15
	inboxBytes   = 64 << 20
	batchSize    = 1024
)

// loop follows the reactor of one master.
type loop struct {
	*Service
	master  Master
	inbox   chan func(*tracker)
	queued  atomic.Int64 // the bytes of the events in the inbox
	skipped atomic.Bool  // an event was skipped since the last tick
	current atomic.Pointer[State]
}

func newLoop(s *Service, master Master) *loop {
	l := &loop{Service: s, master: master, inbox: make(chan func(*tracker), inboxSize)}
	l.current.Store(new(master.ReactorState()))
	return l
}

// loopOf returns nil for a master that is not ours. The empty name means the first.
func (s *Service) loopOf(master string) *loop {
	if i := slices.IndexFunc(s.loops, func(l *loop) bool { return l.master.Name() == master || master == "" }); i >= 0 {
		return s.loops[i]
	}
	return nil
}

// loopOfJob is for a job from outside, which has one master.
func (s *Service) loopOfJob(job jobs.Job) *loop {
	if len(job.Masters) == 0 {
		return s.loops[0]
	}
	return s.loopOf(job.Masters[0].Name)
}

func (l *loop) run(ctx context.Context) error {
	t := newTracker(context.WithoutCancel(ctx), l)
	open, err := l.Store.Reactions(t.ctx, Query{Open: true})
	if err != nil {
		return fmt.Errorf("read the open reactions: %w", err)
	}
	for i := range open {
		// The first also takes those of a master that has left the config, so that they end.
		if owner := l.loopOf(open[i].Master); owner == l || owner == nil && l == l.loops[0] {
			t.remember(&open[i])
		}
	}
	t.refreshState(time.Now())
	t.markMissedEvents(time.Now())

	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			t.drainInbox(inboxSize)
			t.commit(time.Now())
			return nil
		case task := <-l.inbox:
			task(t)
			t.drainInbox(batchSize)
		case <-ticker.C:
			t.drainInbox(inboxSize) // Events that wait must not be taken for silence.
			t.tick(time.Now())
		}
		t.commitIfDue(time.Now())
	}
}

func (t *tracker) drainInbox(limit int) {
	for ; limit > 0 && len(t.inbox) > 0; limit-- {
		task := <-t.inbox
		task(t)
	}
}

// post never blocks. What does not fit counts as missed.
func (l *loop) post(bytes int64, task func(*tracker)) {
	queued := l.queued.Add(bytes)
	if queued <= inboxBytes {
		select {
		case l.inbox <- func(t *tracker) { l.queued.Add(-bytes); task(t) }:
			return
		default:
		}
	}
	l.queued.Add(-bytes)
	already := l.skipped.Swap(true)
	if !already {
		l.Log.Warn("reactions are falling behind the bus, so events are skipped")
	}
}

// Observe implements [jobs.Observer].
func (s *Service) Observe(master string, e salt.Event, masked value.Map) {
	l := s.loopOf(master)
	if len(l.current.Load().Rules) > 0 || e.Data.Has(markKey) || strings.HasPrefix(e.Tag, tracePrefix) {
		l.post(int64(e.Size), func(t *tracker) { t.handleEvent(e, masked) })
	}
}

// JobChanged implements [jobs.Observer].
func (s *Service) JobChanged(job jobs.Job) {
	if job.Reaction == nil || job.JID == nil {
		return
	}
	if l := s.loopOfJob(job); l != nil {
		l.post(0, func(t *tracker) { t.jobChanged(job) })
	}
}

// ConnectionChanged implements [jobs.Observer].
func (s *Service) ConnectionChanged(master string, connected bool) {
	s.loopOf(master).post(0, func(t *tracker) { t.setConnected(connected, time.Now()) })
}

// Missed implements [jobs.Observer].
func (s *Service) Missed(master string) {
	s.loopOf(master).post(0, func(t *tracker) { t.markMissedEvents(time.Now()) })
}
