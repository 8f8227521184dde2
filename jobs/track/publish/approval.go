package publish

import (
	"fmt"
	"time"

	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
	"saltgate/jobs/track/open"
)

// Decide records a person's decision on a job that waits for approval.
func (pb *Publisher) Decide(job *open.Job, user string, approve bool, comment string) error {
	now := time.Now()
	pb.expireApproval(job, now)
	if !job.AwaitsApproval() {
		return fmt.Errorf("%w: it has been decided, has expired or was canceled", jobs.ErrNotAwaitingApproval)
	}
	status := jobs.ApprovalDenied
	if approve {
		status = jobs.ApprovalApproved
	}
	closeApproval(job, status)
	job.Approval.User = user
	job.Approval.Comment = job.Masker.Text(comment)
	if approve {
		return nil
	}
	message := user + " denied the job."
	if comment != "" {
		message = user + " denied the job: " + job.Approval.Comment
	}
	pb.skipRest(job, diagnose.NewFinding(diagnose.ApprovalDenied, diagnose.Confirmed, diagnose.No, message, "user", user), now)
	return nil
}

// Withdraw gives up what has not been sent of a staged job, whose owner was offboarded.
func (pb *Publisher) Withdraw(job *open.Job, by string) {
	closeApproval(job, jobs.ApprovalWithdrawn)
	why := diagnose.NewFinding(diagnose.CredentialsExpired, diagnose.Confirmed, diagnose.No,
		by+" offboarded the job's owner before all of it was sent.", "user", by)
	pb.skipRest(job, why.WithHint("If the job is still wanted, someone else must submit it."), time.Now())
}

func (pb *Publisher) expireApproval(job *open.Job, now time.Time) {
	if job.Approval.Status != jobs.ApprovalPending || now.Before(job.Approval.ExpiresAt) {
		return
	}
	closeApproval(job, jobs.ApprovalExpired)
	pb.skipRest(job, diagnose.NewFinding(diagnose.ApprovalExpired, diagnose.Confirmed, diagnose.No, "Nobody approved the job in time."), now)
}

// closeApproval replaces a pending approval with a copy, because events share the old one.
func closeApproval(job *open.Job, status string) {
	if job.Approval == nil || job.Approval.Status != jobs.ApprovalPending {
		return
	}
	closed := *job.Approval
	closed.Status, closed.DecidedAt = status, jobs.Stamp(time.Now())
	job.Approval = &closed
	job.MarkUpdated()
}
