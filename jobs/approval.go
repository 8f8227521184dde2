package jobs

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"saltgate/internal/rules/diagnose"
)

// How an approval stands.
const (
	ApprovalPending   = "pending"
	ApprovalApproved  = "approved"
	ApprovalDenied    = "denied"
	ApprovalExpired   = "expired"
	ApprovalWithdrawn = "withdrawn" // the job was canceled first
)

const maxCommentBytes = 1000

// Approval is a second person's say on a job. It is bound to the job's pinned minions and
// its arguments, since nothing can change those.
type Approval struct {
	Status string `json:"status"`
	Reason string `json:"reason"`
	// Approvers has a list for each rule that applies, and one person must satisfy them
	// all. An empty list stands for whoever may run the job.
	Approvers [][]string `json:"approvers"`
	ExpiresAt time.Time  `json:"expires_at"`
	User      string     `json:"user,omitempty"`
	DecidedAt *time.Time `json:"decided_at,omitempty"`
	Comment   string     `json:"comment,omitempty"`
}

// EventNeedsApproval reports whether an event must not be fired at once, but submitted as a
// job of [ClientEvent].
func (s *Service) EventNeedsApproval(tag string) bool {
	return s.Settings.Approvals.demand(Request{Client: ClientEvent, Function: tag}, 0) != nil
}

// Decide approves or denies a job that waits for that. The decision is on disk when it returns.
func (s *Service) Decide(ctx context.Context, v Viewer, id string, approve bool, comment string) (*Job, error) {
	if len(comment) > maxCommentBytes {
		return nil, invalid("/comment", fmt.Sprintf("comment can have at most %d bytes.", maxCommentBytes))
	}
	err := s.view(ctx, v, id, func(w *view) error {
		id = w.job.ID
		return w.mayDecide()
	})
	switch {
	case err != nil:
	case s.leads():
		err = s.decideHere(v, id, approve, comment)
	default:
		_, err = s.leader.decide(context.WithoutCancel(ctx), handedSay{v.Credential(), id, comment, approve})
	}
	if err != nil {
		return nil, err
	}
	return s.Get(ahead(ctx), v, id)
}

func (s *Service) decideHere(v Viewer, id string, approve bool, comment string) error {
	return s.amend(func(t *tracker) error { return t.decide(t.load(id), v.Name(), approve, comment) })
}

func (w *view) mayDecide() error {
	v, job := w.viewer, &w.job
	switch {
	case job.Approval == nil:
		return fmt.Errorf("%w: it needs none", ErrNotAwaitingApproval)
	case w.record.Owner == v.ID() || samePerson(job.User, v.Name()):
		return fmt.Errorf("%w: a second person must decide; to withdraw your own job, cancel it", ErrForbidden)
	case v.Automated():
		return fmt.Errorf("%w: a person must decide, not an API key", ErrForbidden)
	case job.Partial:
		return fmt.Errorf("%w: an approver must be able to see all of the job's minions", ErrForbidden)
	}
	for _, approvers := range job.Approval.Approvers {
		listed := slices.Contains(approvers, v.ID()) || !slices.ContainsFunc(job.masterNames(), func(master string) bool {
			return !slices.ContainsFunc(v.On(master).Groups(), func(g string) bool { return slices.Contains(approvers, g+"%") })
		})
		if len(approvers) > 0 && !listed {
			return fmt.Errorf("%w: the job needs one of %s", ErrForbidden, strings.Join(approvers, ", "))
		}
		if len(approvers) == 0 {
			parts, err := w.parts(PartQuery{})
			if err != nil {
				return err
			} else if slices.ContainsFunc(parts, func(p Part) bool { return checkRight(v.On(p.Minion.Master), job.Request, []string{p.Minion.ID}) != nil }) {
				return fmt.Errorf("%w: an approver must have the right to run the job", ErrForbidden)
			}
		}
	}
	return nil
}

// samePerson takes alice in one backend and alice@example.com in another for one person.
func samePerson(a, b string) bool {
	a, domainA, _ := strings.Cut(a, "@")
	b, domainB, _ := strings.Cut(b, "@")
	return strings.EqualFold(a, b) && (domainA == "" || domainB == "" || strings.EqualFold(domainA, domainB))
}

func (t *tracker) decide(r *run, user string, approve bool, comment string) error {
	if r == nil {
		return ErrNotFound
	}
	now := time.Now()
	if t.expireApproval(r, now); r.Job.Approval.Status != ApprovalPending || r.Job.Cancel != nil || r.Job.Ended {
		return fmt.Errorf("%w: it has been decided, has expired or was canceled", ErrNotAwaitingApproval)
	}
	status := ApprovalDenied
	if approve {
		status = ApprovalApproved
	}
	t.closeApproval(r, status)
	r.Job.Approval.User, r.Job.Approval.Comment = user, r.maskText(comment)
	if !approve {
		message := user + " denied the job."
		if comment != "" {
			message = user + " denied the job: " + r.Job.Approval.Comment
		}
		t.skip(r, diagnose.NewFinding(diagnose.ApprovalDenied, diagnose.Confirmed, diagnose.No, message, "user", user), now)
	}
	return nil
}

func (t *tracker) expireApproval(r *run, now time.Time) {
	if a := r.Job.Approval; a.Status == ApprovalPending && !now.Before(a.ExpiresAt) {
		t.closeApproval(r, ApprovalExpired)
		t.skip(r, diagnose.NewFinding(diagnose.ApprovalExpired, diagnose.Confirmed, diagnose.No, "Nobody approved the job in time."), now)
	}
}

// closeApproval replaces a pending approval with a copy, because events share the old one.
func (t *tracker) closeApproval(r *run, status string) {
	if a := r.Job.Approval; a != nil && a.Status == ApprovalPending {
		closed := *a
		closed.Status, closed.DecidedAt = status, moment(time.Now())
		r.Job.Approval = &closed
		t.restateJob(r)
	}
}
