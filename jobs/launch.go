package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"saltgate/internal/base/leader"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt"
)

// launch puts a new job on disk, and sends it unless it is to wait.
func (s *Service) launch(ctx context.Context, v Viewer, r *run, request Request) error {
	vetted, err := s.vet(ctx, v, request)
	if err != nil {
		return err
	}
	if vetted.leavesSyndics {
		r.Job.Warnings = []*diagnose.Finding{diagnose.NewFinding(diagnose.SyndicsLeftOut, diagnose.Confirmed, diagnose.No,
			"The job is pinned to the minions that the master itself knows, so it goes to none beneath a syndic.")}
	}
	for i, l := range vetted.legs {
		r.Job.Masters = append(r.Job.Masters, sharesOf(l.link)...)
		if len(vetted.legs) > 1 { // preparing may need the master, and must not keep the job from the others
			l.fault = cmp.Or(l.obstacle(), l.away())
		}
		if vetted.pinned == 0 || l.fault != nil {
			continue
		}
		// For a staged job this only shows that it can be sent.
		l.call, err = s.prepare(ctx, l, jobMetadata(&r.Job, i), r.StepsJID)
		if errors.Is(err, ErrForbidden) && len(vetted.legs) > 1 && !vetted.staged(request) {
			l.fault = l.denial(request)
		} else if err != nil {
			return err
		}
	}
	if vetted.staged(request) {
		return s.hold(ctx, r, request, vetted)
	}
	if err := s.do(func(t *tracker) error { return t.create(r) }); err != nil {
		if errors.Is(err, leader.ErrUnknown) { // it may yet be stored, and nobody would send it
			s.inbox.post(func(t *tracker) {
				if t.runs[r.Job.ID] == r {
					t.discard(r)
				}
			})
		}
		return err
	}
	return s.send(ctx, r, vetted.legs)
}

// hold puts a job on disk for the loop to send.
func (s *Service) hold(ctx context.Context, r *run, request Request, vetted vetting) (err error) {
	keys := make([]salt.Keys, len(vetted.legs))
	for i, l := range vetted.legs {
		if err := l.checkEnabled(request); err != nil {
			return err
		}
		if !r.local() {
			continue
		}
		if keys[i], err = l.Keys(ctx); err != nil {
			return fmt.Errorf("list the minions' keys: %w", err)
		}
	}
	s.callers.held(r, vetted.approval)
	r.Staged, r.Job.Approval, r.Job.Rollout = true, vetted.approval, request.Rollout.sized(vetted.pinned)
	return s.do(func(t *tracker) error {
		err := t.create(r)
		if err == nil {
			t.stage(r, vetted.legs, keys)
		}
		return err
	})
}

// send asks each master, once, and records their answers.
func (s *Service) send(ctx context.Context, r *run, legs []*leg) error {
	replies := make([]reply, len(legs))
	ask := func(i int) {
		replies[i] = s.request(context.WithoutCancel(ctx), legs[i], func(p salt.Published) { s.tracker.start(r, r.publishes[i], p, time.Now()) })
	}
	var others sync.WaitGroup
	for i := 1; i < len(legs); i++ {
		others.Go(func() { ask(i) })
	}
	ask(0)
	others.Wait()
	s.callers.sent(r, replies[0])
	taken := slices.ContainsFunc(replies, reply.mayHaveRun)
	for i, l := range legs {
		if taken && !replies[i].mayHaveRun() {
			l.expected = l.nameable()
		}
	}
	// A failing store cannot undo what was sent. The loop keeps trying to save it.
	_ = s.do(func(t *tracker) error {
		if !taken {
			t.discard(r)
			return nil
		}
		for i, a := range replies {
			t.takeReply(r, r.publishes[i], legs[i], a)
		}
		t.afterCommit = append(t.afterCommit, func(error) { r.submitted() })
		return nil
	})
	if taken {
		return nil
	}
	return worstRefusal(replies)
}

func (t *tracker) takeReply(r *run, p *publish, l *leg, a reply) {
	switch {
	case !a.mayHaveRun():
		t.refuse(r, p, l.expected, a.err, time.Now())
	case errors.Is(a.err, salt.ErrNoMinions):
		missing := r.Job.Target.List
		if !r.split() {
			r.Job.Error = noMinions(&r.Job)
		} else if missing != nil {
			missing = l.minions
		}
		t.start(r, p, salt.Published{Missing: missing}, time.Now())
	case a.err != nil:
		t.Log.Warn("the master did not confirm a job", "job", r.Job.ID, "error", a.err)
		t.unconfirmed(r, p)
	}
	t.takeFinished(r, a)
}
