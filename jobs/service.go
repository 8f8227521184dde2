// Package jobs runs the life of a job: it submits it, tracks each minion on the
// bus, probes the silent ones, asks package diagnose for verdicts, and serves the
// history and the live streams within each reader's rights.
//
// One goroutine, the loop, owns all open jobs. Everything that changes them is a
// task in its inbox. After each batch of tasks the loop commits to the store, and
// only then appends to the event log and answers callers. So whatever a client
// has been told is on disk, and a read that follows an event is never older than it.
package jobs

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"saltgate/events"
	"saltgate/internal/base/leader"
	"saltgate/internal/base/seal"
	"saltgate/internal/base/value"
	"saltgate/internal/base/waitqueue"
)

// Settings are the operator's choices. docs/configuration.md describes them.
type Settings struct {
	Timeout, StallAfter, ConnectTimeout, Retention time.Duration
	ProgressLimit, MaxJobs, MaxOpenJobs            int
	ProbesPerSecond                                float64
	LivenessProbes, LogProbes, ProcessProbes       bool
	IgnoreFunctions, SensitiveFunctions            []string // globs
	Approvals                                      Policy
}

// Options are what a [Service] is made of.
type Options struct {
	// Masters has at least one. The first is where a call on the master itself goes by default.
	Masters  []Master
	Store    Store
	Events   *events.Log
	Key      *seal.Key
	Log      *slog.Logger
	Settings Settings
	Observer Observer // optional

	// Leader is set in a cluster. Events is then a mirror.
	Leader leader.Link

	// The rest serve staged jobs.

	// Match lists a master's accepted minions that a target certainly covers.
	Match func(ctx context.Context, master, expression, targetType string) ([]string, error)
	// Resume returns the viewer behind a [Viewer.Credential], or [ErrCredentialOver].
	Resume func(ctx context.Context, credential string) (Viewer, error)
	// Fire fires an approved event in the viewer's name. What it returns is the job's result.
	Fire func(ctx context.Context, v Viewer, master, tag string, data value.Map) (any, error)
}

// Service is the way in to jobs. It is safe for concurrent use.
// Its methods wait until [Service.Run] is active, here or on the gateway that leads.
type Service struct {
	Options
	inbox     *inbox
	stopped   chan struct{}
	tracker   *tracker // for tasks only
	sightings *sightings
	links     []*link
	leader    leaderWork
	described *descriptions
	replies   *replyCache // part of the Store
	// checked has the replies that replies cannot vouch for: of a jid, or while another gateway leads.
	checked *revisionCache[Reply]
	rosters *revisionCache[[]brief]
	callers callers
	meters  *meters
	// scanTurns bounds the lists in progress.
	scanTurns *waitqueue.Queue
	// requesting counts users' requests that wait for the master.
	requesting atomic.Int64
}

// New returns a service that does nothing until it is run.
func New(o Options) *Service {
	if o.Observer == nil {
		o.Observer = noObserver{}
	}
	s := &Service{Options: o, inbox: newInbox(), stopped: make(chan struct{}), sightings: newSightings(), described: newDescriptions()}
	s.meters, s.scanTurns = newMeters(s.inbox.backlog, o.Events), waitqueue.New(callerScans, scanQueue, readPatience)
	s.replies = newReplyCache(o.Store)
	s.checked, s.rosters = newRevisionCache[Reply](keptReplies, keptReplyBytes), newRevisionCache[[]brief](keptRosters, keptRosterBytes)
	s.Store = sharedStore{s.replies, s.meters, waitqueue.New(callerReads, readQueue, readPatience)}
	for _, master := range o.Masters {
		s.links = append(s.links, newLink(master, master.Name(), o.Settings))
	}
	s.tracker = newTracker(s)
	s.joinLeader()
	return s
}

const (
	tickInterval  = 200 * time.Millisecond
	pruneInterval = time.Minute
	// keyLifetime is how long an idempotency key is remembered.
	keyLifetime = 24 * time.Hour
)

// Run takes up the jobs that were open when the last run ended, and tracks jobs
// until ctx ends. It leaves open jobs on disk for the next run.
func (s *Service) Run(ctx context.Context) error {
	defer close(s.stopped)
	ctx, stop := context.WithCancel(ahead(ctx))
	t := s.tracker
	t.ctx = ctx
	for _, l := range s.links {
		l.cutOff = time.Now()
	}
	defer func() { stop(); t.workers.Wait() }()

	if err := t.recover(); err != nil && ctx.Err() == nil {
		return fmt.Errorf("read the open jobs: %w", err)
	}
	t.workers.Go(func() { s.prune(ctx) })
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			t.workers.Wait() // for the answer to a publish in flight
			for t.work(s.inbox.take()) {
				t.commit()
			}
			t.commit()
			return nil
		case <-s.inbox.ready:
			s.linger()
			t.work(s.inbox.take())
		case <-ticker.C:
			t.tick(time.Now())
			s.meters.open.Set(float64(len(t.active)))
			s.meters.probesWaiting.Set(float64(t.probesWaiting()))
		}
		t.commit()
	}
}

func (s *Service) prune(ctx context.Context) {
	ticker := time.NewTicker(pruneInterval)
	defer ticker.Stop()
	for {
		now := time.Now()
		if _, err := s.Store.Prune(ctx, now.Add(-s.Settings.Retention), s.Settings.MaxJobs, now.Add(-keyLifetime)); err != nil && ctx.Err() == nil {
			s.Log.Error("cannot prune the history", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// CheckClient fails with [ErrClientDisabled] unless a master's
// netapi_enable_clients lists the client or its _async form.
func (s *Service) CheckClient(client string) error {
	return anyEnabled(s.links, Request{Client: client})
}
