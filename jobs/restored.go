package jobs

import (
	"time"

	"saltgate/internal/diagnose"
)

// abandonRestored ends the waiting minions of a staged job that comes from a backup. The
// gateway went on after the backup was made and may have sent them the job, so sending it
// now could run it twice, or run what was since canceled or denied.
func (t *tracker) abandonRestored(r *run, waiting []*unit, now time.Time) {
	t.closeApproval(r, ApprovalWithdrawn)
	for _, u := range waiting {
		why := diagnose.NewFinding(diagnose.SubmitUnconfirmed, diagnose.Confirmed, diagnose.Maybe,
			"The history was restored from a backup, which does not show whether the job was sent afterwards.")
		t.end(u, diagnose.Verdict{Status: diagnose.Unknown, Error: why, MayBeRunning: true}, now)
	}
}
