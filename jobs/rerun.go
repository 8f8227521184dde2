package jobs

import (
	"context"
	"fmt"
	"slices"

	"saltgate/internal/base/suggest"
	"saltgate/internal/rules/diagnose"
)

// Rerun says which part of a job to run again.
type Rerun struct {
	// Only is empty for the whole job, "failed" for each minion that did not
	// succeed, or an error code.
	Only string
	// Force includes the minions on which the job may still be running.
	Force bool
	// Origin is that of the new job: see [Request.Origin].
	Origin string `json:"-"`
}

const onlyFailed = "failed"

// Rerun submits an ended job's request again, as the viewer and with the viewer's
// rights. The new job's parent is the old one.
func (s *Service) Rerun(ctx context.Context, v Viewer, id string, how Rerun, idempotencyKey string) (Submitted, error) {
	if err := how.validate(); err != nil {
		return Submitted{}, err
	}
	o := order{key: idempotencyKey}
	var refusal error
	err := s.view(ctx, v, id, func(w *view) error {
		o.parent, o.syncsCompanion, o.fingerprint = &w.job.ID, w.record.SyncsCompanion, s.fingerprint(idempotencyKey, []any{w.job.ID, how})
		parts, err := w.parts(PartQuery{})
		if err != nil {
			return err
		}
		if o.request, err = w.trueRequest(); err != nil {
			return err
		}
		o.request.Origin = how.Origin
		refusal = how.narrow(&o.request, &w.job, parts)
		o.request = w.confine(o.request)
		return nil
	})
	if err != nil {
		return Submitted{}, err
	}
	if refusal == nil {
		return s.submit(ctx, v, o)
	}
	if o.onlyRepeat = true; o.key != "" { // A late return may have changed the job since this key reran it.
		if earlier, err := s.submit(ctx, v, o); earlier.Job != nil || err != nil {
			return earlier, err
		}
	}
	return Submitted{}, refusal
}

func (how Rerun) validate() error {
	choices := []string{onlyFailed}
	for _, code := range diagnose.ErrorCodes() {
		choices = append(choices, string(code))
	}
	if how.Only == "" || slices.Contains(choices, how.Only) {
		return nil
	}
	detail := `only must be "failed" or an error code.`
	if near, ok := suggest.Nearest(how.Only, choices); ok {
		detail += fmt.Sprintf(" Did you mean %q?", near)
	}
	return invalid("/only", detail)
}

// trueRequest returns the request without its masks. Only its owner may use the
// secrets in it: another user could aim them at a minion of their own.
func (w *view) trueRequest() (Request, error) {
	masked := w.record.Job.Request
	if !newAccess(&w.record).ownedBy(w.viewer) {
		if w.job.Sensitive && len(masked.Args)+len(masked.Kwargs) > 0 || hasMask(masked) {
			return masked, fmt.Errorf("%w: the job has secret arguments, so only its owner can rerun it", ErrForbidden)
		}
		if w.record.Owner == "" {
			return foreignRequest(masked)
		}
	}
	var r Request
	return r, w.service.unsealJSON(w.record.SealedRequest, w.job.ID, &r)
}

// confine keeps a rerun from masters that the job never went to, where its target or function
// would mean something that nobody chose: the viewer may have more rights than the owner, the
// job may be older than the cluster, or another master may be the first by now.
func (w *view) confine(r Request) Request {
	switch {
	case r.Masters != nil:
	case w.job.Masters == nil:
		return w.service.onFirst(r)
	case r.Client != ClientLocal, r.Target.List == nil && w.record.Owner != w.viewer.ID():
		r.Masters = w.job.masterNames()
	}
	return r
}

// narrow points the request at the minions to rerun, or says why there are none.
func (how Rerun) narrow(r *Request, job *Job, parts []Part) error {
	if !job.Ended {
		return fmt.Errorf("%w: wait for it, or cancel it", ErrNotEnded)
	}
	if len(parts) == 0 { // it reached no minion, so the job's own error decides
		parts = []Part{{Minion: Minion{Status: job.Status, Outcome: Outcome{Error: job.Error, MayBeRunning: job.Status == diagnose.Unknown}}}}
	}
	var ids []string
	running := 0
	if !how.Force && slices.ContainsFunc(job.shareErrors(), func(f *diagnose.Finding) bool { return f.Code == diagnose.SubmitUnconfirmed }) {
		running++ // on minions that nobody can name
	}
	for _, p := range parts {
		m := p.Minion
		if m.Status == diagnose.Skipped {
			m.Error = job.Error
		}
		switch {
		case how.Only == onlyFailed && m.Status == diagnose.Succeeded:
		case how.Only != "" && how.Only != onlyFailed && (m.Error == nil || string(m.Error.Code) != how.Only):
		case how.Only == onlyFailed && m.Error != nil && m.Error.Code == diagnose.NotMatched: // a list would reach it, though the target never did
		case m.MayBeRunning && !how.Force:
			running++
		default:
			ids = append(ids, m.ID)
		}
	}
	switch {
	case ids == nil && running > 0:
		return fmt.Errorf(`%w: the job may still be running wherever it would be rerun; cancel it first, or set "force": true`, ErrNothingToRerun)
	case ids == nil && how.Only == onlyFailed && slices.ContainsFunc(job.Causes, func(c Cause) bool { return c.Code == diagnose.NotMatched }):
		return fmt.Errorf(`%w: the target does not match the minions that failed; to run it on them all the same, set "only": "not_matched"`, ErrNothingToRerun)
	case ids == nil:
		return fmt.Errorf("%w: no minion of this job ended as %q", ErrNothingToRerun, how.Only)
	case ids[0] != "" && (how.Only != "" || running > 0 || job.Partial):
		*r = r.onMinions(ids)
	}
	return nil
}
