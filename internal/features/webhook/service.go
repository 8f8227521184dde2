// Package webhook sends events to the receivers that the config names, and turns signed
// requests into events on the master's bus.
//
// The [Outbox] writes a delivery in the same transaction as the change that it tells of, and the
// [Service] sends it at least once.
// A request to one of the [Hooks] is on disk before its event is fired, and fires at most once. While the
// master is away, it waits in the inbox.
// All that must last is in the store, so [Service.Run] can stop at any point.
package webhook

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"saltgate/auth"
	"saltgate/events"
	"saltgate/internal/base/leader"
	"saltgate/internal/base/retry"
	"saltgate/internal/base/seal"
	"saltgate/internal/config"
	"saltgate/internal/features/audit"
	"saltgate/internal/salt"
)

const (
	pruneInterval = time.Minute
	// pruneStep keeps each transaction short, since jobs wait for the writer meanwhile.
	pruneStep = 500
)

// The reasons for which a request is refused.
var (
	ErrNotFound         = errors.New("no such webhook")
	ErrDeliveryNotFound = errors.New("no such delivery")
	ErrSignature        = errors.New("the request is not signed as this hook needs")
	ErrSameBody         = errors.New("an earlier delivery with another id had exactly the same body")
	ErrQueueFull        = errors.New("the queue of this destination is full (the setting webhooks.max_pending)")
)

// Users gives the rights of the users that the config names. [auth.Users] documents it.
type Users interface {
	ServicePrincipal(ctx context.Context, user, credential string) (*auth.Principal, error)
}

// Options are what a [Service] is made of. All but Leader are required.
type Options struct {
	Outbox  *Outbox
	Hooks   *Hooks
	Store   Store
	Jobs    Jobs
	Reactor Reactor
	// Health is that of the master on which hooks fire. It must be cheap.
	Health  func() salt.Health
	Audit   func(context.Context, audit.Entry)
	Key     *seal.Key
	Version string
	Log     *slog.Logger
	// Leader is set only in a cluster, where [Service.Run] is for the leader.
	Leader leader.Link
}

// Service is both directions. It is safe for concurrent use.
type Service struct {
	Options
	settings  config.Webhooks
	client    *http.Client
	metrics   *inboundMetrics
	inbox     *inbox
	receiving singleflight.Group
	onLeader  struct {
		receive    leader.Work[hookRequest, hookResult]
		wakeSender leader.Work[string, struct{}]
	}
}

// New returns a service that sends nothing until it is run.
func New(o Options) *Service {
	settings := o.Outbox.settings
	s := &Service{Options: o, settings: settings, client: newClient(settings.Timeout), metrics: newInboundMetrics()}
	s.inbox = &inbox{Service: s, master: masterWatch{health: o.Health}}
	s.onLeader.receive = leader.Idempotent(o.Leader, "webhook.receive", s.receiveOnce)
	s.onLeader.wakeSender = leader.Idempotent(o.Leader, "webhook.poke", func(_ context.Context, name string) (none struct{}, _ error) {
		for _, d := range s.Outbox.destinations {
			if d.name == name {
				d.wakeSender()
			}
		}
		return none, nil
	})
	return s
}

// ReportRestart queues a gap for each destination that an earlier run has served, since Salt
// replays nothing of the time between. A cluster loses nothing by one gateway's restart.
func (s *Service) ReportRestart(ctx context.Context) error {
	if len(s.Outbox.destinations) == 0 {
		return nil
	}
	gap := events.Gap(events.GapRestarted,
		"Saltgate has restarted. What the master's bus carried meanwhile is lost; the jobs that it knew of are still reported.")
	batch := s.Outbox.newBatch()
	err := s.Store.WriteWebhooks(ctx, func(tx Tx) error {
		for _, d := range s.Outbox.destinations {
			earlier, err := tx.State(d.name)
			if err != nil {
				return err
			}
			if earlier.Address == "" {
				if err := tx.SaveState(d.name, State{Address: d.address}); err != nil {
					return err
				}
			} else if s.Leader == nil {
				batch.add(d, &gap, time.Now())
			}
		}
		return batch.Save(tx)
	})
	if err != nil {
		return err
	}
	batch.Announce()
	return nil
}

// Run sends deliveries, works off the inbox and prunes the log until ctx ends. Each destination has a goroutine
// and connections of its own, so none waits for another.
func (s *Service) Run(ctx context.Context) {
	defer s.client.CloseIdleConnections()
	var workers sync.WaitGroup
	defer workers.Wait()
	s.inbox.master.begin()
	workers.Go(func() { s.inbox.run(ctx) })
	for _, d := range s.Outbox.destinations {
		if problem := d.rightsProblem(); problem != "" {
			s.Log.Warn("a webhook destination gets no events", "destination", d.name, "problem", problem)
		}
		workers.Go(func() { (&sender{Service: s, destination: d}).run(ctx) })
	}
	for _, h := range s.Hooks.all {
		if problem := h.rightsProblem(); problem != "" {
			s.Log.Warn("an inbound hook cannot fire", "hook", h.Name, "problem", problem)
		}
	}
	for {
		if err := s.prune(ctx, time.Now()); err != nil && ctx.Err() == nil {
			s.Log.Error("cannot prune the log of webhooks", "error", err)
		}
		if !retry.Sleep(ctx, pruneInterval) {
			return
		}
	}
}

func (s *Service) prune(ctx context.Context, now time.Time) error {
	limits := Limits{
		Before: now.Add(-s.settings.Retention), Keep: s.settings.MaxLog, ReceiptsBefore: now.Add(-s.settings.Remember), Step: pruneStep,
	}
	for _, d := range s.Outbox.destinations {
		limits.Destinations = append(limits.Destinations, d.name)
	}
	for {
		var deleted int
		err := s.Store.WriteWebhooks(ctx, func(tx Tx) (err error) {
			deleted, err = tx.Prune(limits)
			return err
		})
		if err != nil || deleted < pruneStep {
			return err
		}
	}
}

// storedTime is a time as the store keeps it.
func storedTime(t time.Time) time.Time { return t.UTC().Truncate(time.Microsecond) }
