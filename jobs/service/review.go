package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
	"saltgate/jobs/access"
	"saltgate/jobs/history"
)

// Review answers what a person asks before they act on a job. It changes nothing, and needs no leader.
type Review struct{ service *Service }

// NewReview returns the review of a service's jobs.
func NewReview(s *Service) Review { return Review{s} }

// TrueRequest returns a job's request without its masks, and the job's id. [access.CheckReadRequest] says who gets it.
func (r Review) TrueRequest(ctx context.Context, v jobs.Viewer, id string) (request jobs.Request, jobID string, err error) {
	err = r.service.history.View(ctx, v, id, func(view *history.View) (err error) {
		jobID = view.Job.ID
		request, err = r.openRequest(v, view)
		return err
	})
	return request, jobID, err
}

func (r Review) openRequest(v jobs.Viewer, view *history.View) (jobs.Request, error) {
	if view.Record.Owner == "" {
		return jobs.Request{}, fmt.Errorf("%w: Saltgate did not send this job, and keeps only its masked request", jobs.ErrRequestNotHeld)
	}
	if err := access.CheckReadRequest(v, &view.Job, view.Record.Owner, view.AllMinions); err != nil {
		return jobs.Request{}, err
	}
	if view.Record.SealedRequest == nil {
		return jobs.Request{}, fmt.Errorf("%w: only the masked one is left", jobs.ErrRequestNotHeld)
	}
	return r.service.history.OpenRequest(&view.Record)
}

// Rights says why a viewer would be refused each action on a job as it stands. It is nil where they would not.
type Rights struct {
	ReadRequest, Approve, Deny, Cancel error
	// Rerun is for the whole job, and RerunFailed for the minions that did not succeed.
	Rerun, RerunFailed error
	// Edit is for a new job of the same function, with another target or other arguments.
	Edit error
	// RunForReal is for the rerun of a dry run that makes its changes. RealRequest is what that would send, with masks.
	RunForReal  error
	RealRequest jobs.Request
}

// Rights applies the checks of the actions themselves. The master still has the last word on a new job.
func (r Review) Rights(ctx context.Context, v jobs.Viewer, id string) (rights Rights, err error) {
	var rec jobs.Record
	var minions []jobs.MinionRecord
	err = r.service.history.View(ctx, v, id, func(view *history.View) (err error) {
		rec = view.Record
		minions, err = view.EveryMinion()
		if err != nil {
			return err
		}
		visible := view.KeepVisible(slices.Clone(minions))
		_, rights.ReadRequest = r.openRequest(v, view)
		rights.Deny = access.CheckDecide(v, &view.Job, rec.Owner, func() ([]jobs.MinionRecord, error) { return visible, nil })
		if rights.Deny == nil && !rec.Job.AwaitsApproval() {
			rights.Deny = jobs.ErrNotAwaitingApproval
		}
		disabled := r.service.CheckClient(rec.Job.Client)
		rights.Cancel = cmp.Or(disabled, checkCancel(v, &rec, minions))
		rights.Edit = cmp.Or(disabled, access.CheckRunFunction(v, &view.Job))
		rights.Rerun = cmp.Or(disabled, r.checkRerun(v, view, visible))
		rights.RunForReal = cmp.Or(disabled, r.checkForReal(view), rights.Rerun)
		rights.RealRequest = view.Job.Request.WithoutDryRun()
		succeeded := func(m jobs.MinionRecord) bool { return m.Minion.Status == diagnose.Succeeded }
		rights.RerunFailed = cmp.Or(disabled, r.checkRerun(v, view, slices.DeleteFunc(visible, succeeded)))
		if rights.RerunFailed == nil && view.Job.Status == diagnose.Succeeded {
			rights.RerunFailed = fmt.Errorf("%w: the job succeeded", jobs.ErrNothingToRerun)
		}
		return nil
	})
	if err != nil {
		return Rights{}, err
	}
	rights.Approve = rights.Deny
	if rights.Approve == nil {
		rights.Approve = r.checkCanRun(ctx, &rec, minions)
	}
	return rights, nil
}

// checkCancel is the loop's check of a cancel, on what is stored.
func checkCancel(v jobs.Viewer, rec *jobs.Record, minions []jobs.MinionRecord) error {
	var running []access.Running
	for i := range minions {
		if m := &minions[i].Minion; m.IsStoppable() {
			place := access.Running{Master: m.Master, Minion: m.ID, JID: m.JID}
			if place.JID == "" && rec.Job.JID != nil {
				place.JID = *rec.Job.JID
			}
			running = append(running, place)
		}
	}
	if rec.Job.Ended && len(running) == 0 {
		return jobs.ErrEnded
	}
	return access.Of(rec).CheckCancel(v, running)
}

func (r Review) checkForReal(view *history.View) error {
	request, err := r.service.trueRequest(view)
	if err != nil {
		return err
	}
	_, err = request.ForReal()
	return err
}

func (r Review) checkRerun(v jobs.Viewer, view *history.View, minions []jobs.MinionRecord) error {
	if !view.Job.Ended {
		return jobs.ErrNotEnded
	}
	request, err := r.service.trueRequest(view)
	if err != nil {
		return err
	}
	if len(minions) == 0 {
		return access.CheckRunFunction(v, &view.Job)
	}
	if !access.MayRunOnAll(v, request, minions) {
		request.Target = view.Job.Target // as the viewer may see it
		return access.Denied(v, request)
	}
	return nil
}
