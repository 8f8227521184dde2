package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"saltgate/events"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/rules/redact"
)

// Submitted is a job that has been acknowledged.
type Submitted struct {
	Job *Job
	// Replayed means that the idempotency key had made this job before.
	Replayed bool

	created *Job   // as it was before anything was sent
	cursor  string // of the event log at that time; empty if that is not known
}

// order is a request with what the service adds to it.
type order struct {
	request        Request
	key            string
	parent         *string
	syncsCompanion bool
	// fingerprint stands for what must be the same when the key comes again.
	fingerprint string
	// onlyRepeat asks for the job that the key has made, and for none if it has not.
	onlyRepeat bool
	caller     *caller // optional
}

// Submit runs a request as the viewer. When it returns without an error, the job
// is on disk. With an error, nothing ran and no job exists.
func (s *Service) Submit(ctx context.Context, v Viewer, r Request, idempotencyKey string) (Submitted, error) {
	return s.submit(ctx, v, order{request: r, key: idempotencyKey, fingerprint: s.fingerprint(idempotencyKey, r)})
}

func (s *Service) submit(ctx context.Context, v Viewer, o order) (Submitted, error) {
	if !s.leads() {
		return s.submitThere(ctx, v, o)
	}
	return s.submitHere(ctx, v, o)
}

func (s *Service) submitHere(ctx context.Context, v Viewer, o order) (Submitted, error) {
	if err := anyEnabled(s.links, o.request); err != nil {
		return Submitted{}, err
	}
	o.request = o.request.withDefaults(s.Settings)
	rec := s.newRecord(v, o)
	for {
		// Looking first spares a repeat the preparation, which may need the master.
		if earlier, found, err := s.replay(ctx, v, &rec); found || err != nil || o.onlyRepeat {
			return earlier, err
		}
		r := newRun(rec, redact.New(o.request.Function, o.request.Args, o.request.Kwargs))
		submitted := Submitted{created: new(rec.Job.complete()), cursor: s.Events.Head()}
		s.callers.attach(o.caller, r)
		err := s.launch(ctx, v, r, o.request)
		if errors.Is(err, errKeyTaken) {
			continue
		} else if err != nil || o.caller != nil { // a caller has what it needs, and reads nothing back
			return Submitted{}, err
		}
		return s.withJob(ctx, v, submitted), nil
	}
}

// withJob reads a job that has been sent, of which the caller must hear whatever the store does.
func (s *Service) withJob(ctx context.Context, v Viewer, submitted Submitted) Submitted {
	var err error
	if submitted.Job, err = s.Get(context.WithoutCancel(ctx), v, submitted.created.ID); err != nil {
		s.Log.Error("cannot read a job that was just sent", "job", submitted.created.ID, "error", err)
		submitted.Job = submitted.created
	}
	return submitted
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
	rec := Record{Owner: v.ID(), Credential: v.Credential(), Key: o.key, Fingerprint: o.fingerprint, SyncsCompanion: o.syncsCompanion, Job: Job{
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
	t.bind(r)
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
