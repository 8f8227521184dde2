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
	"saltgate/jobs/access"
	"saltgate/jobs/history"
	"saltgate/jobs/mask"
	"saltgate/jobs/route"
)

// Rerun says which part of a job to run again. Its JSON is part of a stored fingerprint.
type Rerun struct {
	// Only is empty for the whole job, "failed" for each minion that did not
	// succeed, or an error code.
	Only string `json:"Only"`
	// Force includes the minions on which the job may still be running.
	Force bool `json:"Force"`
	// LeaveOut adds to the job's own: see [jobs.Request.LeaveOut].
	LeaveOut []string `json:"LeaveOut,omitempty"`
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
		request.LeaveOut = slices.Compact(slices.Sorted(slices.Values(slices.Concat(request.LeaveOut, how.LeaveOut))))
		inherited, _ := access.Of(&view.Record).Omissions(v)
		sub.Homes = homesOf(minions, inherited)
		sub.Request = request
		refusal = how.narrow(&sub, &view.Job, minions, inherited)
		sub.Request = s.keepToMasters(sub, view, v)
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
// job may be older than the cluster, or another master may be the first by now. And where a
// minion's own master is no longer among the viewer's, the same id may be another machine.
func (s *Service) keepToMasters(sub submission, view *history.View, v jobs.Viewer) jobs.Request {
	r := sub.Request
	chosen, _ := s.Chosen(v, r) // which fails only for a request that names its masters
	homeIsGone := func(id string) bool { return sub.Homes[id] != "" && !slices.Contains(chosen, sub.Homes[id]) }
	switch {
	case r.Masters != nil:
	case view.Job.Masters == nil:
		return s.masters.OnFirst(r)
	case r.Client != jobs.ClientLocal, r.Target.List == nil && view.Record.Owner != v.ID(), slices.ContainsFunc(r.Target.List, homeIsGone):
		r.Masters = view.Job.MasterNames()
	}
	return r
}

// homesOf passes over the ids that had no accepted key, since those were no machine.
func homesOf(minions []jobs.MinionRecord, omissions []jobs.Omission) route.Homes {
	homes := route.Homes{}
	for i := range minions {
		m := &minions[i].Minion
		keyless := m.Error != nil && (m.Error.Code == diagnose.UnknownMinion || m.Error.Code == diagnose.KeyNotAccepted)
		if m.Master != "" && !keyless {
			homes[m.ID] = m.Master
		}
	}
	for _, o := range omissions {
		for _, id := range o.Minions {
			homes[id] = o.Master
		}
	}
	return homes
}

// takeBackLeftOut adds to a rerun the minions that the earlier job left out, and that now say that they match.
func (s *Service) takeBackLeftOut(ctx context.Context, sub submission) (submission, error) {
	if len(sub.Omissions) == 0 {
		return sub, nil
	}
	matched, remaining, err := s.router.AskAgain(ctx, sub.Request, sub.Omissions)
	if err != nil {
		return sub, err
	}
	ids := slices.Concat(sub.Request.Target.List, matched)
	if len(ids) == 0 {
		return sub, fmt.Errorf("%w: none of the minions that were left out says that the target matches it", jobs.ErrNothingToRerun)
	}
	sub.Request, sub.Omissions = sub.Request.OnMinions(ids), remaining
	return sub, nil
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
