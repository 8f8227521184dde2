package plaintext

import (
	"fmt"
	"time"

	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

// stages prints what is new of a job's rollout, its approval and its steps.
func (p *Printer) stages(job *jobs.Job) {
	if r := job.Rollout; r != nil {
		p.once("rollout", "rollout: canary %d, then %d at a time, up to %s", r.Canary, r.Batch, plural(r.MaxErrors, "error"))
	}
	switch a := job.Approval; {
	case a == nil:
	case a.Status == jobs.ApprovalPending:
		p.once(a.Status, "waiting for approval until %s. %s Someone else can POST /v1/jobs/%s/approve",
			a.ExpiresAt.Format(time.DateTime+" MST"), a.Reason, job.ID)
	case a.Status == jobs.ApprovalApproved:
		p.once(a.Status, "approved by %s", oneLine(a.User))
	}
	for i, step := range job.Steps {
		// Only Salt's own account ends a step here, so that no line has to be taken back.
		if step.Status == diagnose.Running || step.Certainty == diagnose.Confirmed && !job.Ended {
			p.once(fmt.Sprint(i, step.Status), "step %s  %s  %s", oneLine(step.ID), oneLine(step.Target.String()), step.Status)
		}
	}
}

func (p *Printer) once(key, format string, args ...any) {
	if p.printedLines == nil {
		p.printedLines = map[string]bool{}
	}
	if !p.printedLines[key] {
		p.printedLines[key] = true
		p.linef(format, args...)
	}
}
