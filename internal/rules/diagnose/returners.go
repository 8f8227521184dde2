package diagnose

import "fmt"

// MaxReturners bounds the failed returners that are kept for one minion.
const MaxReturners = 10

// FailedReturner is a returner that did not store a job's return, which Salt only logs.
type FailedReturner struct {
	Name    string
	Missing bool
	// Reason is Salt's on why it is missing, or else the type of the error that it raised.
	Reason string
}

// Warning describes the failure.
func (r FailedReturner) Warning() *Finding {
	name, reason := clip(r.Name, messageLimit), clip(r.Reason, messageLimit)
	message := fmt.Sprintf("The returner %q raised %s, so it may lack the result.", name, reason)
	if r.Missing {
		message = fmt.Sprintf("The returner %q is not available on the minion, so it did not get the result.", name)
	}
	return NewFinding(ReturnerFailed, Confirmed, Yes, message, "returner", name, "reason", reason)
}
