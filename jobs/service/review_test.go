package service_test

import (
	"context"
	"testing"
	"time"

	"saltgate/jobs"
	"saltgate/jobs/access"
	"saltgate/jobs/service"
)

const (
	secretOnWeb    = `{"target": "web*", "function": "test.sleep", "kwargs": {"password": "` + secret + `"}}`
	sensitiveOnWeb = `{"target": "web*", "function": "test.sleep", "args": ["` + secret + `"], "sensitive": true}`
)

// apiKey is a user's key.
type apiKey struct{ user }

func (apiKey) Automated() bool { return true }

// onlooker sees every job, and may run none.
type onlooker struct{ user }

func (onlooker) SeesAllJobs() bool       { return true }
func (o onlooker) On(string) jobs.Viewer { return o }

var auditor = onlooker{user{"auditor", "none", "none"}}

func sleepNeeds(approvers ...string) func(*service.Options) {
	return func(o *service.Options) {
		o.Approvals = access.Policy{Expires: time.Hour, Rules: []access.Rule{{Functions: []string{"test.sleep"}, Approvers: approvers}}}
	}
}

func (w *world) review() service.Review { return service.NewReview(w.Service) }

func (w *world) wantTrueRequest(as jobs.Viewer, job *jobs.Job, want error) {
	w.t.Helper()
	request, _, err := w.review().TrueRequest(w.ctx, as, job.ID)
	w.fails(err, want)
	if want == nil {
		w.holds(request, secret)
	} else {
		w.lacks(request, secret)
	}
}

// offered lists what a viewer is told that they may do.
func (w *world) offered(as jobs.Viewer, job *jobs.Job) (names []string) {
	w.t.Helper()
	r, err := w.review().Rights(w.ctx, as, job.ID)
	must(w.t, err)
	for i, refusal := range []error{r.ReadRequest, r.Approve, r.Deny, r.Cancel, r.Rerun, r.RerunFailed, r.Edit} {
		if refusal == nil {
			names = append(names, []string{"read", "approve", "deny", "cancel", "rerun", "rerun_failed", "edit"}[i])
		}
	}
	return names
}

func TestTheTrueRequestIsForTheOwnerAndForApproversWhileItWaits(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, secretOnWeb)
		w.lacks(job, secret)
		w.crash()
		w.wantTrueRequest(ops, job, nil)
		w.wantTrueRequest(limited, job, nil)
		w.wantTrueRequest(auditor, job, jobs.ErrForbidden)
		w.wantTrueRequest(apiKey{ops}, job, jobs.ErrForbidden)
		w.wantTrueRequest(apiKey{admin}, job, jobs.ErrForbidden)
		w.wantTrueRequest(user{"stranger", "pkg.*", "*"}, job, jobs.ErrNotFound)
		w.wantTrueRequest(user{"half", "test.*", "web1"}, job, jobs.ErrForbidden)
		w.wantTrueRequest(admin, w.submit(ops, sensitiveOnWeb), jobs.ErrForbidden)
		w.wantTrueRequest(admin, w.foreign("web1", "test.ping"), jobs.ErrRequestNotHeld)

		_, err := w.Decide(w.ctx, admin, job.ID, true, "")
		must(t, err)
		w.wantTrueRequest(admin, job, jobs.ErrForbidden)
		w.wantTrueRequest(ops, job, nil)
	}, sleepNeeds())
}

func TestASensitiveRequestIsForTheApproversWhomARuleNames(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, sensitiveOnWeb)
		w.wantTrueRequest(auditor, job, nil)
		w.wantTrueRequest(admin, job, jobs.ErrForbidden)
	}, sleepNeeds(auditor.ID()))
}

func TestEachReaderIsOfferedWhatTheyMayDo(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, sleepOnAll)
		w.equal(w.offered(ops, job), "[read cancel edit]")
		w.equal(w.offered(admin, job), "[read approve deny cancel edit]")
		w.equal(w.offered(limited, job), "[edit]")
		w.equal(w.offered(auditor, job), "[]")

		_, err := w.Decide(w.ctx, admin, job.ID, true, "")
		must(t, err)
		w.pass(1)
		w.equal(w.offered(admin, job), "[cancel edit]")
		job = w.get(ops, job)
		w.returns(job, "db1", true, 0)
		w.returns(job, "web1", true, 0)
		w.returns(job, "web2", false, 1)
		w.equal(w.offered(admin, job), "[rerun rerun_failed edit]")
		w.equal(w.offered(onlooker{limited}, job), "[rerun_failed edit]")
		w.equal(w.offered(auditor, job), "[]")
	}, sleepNeeds())
}

func TestApproversFindOnlyWhatTheyCanDecide(t *testing.T) {
	scenario(t, func(w *world) {
		decidable := func(as jobs.Viewer) (ids []string) {
			page, err := w.review().Decidable(w.ctx, as, "", 10)
			must(t, err)
			for _, job := range page.Items {
				ids = append(ids, job.ID)
			}
			return ids
		}
		onAll, onWeb := w.submit(ops, sleepOnAll), w.submit(ops, secretOnWeb)
		w.equal(decidable(admin), []string{onWeb.ID, onAll.ID})
		w.equal(decidable(limited), []string{onWeb.ID})
		w.equal([]any{decidable(ops), decidable(auditor), decidable(apiKey{admin})}, "[[] [] []]")
		w.cancel(ops, onWeb)
		w.equal(decidable(admin), []string{onAll.ID})
	}, sleepNeeds())
}

func TestAJobThatWouldNotRunCanOnlyBeDenied(t *testing.T) {
	for name, resume := range map[string]jobs.Resume{
		"its owner has signed out":      func(context.Context, string) (jobs.Viewer, error) { return nil, jobs.ErrCredentialOver },
		"its owner has lost all rights": func(context.Context, string) (jobs.Viewer, error) { return nil, jobs.ErrForbidden },
		"its owner has lost one minion": func(context.Context, string) (jobs.Viewer, error) { return user{"ops", "*", "web*"}, nil },
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				job := w.submit(ops, sleepOnAll)
				w.equal(w.offered(admin, job), "[read deny cancel edit]")
				_, err := w.Decide(w.ctx, admin, job.ID, true, "")
				w.fails(err, jobs.ErrCannotRun)
				w.equal(w.get(ops, job).Approval.Status, jobs.ApprovalPending)
				_, err = w.Decide(w.ctx, admin, job.ID, false, "")
				must(t, err)
			}, sleepNeeds(), func(o *service.Options) { o.Resume = resume })
		})
	}
}

func TestARolloutNeedsItsSessionUntilItsLastMinionHasIt(t *testing.T) {
	scenario(t, func(w *world) {
		unsent := func(as jobs.Viewer) int {
			found, err := w.review().Unsent(w.ctx, as)
			must(t, err)
			return len(found)
		}
		w.submit(ops, oneByOne)
		for _, want := range []int{1, 1, 0} {
			w.pass(3)
			w.equal([]int{unsent(ops), unsent(admin)}, []int{want, 0})
			w.finish(0)
		}
	})
}
