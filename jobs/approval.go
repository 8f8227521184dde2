package jobs

import "time"

// The statuses of an approval.
const (
	ApprovalPending   = "pending"
	ApprovalApproved  = "approved"
	ApprovalDenied    = "denied"
	ApprovalExpired   = "expired"
	ApprovalWithdrawn = "withdrawn" // the job was canceled first, or its owner was offboarded
)

// Approval is a second person's decision on a job. It is bound to the job's pinned minions and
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

// AwaitsApproval reports whether the job can still be approved or denied.
func (j *Job) AwaitsApproval() bool {
	return j.Approval != nil && j.Approval.Status == ApprovalPending && j.Cancel == nil && !j.Ended
}
