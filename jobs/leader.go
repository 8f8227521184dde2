package jobs

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"saltgate/internal/base/leader"
)

// In a cluster the loop runs only on the gateway that leads. The others serve reads and streams
// themselves, and hand over what needs the loop.

// leaderWork is the work that is handed over.
type leaderWork struct {
	submit   leader.Work[handedOrder, Receipt]
	cancel   leader.Work[handedSay, Receipt]
	decide   leader.Work[handedSay, Receipt]
	describe leader.Work[handedQuestion, []any]
	calls    handedCalls
}

// handedOrder is an [order] on its way. By is the viewer's credential.
type handedOrder struct {
	By, Key, Fingerprint       string
	Request                    Request
	Parent                     *string
	SyncsCompanion, OnlyRepeat bool
}

type handedSay struct {
	By, Job, Comment string
	Approve          bool
}

type handedQuestion struct {
	Master, Function string
	Minions          []string
	Args             []any
}

// Receipt is what the leader says of work that it was handed.
type Receipt struct {
	Job      string
	Created  []byte // the job as it was before anything was sent
	Replayed bool
	Invalid  []FieldError
}

// faulted puts the faults of a request into the receipt, since an error's type does not travel.
func (r Receipt) faulted(err error) (Receipt, error) {
	if invalid, ok := errors.AsType[*InvalidError](err); ok {
		return Receipt{Invalid: invalid.Fields}, nil
	}
	return r, err
}

func (r Receipt) fault(err error) error {
	if r.Invalid != nil {
		return &InvalidError{Fields: r.Invalid}
	}
	return err
}

// leads reports whether the loop is here.
func (s *Service) leads() bool { return s.Leader == nil || s.Leader.Here() }

func (s *Service) joinLeader() {
	s.leader.submit = leader.Idempotent(s.Leader, "jobs.submit", as(s, func(o handedOrder) string { return o.By },
		func(ctx context.Context, v Viewer, o handedOrder) (Receipt, error) {
			submitted, err := s.submitHere(ctx, v, o.order())
			if err != nil || submitted.Job == nil {
				return Receipt{}.faulted(err)
			}
			return Receipt{Job: submitted.Job.ID, Created: encode(cmp.Or(submitted.created, submitted.Job)), Replayed: submitted.Replayed}, nil
		}))
	by := func(say handedSay) string { return say.By }
	s.leader.cancel = leader.Idempotent(s.Leader, "jobs.cancel", as(s, by, func(ctx context.Context, v Viewer, say handedSay) (Receipt, error) {
		return Receipt{}.faulted(s.cancelHere(ctx, v, say.Job))
	}))
	s.leader.decide = leader.AtMostOnce(s.Leader, "jobs.decide", as(s, by, func(_ context.Context, v Viewer, say handedSay) (Receipt, error) {
		return Receipt{}.faulted(s.decideHere(v, say.Job, say.Approve, say.Comment))
	}))
	s.leader.describe = leader.Idempotent(s.Leader, "jobs.describe", func(ctx context.Context, q handedQuestion) ([]any, error) {
		l := s.linkNamed(q.Master)
		if l == nil {
			return nil, fmt.Errorf("%w: the gateway that leads has no master %s", ErrNoAnswer, q.Master)
		}
		described, err := s.describe(ctx, l, q.Minions, q.Function, q.Args...)
		return []any{described}, err
	})
	s.joinCalls()
}

// as makes work that is done in the name of whoever handed it over.
func as[Arguments, Result any](s *Service, by func(Arguments) string, work func(context.Context, Viewer, Arguments) (Result, error)) leader.Work[Arguments, Result] {
	return func(ctx context.Context, arguments Arguments) (result Result, err error) {
		v, err := s.Resume(ctx, by(arguments))
		if err != nil {
			return result, err
		}
		return work(ctx, v, arguments)
	}
}

func (o order) handed(v Viewer) handedOrder {
	return handedOrder{
		By: v.Credential(), Key: o.key, Fingerprint: o.fingerprint, Request: o.request,
		Parent: o.parent, SyncsCompanion: o.syncsCompanion, OnlyRepeat: o.onlyRepeat,
	}
}

func (o handedOrder) order() order {
	return order{
		request: o.Request, key: o.Key, fingerprint: o.Fingerprint,
		parent: o.Parent, syncsCompanion: o.SyncsCompanion, onlyRepeat: o.OnlyRepeat,
	}
}

// submitThere gives an order a key if it has none, so that it can go to the next leader too if this one dies.
func (s *Service) submitThere(ctx context.Context, v Viewer, o order) (Submitted, error) {
	handed, cursor := o.handed(v), s.Events.Head()
	handed.Key = cmp.Or(o.key, "\thanded over "+rand.Text()) // no header begins so
	ctx = context.WithoutCancel(ctx)
	receipt, err := s.leader.submit(ctx, handed)
	if err := receipt.fault(err); err != nil || receipt.Job == "" {
		return Submitted{}, err
	}
	submitted, err := s.received(ctx, v, receipt)
	if submitted.Replayed = receipt.Replayed && o.key != ""; !receipt.Replayed {
		submitted.cursor = cursor
	}
	return submitted, err
}

func (s *Service) received(ctx context.Context, v Viewer, receipt Receipt) (Submitted, error) {
	submitted := Submitted{created: new(Job)}
	if err := decode(receipt.Created, submitted.created); err != nil {
		return Submitted{}, fmt.Errorf("%w: %w", leader.ErrUnknown, err)
	}
	return s.withJob(ctx, v, submitted), nil
}

// Shadow keeps what a gateway that does not lead knows of minions fresh, until ctx ends.
func (s *Service) Shadow(ctx context.Context) {
	for {
		err := s.Store.Read(ctx, func(reader Reader) error {
			known, err := reader.Sightings()
			s.sightings.load(known)
			return err
		})
		if err != nil && ctx.Err() == nil {
			s.Log.Warn("cannot read when minions were last seen", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(sightingsInterval):
		}
	}
}
