package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"saltgate/events"
	"saltgate/internal/diagnose"
	"saltgate/internal/redact"
	"saltgate/internal/salt"
)

// Submitted is a job that has been acknowledged.
type Submitted struct {
	Job *Job
	// Replayed means that the idempotency key had made this job before.
	Replayed bool

	created Job    // as it was before anything was sent
	cursor  string // of the event log at that time
}

// order is a request with what the service adds to it.
type order struct {
	request        Request
	key            string
	parent         *string
	syncsCompanion bool
	// identity is what must be the same when the key comes again.
	identity any
	caller   *caller // optional
}

// Submit runs a request as the viewer. When it returns without an error, the job
// is on disk. With an error, nothing ran and no job exists.
func (s *Service) Submit(ctx context.Context, v Viewer, r Request, idempotencyKey string) (Submitted, error) {
	return s.submit(ctx, v, order{request: r, key: idempotencyKey, identity: r})
}

func (s *Service) submit(ctx context.Context, v Viewer, o order) (Submitted, error) {
	if err := s.checkEnabled(o.request); err != nil {
		return Submitted{}, err
	}
	o.request = o.request.withDefaults(s.Settings)
	rec := s.newRecord(v, o)
	for {
		// Looking first spares a repeat the preparation, which may need the master.
		if earlier, found, err := s.replay(ctx, v, &rec); found || err != nil {
			return earlier, err
		}
		r := newRun(rec, redact.New(o.request.Function, o.request.Args, o.request.Kwargs))
		submitted := Submitted{created: rec.Job.complete(), cursor: s.Events.Head()}
		s.callers.attach(o.caller, r)
		err := s.launch(ctx, v, r, o.request)
		if errors.Is(err, errKeyTaken) {
			continue
		} else if err != nil || o.caller != nil { // a caller has what it needs, and reads nothing back
			return Submitted{}, err
		}
		if submitted.Job, err = s.Get(context.WithoutCancel(ctx), v, rec.Job.ID); err != nil {
			// The job has been sent, so the caller must hear of it whatever the store does.
			s.Log.Error("cannot read a job that was just sent", "job", rec.Job.ID, "error", err)
			submitted.Job = &submitted.created
		}
		return submitted, nil
	}
}

func (s *Service) newRecord(v Viewer, o order) Record {
	r := o.request
	sensitive := s.sensitive(r.Client, r.Function, append(slices.Clone(r.Args), r.Kwargs))
	if r.Sensitive != nil {
		sensitive = *r.Sensitive
	}
	masked := r
	if sensitive {
		masked.Args, masked.Kwargs = redact.HideAll(r.Args, r.Kwargs)
	} else {
		masked.Args, masked.Kwargs = redact.New(r.Function, r.Args, r.Kwargs).Arguments(r.Args, r.Kwargs)
	}
	masked.Verbatim = r.Verbatim.masked(sensitive)
	rec := Record{Owner: v.ID(), Credential: v.Credential(), Key: o.key, SyncsCompanion: o.syncsCompanion, Job: Job{
		ID: newID(), Status: diagnose.Pending, Client: r.Client, Function: r.Function, Target: r.Target, TargetType: r.TargetType,
		User: v.Name(), Eauth: v.Eauth(), Origin: cmp.Or(r.Origin, OriginAPI), Parent: o.parent, Labels: r.Labels, Sensitive: sensitive,
		Request: masked, CreatedAt: *moment(time.Now()),
	}}
	if isOrchestration(r.Client, r.Function) {
		if rec.StepsJID = r.Kwargs.Str(orchestrationJID); rec.StepsJID == "" && r.Verbatim == nil {
			rec.StepsJID = newJID()
		}
	}
	rec.SealedRequest = s.Key.Seal(encode(r), rec.Job.ID)
	if o.key != "" {
		rec.Fingerprint = s.fingerprint(o.identity)
	}
	return rec
}

// create puts a job on disk before anything is sent, so that a crash cannot leave a
// job on the minions that the history lacks.
func (t *tracker) create(r *run) error {
	if t.ctx.Err() != nil {
		return ErrStopped
	}
	if time.Since(t.storeFailed) < storeRetry { // the loop tries again by itself
		return ErrStorage
	}
	if len(t.active) >= t.Settings.MaxOpenJobs {
		return fmt.Errorf("%w: the limit is %d", ErrTooManyJobs, t.Settings.MaxOpenJobs)
	}
	if r.Key != "" {
		if _, _, err := t.findKey(&r.Record); err == nil {
			return errKeyTaken
		} else if !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	r.submitting = make(chan struct{})
	t.remember(r)
	t.touch(r)
	t.afterCommit = append(t.afterCommit, func(err error) {
		if err != nil {
			t.discard(r)
			t.outbox = slices.DeleteFunc(t.outbox, func(e events.Event) bool { return e.Job == r.Job.ID })
			t.told = slices.DeleteFunc(t.told, func(job Job) bool { return job.ID == r.Job.ID })
		}
	})
	return nil
}

// discard removes a job that was never sent, or that the master refused.
func (t *tracker) discard(r *run) {
	t.forget(r)
	for _, u := range r.order {
		t.close(u)
	}
	delete(t.unsaved, r)
	t.deleted = append(t.deleted, r.Job.ID)
	r.submitted()
	if r.done != nil {
		close(r.done)
		r.done = nil
	}
}

func (r *run) submitted() {
	if r.submitting != nil {
		close(r.submitting)
		r.submitting = nil
	}
}

// launch puts a new job on disk, and sends it unless it is to wait.
func (s *Service) launch(ctx context.Context, v Viewer, r *run, request Request) error {
	vetted, err := s.vet(ctx, v, request)
	if err != nil {
		return err
	}
	if vetted.pinned {
		request = request.onMinions(vetted.minions)
	}
	var call prepared
	if !vetted.pinned || len(vetted.minions) > 0 {
		// For a staged job this only shows that it can be sent.
		if call, err = s.prepare(ctx, v, jobMetadata(&r.Job, 0), r.StepsJID, request); err != nil {
			return err
		}
	}
	if !vetted.staged(request) {
		if err := s.do(func(t *tracker) error { return t.create(r) }); err != nil {
			return err
		}
		return s.send(ctx, v, r, call)
	}
	var keys salt.Keys
	if r.local() {
		if keys, err = s.Master.Keys(ctx); err != nil {
			return fmt.Errorf("list the minions' keys: %w", err)
		}
	}
	s.callers.held(r, vetted.approval)
	r.Staged, r.Job.Approval, r.Job.Rollout = true, vetted.approval, request.Rollout.sized(len(vetted.minions))
	return s.do(func(t *tracker) error {
		err := t.create(r)
		if err == nil {
			t.stage(r, vetted.minions, keys)
		}
		return err
	})
}

// send asks the master, once, and records its answer.
func (s *Service) send(ctx context.Context, v Viewer, r *run, call prepared) error {
	a := s.request(context.WithoutCancel(ctx), v, r.access.client, call, func(p salt.Published) { s.tracker.start(r, p, time.Now()) })
	s.callers.sent(r, a)
	// A failing store cannot undo what was sent. The loop keeps trying to save it.
	_ = s.do(func(t *tracker) error {
		switch {
		case !a.mayHaveRun():
			t.discard(r)
			return nil
		case errors.Is(a.err, salt.ErrNoMinions):
			r.Job.Error = noMinions(&r.Job)
			t.start(r, salt.Published{Missing: r.Job.Target.List}, time.Now())
		case a.err != nil:
			t.Log.Warn("the master did not confirm a job", "job", r.Job.ID, "error", a.err)
			t.unconfirmed(r, r.plan)
		}
		t.takeFinished(r, a)
		t.afterCommit = append(t.afterCommit, func(error) { r.submitted() })
		return nil
	})
	if a.mayHaveRun() {
		return nil
	}
	return a.err
}
