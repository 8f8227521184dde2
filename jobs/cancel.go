package jobs

import (
	"context"
	"fmt"
	"slices"
	"time"

	"saltgate/internal/rules/diagnose"
)

// Cancel asks to end a job's processes, with TERM and then KILL. It returns once the
// request is on disk; each minion's termination then reports what happened. For a job
// that has ended, it ends what the job left running.
//
// The owner may cancel. So may whoever Salt lets run saltutil.kill_job on the minions concerned.
func (s *Service) Cancel(ctx context.Context, v Viewer, id string) (*Job, error) {
	job, err := s.Summary(ctx, v, id)
	if err != nil {
		return nil, err
	}
	if err := s.CheckClient(job.Client); err != nil {
		return nil, err
	}
	if s.leads() {
		err = s.cancelHere(ctx, v, job.ID)
	} else {
		var receipt Receipt
		receipt, err = s.leader.cancel(context.WithoutCancel(ctx), handedSay{By: v.Credential(), Job: job.ID})
		err = receipt.fault(err)
	}
	if err != nil {
		return nil, err
	}
	return s.Get(ahead(ctx), v, job.ID)
}

// cancelHere first looks for a runner's process, which decides whether it can be stopped.
func (s *Service) cancelHere(ctx context.Context, v Viewer, id string) error {
	var search func(context.Context) (runner, error)
	err := s.ask(ctx, func(t *tracker) {
		if r := t.load(id); r != nil && r.units[""] != nil && r.units[""].stoppable() {
			search = t.searchFor(r.units[""])
		}
	})
	var found runner
	if err == nil && search != nil {
		found, err = search(ctx)
	}
	if err != nil {
		return err
	}
	return s.amend(func(t *tracker) error { return t.cancel(v, id, found) })
}

func (t *tracker) cancel(v Viewer, id string, found runner) error {
	r := t.load(id)
	if r == nil {
		return ErrNotFound
	}
	units := slices.DeleteFunc(slices.Clone(r.order), func(u *unit) bool { return !u.stoppable() })
	if r.Job.Ended && !slices.ContainsFunc(units, func(u *unit) bool { return u.jid() != "" }) {
		return ErrEnded
	}
	if err := mayCancel(v, r, units, found); err != nil {
		return err
	}
	if r.Job.Cancel == nil || r.Job.Ended && !r.stopping() {
		// Open minions are taken up by the next tick, as they are after a restart.
		r.Job.Cancel = &Cancel{User: v.Name(), RequestedAt: *moment(time.Now())}
		t.stopLeftovers(r)
	}
	return nil
}

// stopLeftovers ends what a job's ended minions may have left running.
func (t *tracker) stopLeftovers(r *run) {
	if r.done == nil {
		r.done = make(chan struct{})
	}
	t.touch(r)
	for _, u := range r.order {
		if u.Status.Ended() && u.leftSomething() && u.jid() != "" && u.stopper == nil {
			t.beginStop(u, diagnose.Stop{Cause: u.Error}, r.Job.Cancel.User, time.Now())
		}
	}
}

func (u *unit) stoppable() bool { return !u.Status.Ended() || u.leftSomething() }

func (u *unit) leftSomething() bool {
	return u.MayBeRunning || slices.ContainsFunc(u.Warnings, func(w *diagnose.Finding) bool { return w.Code == diagnose.LingeringProcess })
}

func mayCancel(v Viewer, r *run, units []*unit, found runner) error {
	switch {
	case r.local():
	case !r.access.ownedBy(v) && !v.On(r.plan.link.name).MayCall(r.Job.Client, r.Job.Function, r.access.args, r.access.kwargs):
		return fmt.Errorf("%w: only its owner, or a user who may call %s, can cancel this job", ErrForbidden, r.Job.Function)
	case len(units) > 0 && !units[0].waits() && unstoppable(r, found) != "":
		return fmt.Errorf("%w: %s", ErrNotCancelable, unstoppable(r, found))
	default:
		return nil
	}
	if !r.access.ownedBy(v) && slices.ContainsFunc(units, func(u *unit) bool { return !v.On(u.Master).MayRun(u.ID, killJob, []any{u.jid()}, nil) }) ||
		!r.access.ownedBy(v) && len(units) == 0 {
		return fmt.Errorf("%w: only its owner, or a user who may run %s on all its minions, can cancel this job", ErrForbidden, killJob)
	}
	return nil
}
