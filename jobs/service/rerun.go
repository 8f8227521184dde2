package service

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"saltgate/internal/base/suggest"
	"saltgate/internal/base/validation"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt"
	"saltgate/jobs"
	"saltgate/jobs/history"
	"saltgate/jobs/mask"
)

// Rerun says which part of a job to run again. Its JSON is part of a stored fingerprint.
type Rerun struct {
	// Only is empty for the whole job, "failed" for each minion that did not
	// succeed, or an error code.
	Only string `json:"Only"`
	// Force includes the minions on which the job may still be running.
	Force bool `json:"Force"`
	// Origin is that of the new job: see [jobs.Request.Origin].
	Origin string `json:"-"`
}

const onlyFailed = "failed"

// Rerun submits an ended job's request again, as the viewer and with the viewer's
// rights. The new job's parent is the old one.
func (s *Service) Rerun(ctx context.Context, v jobs.Viewer, id string, how Rerun, idempotencyKey string) (jobs.Submitted, error) {
	if err := how.validate(); err != nil {
		return jobs.Submitted{}, err
	}
	sub := submission{Key: idempotencyKey}
	var refusal error
	err := s.history.View(ctx, v, id, func(view *history.View) error {
		minions, err := view.AllMinions()
		if err != nil {
			return err
		}
		request, err := s.trueRequest(view)
		if err != nil {
			return err
		}
		request.Origin = how.Origin
		refusal = how.narrow(&request, &view.Job, minions)
		sub.Request = s.keepToMasters(request, view, v)
		sub.Parent = &view.Job.ID
		sub.SyncsCompanion = view.Record.SyncsCompanion
		sub.Fingerprint = s.fingerprint(idempotencyKey, []any{view.Job.ID, how})
		return nil
	})
	if err != nil {
		return jobs.Submitted{}, err
	}
	if refusal == nil {
		return s.submit(ctx, v, sub)
	}
	if sub.Key != "" { // a late return may have changed the job since this key reran it
		sub.OnlyRepeat = true
		if earlier, err := s.submit(ctx, v, sub); earlier.Job != nil || err != nil {
			return earlier, err
		}
	}
	return jobs.Submitted{}, refusal
}

// trueRequest returns the request without its masks. Only its owner may use the
// secrets in it: another user could aim them at a minion of their own.
func (s *Service) trueRequest(view *history.View) (jobs.Request, error) {
	masked := view.Record.Job.Request
	hasSecrets := view.Job.Sensitive && len(masked.Args)+len(masked.Kwargs) > 0 || mask.HasMask(masked)
	switch {
	case !view.IsOwner && hasSecrets:
		return masked, fmt.Errorf("%w: the job has secret arguments, so only its owner can rerun it", jobs.ErrForbidden)
	case view.Record.Owner == "":
		return outsideRequest(masked)
	}
	return s.history.OpenRequest(&view.Record)
}

// outsideRequest rebuilds a request from what the bus showed of a job from outside.
func outsideRequest(r jobs.Request) (jobs.Request, error) {
	if strings.Contains(r.Function, ",") || slices.ContainsFunc(r.Args, salt.ReadAsKeyword) {
		return r, fmt.Errorf("%w: Saltgate did not send this job and cannot repeat its arguments exactly; submit it anew",
			jobs.ErrNothingToRerun)
	}
	r.Kwargs = r.Kwargs.Without(jobs.OrchestrationJID)
	return r, nil
}

// keepToMasters keeps a rerun from masters that the job never went to, where its target or function
// would mean something that nobody chose: the viewer may have more rights than the owner, the
// job may be older than the cluster, or another master may be the first by now.
func (s *Service) keepToMasters(r jobs.Request, view *history.View, v jobs.Viewer) jobs.Request {
	switch {
	case r.Masters != nil:
	case view.Job.Masters == nil:
		return s.masters.OnFirst(r)
	case r.Client != jobs.ClientLocal, r.Target.List == nil && view.Record.Owner != v.ID():
		r.Masters = view.Job.MasterNames()
	}
	return r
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
	return validation.NewError("/only", detail)
}

// narrow points the request at the minions to rerun, or says why there are none.
func (how Rerun) narrow(r *jobs.Request, job *jobs.Job, minions []jobs.MinionRecord) error {
	if !job.Ended {
		return fmt.Errorf("%w: wait for it, or cancel it", jobs.ErrNotEnded)
	}
	if len(minions) == 0 { // it reached no minion, so the job's own error decides
		outcome := jobs.Outcome{Error: job.Error, MayBeRunning: job.Status == diagnose.Unknown}
		minions = []jobs.MinionRecord{{Minion: jobs.Minion{Status: job.Status, Outcome: outcome}}}
	}
	unconfirmed := func(f *diagnose.Finding) bool { return f.Code == diagnose.SubmitUnconfirmed }
	mayBeRunning := !how.Force && slices.ContainsFunc(job.MasterErrors(), unconfirmed) // on minions that nobody can name
	var ids []string
	for _, rec := range minions {
		switch m := rec.Minion; {
		case !how.selects(job, &m):
		case m.MayBeRunning && !how.Force:
			mayBeRunning = true
		default:
			ids = append(ids, m.ID)
		}
	}
	switch {
	case ids == nil && mayBeRunning:
		return fmt.Errorf(`%w: the job may still be running wherever it would be rerun; cancel it first, or set "force": true`,
			jobs.ErrNothingToRerun)
	case ids == nil && how.Only == onlyFailed && job.HasCause(diagnose.NotMatched):
		return fmt.Errorf(`%w: the target does not match the minions that failed; to run it on them all the same, set "only": "not_matched"`,
			jobs.ErrNothingToRerun)
	case ids == nil:
		return fmt.Errorf("%w: no minion of this job ended as %q", jobs.ErrNothingToRerun, how.Only)
	case ids[0] != jobs.OnMaster && (how.Only != "" || mayBeRunning || job.Partial):
		*r = r.OnMinions(ids)
	}
	return nil
}

func (how Rerun) selects(job *jobs.Job, m *jobs.Minion) bool {
	found := m.Error
	if m.Status == diagnose.Skipped {
		found = job.Error
	}
	switch how.Only {
	case "":
		return true
	case onlyFailed:
		// A list would reach a minion that the target never did.
		return m.Status != diagnose.Succeeded && (found == nil || found.Code != diagnose.NotMatched)
	}
	return found != nil && string(found.Code) == how.Only
}
