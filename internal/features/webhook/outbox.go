package webhook

import (
	"context"
	"time"

	"saltgate/events"
	"saltgate/internal/features/reactor"
	"saltgate/jobs"
)

// JobStore returns a history that also queues the deliveries of each commit, in the same transaction.
func (s *Service) JobStore(history jobs.Store) jobs.Store { return jobStore{history, s} }

type jobStore struct {
	jobs.Store
	service *Service
}

func (j jobStore) Commit(ctx context.Context, b jobs.Batch) error {
	deliveries := j.service.deliveriesOf(b.Events)
	if len(deliveries) == 0 {
		return j.Store.Commit(ctx, b)
	}
	return j.service.queue(ctx, deliveries, func(tx Tx) error { return tx.SaveJobs(b) })
}

// CommitReactions is for [reactor.Options.Commit]. It does for reactions what [Service.JobStore] does for jobs.
func (s *Service) CommitReactions(ctx context.Context, records []reactor.Record, news []events.Event) error {
	return s.queue(ctx, s.deliveriesOf(news), func(tx Tx) error { return tx.SaveReactions(records) })
}

// AdmitRestart queues a gap for each destination that an earlier run has served, since Salt
// replays nothing of the time between. A cluster loses nothing by one gateway's restart.
func (s *Service) AdmitRestart(ctx context.Context) error {
	if len(s.destinations) == 0 {
		return nil
	}
	gap := events.Gap(events.GapRestarted, "Saltgate has restarted. What the master's bus carried meanwhile is lost; the jobs that it knew of are still reported.")
	deliveries := map[*destination][]Delivery{}
	return s.queue(ctx, deliveries, func(tx Tx) error {
		for _, d := range s.destinations {
			earlier, err := tx.State(d.name)
			if err == nil && earlier.Address == "" {
				err = tx.SaveState(d.name, State{Address: d.address})
			} else if err == nil && s.Leader == nil {
				deliveries[d] = []Delivery{s.newDelivery(d, &gap, time.Now())}
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Service) deliveriesOf(news []events.Event) map[*destination][]Delivery {
	var deliveries map[*destination][]Delivery
	now := time.Now()
	for i := range news {
		for _, d := range s.destinations {
			if shown := d.present(&news[i]); shown != nil {
				if deliveries == nil {
					deliveries = map[*destination][]Delivery{}
				}
				deliveries[d] = append(deliveries[d], s.newDelivery(d, shown, now))
			}
		}
	}
	return deliveries
}

// present returns the event as the destination gets it, or nil. It is the check that streams make.
func (d *destination) present(e *events.Event) *events.Event {
	if e.Type == events.TypeGap {
		return e
	}
	if !d.filter.selects(e) {
		return nil
	}
	var viewer jobs.Viewer = onlooker{d.user}
	if e.Type == events.TypeReaction {
		viewer = d.user // who sees the events that they fired; a reaction's jobs have no owner
	}
	if audience, ok := e.Subject.(jobs.Audience); ok {
		e = audience.Present(viewer, e)
	} else if e.Type != events.TypeSalt || !viewer.On(e.Master).SeesTag(e.Tag) {
		return nil
	}
	if e == nil || !d.filter.selectsOutcome(e) {
		return nil
	}
	return e
}

// queue saves a change with its deliveries. Those for which there is no room are counted instead.
func (s *Service) queue(ctx context.Context, deliveries map[*destination][]Delivery, save func(Tx) error) error {
	var lost int
	var filled []string
	err := s.Store.WriteWebhooks(ctx, func(tx Tx) error {
		if err := save(tx); err != nil {
			return err
		}
		for d, all := range deliveries {
			pending, _, err := tx.Backlog(d.name)
			room := min(max(s.Settings.MaxPending-pending, 0), len(all))
			for i := 0; err == nil && i < room; i++ {
				err = tx.AddDelivery(all[i])
			}
			if over := len(all) - room; err == nil && over > 0 {
				lost += over
				err = d.change(tx, func(state *State) {
					if state.Lost += over; state.Lost == over {
						filled = append(filled, d.name)
					}
				})
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for d := range deliveries {
		d.poke()
	}
	s.metrics.lost.With(lostToQueue).Add(float64(lost))
	for _, name := range filled {
		s.Log.Warn("a webhook's queue is full, so events are dropped; the receiver will get a gap", "destination", name, "limit", s.Settings.MaxPending)
	}
	return nil
}

func (d *destination) change(tx Tx, change func(*State)) error {
	state, err := d.state(tx)
	if err != nil {
		return err
	}
	change(&state)
	return tx.SaveState(d.name, state)
}
