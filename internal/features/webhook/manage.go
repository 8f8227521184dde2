package webhook

import (
	"context"
	"slices"
	"time"

	"saltgate/auth"
	"saltgate/events"
)

// Overview is the destinations and hooks that a user may manage. It holds no URL and no secret.
type Overview struct {
	Outbound []DestinationInfo `json:"outbound"`
	Inbound  []HookInfo        `json:"inbound"`
}

// DestinationInfo is how a destination stands.
type DestinationInfo struct {
	Name        string     `json:"name"`
	User        string     `json:"user"`
	Types       []string   `json:"types"`
	Status      string     `json:"status"` // active, paused or disabled
	Problem     string     `json:"problem,omitempty"`
	PausedUntil *time.Time `json:"paused_until,omitempty"`
	Pending     int        `json:"pending"`
	Lost        int        `json:"lost"`
}

// HookInfo is how an inbound hook stands.
type HookInfo struct {
	Name    string `json:"name"`
	Scheme  string `json:"scheme"`
	User    string `json:"user"`
	Tag     string `json:"tag"`
	Problem string `json:"problem,omitempty"`
}

func manages(viewer, user *auth.Principal) bool {
	return viewer.FullRights() || viewer.ID() == user.ID() && !viewer.Narrowed()
}

func (s *Service) managed(viewer *auth.Principal, name string) (*destination, error) {
	for _, d := range s.Outbox.destinations {
		if d.name == name && manages(viewer, d.user) {
			return d, nil
		}
	}
	return nil, ErrNotFound
}

// ActingAs lists the names of the hooks and destinations whose user in the config is this one.
func (s *Service) ActingAs(user string) []string {
	names := []string{}
	for _, h := range s.Hooks.all {
		if h.User == user {
			names = append(names, h.Name)
		}
	}
	for _, d := range s.Outbox.destinations {
		if d.user.ID() == user {
			names = append(names, d.name)
		}
	}
	return names
}

// Overview lists what the viewer may manage: all with full rights, and else what names them as its user.
func (s *Service) Overview(ctx context.Context, viewer *auth.Principal) (Overview, error) {
	o := Overview{Outbound: []DestinationInfo{}, Inbound: []HookInfo{}}
	for _, h := range s.Hooks.all {
		if manages(viewer, h.user) {
			o.Inbound = append(o.Inbound, HookInfo{Name: h.Name, Scheme: h.Scheme, User: h.User, Tag: h.BaseTag(), Problem: h.rightsProblem()})
		}
	}
	err := s.Store.ReadWebhooks(ctx, func(tx Tx) error {
		for _, d := range s.Outbox.destinations {
			if !manages(viewer, d.user) {
				continue
			}
			info, err := d.info(tx)
			if err != nil {
				return err
			}
			o.Outbound = append(o.Outbound, info)
		}
		return nil
	})
	return o, err
}

func (d *destination) info(tx Tx) (info DestinationInfo, err error) {
	state, err := d.state(tx)
	if err != nil {
		return info, err
	}
	info = DestinationInfo{
		Name: d.name, User: d.user.ID(), Types: d.filter.types, Status: "active", Problem: d.rightsProblem(), Lost: state.Lost,
	}
	if state.Disabled {
		info.Status, info.Problem = "disabled", "The receiver answered 410 Gone."
	} else if state.Outages > 0 {
		info.Status, info.Problem, info.PausedUntil = "paused", "The last attempt failed: "+state.Problem+".", &state.PausedUntil
	}
	info.Pending, _, err = tx.Backlog(d.name)
	return info, err
}

// Deliveries reads the log, as far as the viewer manages it. The query names at most one destination.
func (s *Service) Deliveries(ctx context.Context, viewer *auth.Principal, q Query) (deliveries []Delivery, err error) {
	if !viewer.FullRights() { // who also sees the log of destinations that have left the config
		asked := q.Destinations
		q.Destinations = nil
		for _, d := range s.Outbox.destinations {
			if manages(viewer, d.user) && (len(asked) == 0 || slices.Contains(asked, d.name)) {
				q.Destinations = append(q.Destinations, d.name)
			}
		}
		if q.Destinations == nil {
			return nil, nil
		}
	}
	err = s.Store.ReadWebhooks(ctx, func(tx Tx) (err error) {
		deliveries, err = tx.Deliveries(q)
		return err
	})
	return deliveries, err
}

// Delivery reads one delivery. It has its payload only for the destination's user, and for one
// who sees all that any user can. It fails with [ErrDeliveryNotFound].
func (s *Service) Delivery(ctx context.Context, viewer *auth.Principal, id string) (Delivery, error) {
	found, err := s.Deliveries(ctx, viewer, Query{ID: id, Limit: 1, WithPayload: true})
	if err != nil {
		return Delivery{}, err
	} else if id == "" || len(found) == 0 {
		return Delivery{}, ErrDeliveryNotFound
	}
	delivery := found[0]
	d, _ := s.managed(viewer, delivery.Destination)
	if own := d != nil && d.user.ID() == viewer.ID(); !own && !viewer.OnAll((*auth.Principal).SeesAllJobs) {
		delivery.Payload = nil
	}
	return delivery, nil
}

// Redeliver starts a delivery afresh, with the same id and payload, however it stands.
func (s *Service) Redeliver(ctx context.Context, viewer *auth.Principal, id string) (Delivery, error) {
	delivery, err := s.Delivery(ctx, viewer, id)
	if err != nil {
		return delivery, err
	}
	err = s.changeQueue(ctx, viewer, delivery.Destination, func(tx Tx, _ *destination, now time.Time) error {
		found, err := tx.Deliveries(Query{ID: id, Limit: 1}) // the sender may have been quicker
		if err != nil {
			return err
		} else if len(found) == 0 {
			return ErrDeliveryNotFound
		}
		delivery = found[0]
		delivery.Status, delivery.QueuedAt, delivery.NextAttemptAt, delivery.Retries = Pending, now, &now, 0
		return tx.UpdateDelivery(delivery)
	})
	return delivery, err
}

// Ping queues a delivery that tells of nothing. It fails with [ErrNotFound].
func (s *Service) Ping(ctx context.Context, viewer *auth.Principal, name string) (delivery Delivery, err error) {
	err = s.changeQueue(ctx, viewer, name, func(tx Tx, d *destination, now time.Time) error {
		if pending, _, err := tx.Backlog(name); err != nil {
			return err
		} else if pending >= s.settings.MaxPending {
			return ErrQueueFull
		}
		data := encode(map[string]string{"destination": name, "user": viewer.ID()})
		delivery = s.Outbox.newDelivery(d, payloadOf(&events.Event{Type: TypePing, Data: data}, now), now)
		return tx.AddDelivery(delivery)
	})
	return delivery, err
}

// Resume enables a destination, and makes its pending deliveries due. Unless failedSince is zero,
// those that were made since then and have failed start afresh. It fails with [ErrNotFound].
func (s *Service) Resume(ctx context.Context, viewer *auth.Principal, name string, failedSince time.Time) (DestinationInfo, error) {
	var info DestinationInfo
	err := s.changeQueue(ctx, viewer, name, func(tx Tx, d *destination, now time.Time) error {
		err := d.change(tx, func(state *State) { *state = State{Address: state.Address, Lost: state.Lost} })
		if err == nil {
			err = tx.MakeDue(name, now)
		}
		if err == nil && !failedSince.IsZero() {
			err = tx.Requeue(name, failedSince, now)
		}
		if err == nil {
			info, err = d.info(tx)
		}
		return err
	})
	return info, err
}

// changeQueue changes a destination's queue. Whoever asks wants to see the outcome, so it ends a pause.
func (s *Service) changeQueue(
	ctx context.Context, viewer *auth.Principal, name string, change func(Tx, *destination, time.Time) error,
) error {
	d, err := s.managed(viewer, name)
	if err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_, _ = s.onLeader.wakeSender(ctx, name) // or the sender finds it at its next poll, as a new leader does at once
	}()
	return s.Store.WriteWebhooks(ctx, func(tx Tx) error {
		now := storedTime(time.Now())
		if err := d.change(tx, func(state *State) { state.PausedUntil = now }); err != nil {
			return err
		}
		return change(tx, d, now)
	})
}
