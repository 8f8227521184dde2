package jobs

import (
	"context"
	"errors"
	"slices"
	"time"

	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt"
)

// A staged job is one that the loop sends, some time after it was submitted: a rollout, a
// job that waits for approval, or both. Its minions are pinned. Each publish is on disk
// before it is sent and is never sent again, so no minion runs it twice.

// retryPause spaces the tries to reach a master that is away or busy.
const retryPause = 2 * time.Second

// stage announces a job whose minions all wait.
func (t *tracker) stage(r *run, legs []*leg, keys []salt.Keys) {
	var keyless []*unit
	for i, l := range legs {
		if !r.local() {
			l.minions = []string{""}
		}
		for _, id := range l.minions {
			u := t.addUnit(r, &publish{link: l.link}, id)
			// The key of a minion beneath a syndic is on a master that we do not see.
			if state := keys[i].State(id); r.local() && state != "accepted" && (state != "" || !l.hasUnlisted(keys[i])) {
				u.facts.Key, keyless = keyProblem(state), append(keyless, u)
			}
			u.plan = nil
		}
	}
	slices.SortFunc(r.order, compareUnits)
	r.Job.Phase = r.waitingPhase()
	t.announce(r)
	for _, u := range keyless {
		t.end(u, diagnose.Judge(&r.plan.Job, &u.facts, time.Now()), time.Now())
	}
	t.afterCommit = append(t.afterCommit, func(error) { r.submitted() })
}

func (u *unit) waits() bool { return u.plan == nil && !u.Status.Ended() }

func (r *run) waitingPhase() string {
	switch {
	case r.Job.Ended:
	case r.Job.Approval != nil && r.Job.Approval.Status == ApprovalPending:
		return PhaseAwaitingApproval
	case r.paused:
		return PhasePaused
	}
	return ""
}

// advanceStaged sends what is due of a staged job, or gives up on the rest.
func (t *tracker) advanceStaged(r *run, now time.Time) {
	job := &r.Job
	w := window{free: len(r.order)}
	if job.Rollout != nil {
		w = nextWindow(job.Rollout, time.Duration(job.Request.Rollout.Pause), r.order, now)
	}
	waiting := slices.DeleteFunc(slices.Clone(r.order), func(u *unit) bool { return !u.waits() })
	due := waiting[:min(w.free, len(waiting))]
	next := slices.IndexFunc(due, func(u *unit) bool { return t.linkOf(u.Master).heard() })
	if paused := len(waiting) > 0 && (w.paused || next < 0 && !t.linkOf(waiting[0].Master).heard() && job.StartedAt != nil); paused != r.paused {
		r.paused = paused
		t.touch(r)
	}
	switch {
	case len(waiting) == 0:
	case job.Cancel != nil:
		t.closeApproval(r, ApprovalWithdrawn)
		t.skip(r, nil, now)
	case r.Restored:
		t.abandonRestored(r, waiting, now)
	case r.waitingPhase() == PhaseAwaitingApproval:
		t.expireApproval(r, now)
	case w.spent != nil:
		t.skip(r, w.spent, now)
	case r.dispatching || now.Before(r.retryAt):
	case next >= 0:
		master := due[next].Master
		t.dispatch(r, slices.DeleteFunc(due, func(u *unit) bool { return u.Master != master }))
	default:
		t.passOverLost(job, due, now)
	}
}

// passOverLost ends the minions whose turn has come and whose master is lost, so that those of the others get theirs.
// Another master must have been heard for all that time: after an outage of all, each comes back at its own moment.
func (t *tracker) passOverLost(job *Job, due []*unit, now time.Time) {
	othersHeard := slices.ContainsFunc(job.Masters, func(s Share) bool {
		l := t.linkOf(s.Name)
		return l.heard() && now.Sub(l.heardSince) > diagnose.MasterLostAfter
	})
	for _, u := range due {
		if l := t.linkNamed(u.Master); l == nil || othersHeard && now.Sub(l.cutOff) > diagnose.MasterLostAfter {
			t.end(u, diagnose.Verdict{Status: diagnose.Failed, Error: notSentTo(u.Master)}, now)
		}
	}
}

// skip ends the minions that were never sent the job. why is nil for a cancel.
func (t *tracker) skip(r *run, why *diagnose.Finding, now time.Time) {
	for _, u := range r.order {
		switch {
		case !u.waits():
		case r.local():
			r.Job.Error = why
			t.end(u, diagnose.Verdict{Status: diagnose.Skipped}, now)
		case why == nil:
			t.end(u, diagnose.Verdict{Status: diagnose.Canceled}, now)
		default:
			t.end(u, diagnose.Verdict{Status: diagnose.Failed, Error: why}, now)
		}
	}
}

// dispatch sends the job to some of its minions, once that is on disk.
func (t *tracker) dispatch(r *run, units []*unit) {
	p := r.publishNumbered(r.Publishes)
	p.link = t.linkOf(units[0].Master)
	r.Publishes++
	r.dispatching = true
	ids := make([]string, len(units))
	for i, u := range units {
		ids[i], u.plan = u.ID, p
		t.save(u)
	}
	job, credential, stepsJID := r.Job, r.Credential, r.StepsJID
	t.afterCommit = append(t.afterCommit, func(err error) {
		if err != nil || t.ctx.Err() != nil {
			t.dispatched(r, p, reply{err: ErrStopped})
			return
		}
		t.workers.Go(func() {
			a := t.sendStaged(&job, p.link, credential, stepsJID, p.number, ids, func(published salt.Published) { t.confirmStaged(r, p, published, time.Now()) })
			t.inbox.post(func(*tracker) { t.dispatched(r, p, a) })
		})
	})
}

// sendStaged runs outside the loop. The owner's rights are checked again, as they are now.
func (t *tracker) sendStaged(job *Job, to *link, credential, stepsJID string, number int, ids []string, accepted func(salt.Published)) reply {
	var request Request
	err := t.Store.Read(t.ctx, func(reader Reader) error {
		rec, err := reader.Job(job.ID)
		if err != nil {
			return err
		}
		return t.unsealJSON(rec.SealedRequest, job.ID, &request)
	})
	if err != nil {
		return reply{err: err}
	}
	owner, err := t.Resume(t.ctx, credential)
	if err != nil {
		return reply{err: err}
	}
	if request.Client == ClientLocal {
		request = request.onMinions(ids)
	}
	l := &leg{link: to, viewer: owner.On(to.name), request: request}
	if err := checkRight(l.viewer, request, ids); err != nil {
		return reply{err: err}
	}
	if l.call, err = t.prepare(t.ctx, l, jobMetadata(job, number), stepsJID); err != nil || t.ctx.Err() != nil {
		return reply{err: errors.Join(err, t.ctx.Err())}
	}
	return t.request(context.WithoutCancel(t.ctx), l, accepted)
}

func (p *publish) unitsOf(r *run) []*unit {
	return slices.DeleteFunc(slices.Clone(r.order), func(u *unit) bool { return u.plan != p })
}

// confirmStaged records the master's answer to one of a staged job's publishes.
func (t *tracker) confirmStaged(r *run, p *publish, published salt.Published, at time.Time) {
	t.confirm(r, p, published.JID, at)
	p.complete = p.JID != ""
	var keyless []*unit
	for _, u := range p.unitsOf(r) {
		if r.Job.Rollout != nil {
			u.JID = p.JID
		}
		if u.held = slices.Contains(published.Missing, u.ID) && (p.JID == "" || !p.link.Config().OrderMasters) && !u.Status.Ended(); u.held {
			keyless = append(keyless, u)
		}
		t.save(u)
	}
	t.explainKeys(keyless)
	t.restateJob(r)
}

func (t *tracker) dispatched(r *run, p *publish, a reply) {
	now := time.Now()
	r.dispatching = false
	switch {
	case a.err == nil:
		t.takeFinished(r, a)
		return
	case errors.Is(a.err, salt.ErrNoMinions): // their keys have gone since they were pinned
		var gone salt.Published
		for _, u := range p.unitsOf(r) {
			gone.Missing = append(gone.Missing, u.ID)
		}
		t.confirmStaged(r, p, gone, now)
		return
	case a.mayHaveRun():
		t.unconfirmed(r, p)
		return
	}
	for _, u := range p.unitsOf(r) {
		u.plan = nil
		t.save(u)
	}
	if delete(r.publishes, p.number); p.number == 0 {
		r.Publishes, r.publishes[0] = 0, p
	}
	_, isInvalid := errors.AsType[*InvalidError](a.err)
	switch {
	case errors.Is(a.err, ErrCredentialOver), errors.Is(a.err, salt.ErrAuthentication):
		t.skip(r, diagnose.NewFinding(diagnose.CredentialsExpired, diagnose.Confirmed, diagnose.No,
			"The session or API key that submitted the job ended before all of it was sent."), now)
	case errors.Is(a.err, ErrForbidden), errors.Is(a.err, ErrClientDisabled):
		t.skip(r, diagnose.NewFinding(diagnose.CredentialsExpired, diagnose.Confirmed, diagnose.No,
			"The job's owner no longer has the right to run it.", "refusal", a.err.Error()).WithHint("Check the master's external_auth, then rerun what was skipped."), now)
	case isInvalid:
		t.skip(r, diagnose.NewFinding(diagnose.InvalidArguments, diagnose.Confirmed, diagnose.No, a.err.Error()), now)
	default:
		t.Log.Warn("cannot send a waiting job yet", "job", r.Job.ID, "error", a.err)
		r.retryAt = now.Add(retryPause)
	}
}
