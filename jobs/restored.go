package jobs

import (
	"context"
	"time"

	"saltgate/internal/rules/diagnose"
)

// MarkRestored sets [Record.Restored] on the open staged jobs. It must come before [Service.Run].
func (s *Service) MarkRestored(ctx context.Context) error {
	var batch Batch
	err := s.Store.Read(ctx, func(reader Reader) error {
		ids, err := reader.Unsettled(time.Now())
		for i := 0; i < len(ids) && err == nil; i++ {
			var rec Record
			if rec, err = reader.Job(ids[i]); rec.Staged && !rec.Job.Ended {
				rec.Restored, rec.Unsettled = true, true
				batch.Changes = append(batch.Changes, Change{Record: rec, Update: true})
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	return s.Store.Commit(ctx, batch)
}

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
