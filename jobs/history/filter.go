package history

import (
	"slices"
	"time"

	"saltgate/internal/base/search"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

// AnyStatus is the [Filter.MinionStatus] that every minion has.
const AnyStatus = "any"

// Filter selects jobs. Zero fields select all.
type Filter struct {
	Status, User, Minion, Origin, Cause, Client, Parent, Phase string

	Function     string   // a glob
	Labels       []string // each "name" or "name=value"
	Since, Until time.Time

	// The store has no index for the next five, so they are tested job by job, within [scanLimit].

	// MinionStatus is Minion's own. With it, each listed job holds that minion, less its result.
	MinionStatus string
	// Changed is about Minion if that is set, and else about any part of the job.
	Changed  *bool
	DryRun   *bool
	Schedule string
	// Words are looked for in the masked arguments.
	Words search.Words

	Cursor string
	Limit  int
}

// isSearch reports whether a field is set for which the store has no index.
func (f *Filter) isSearch() bool {
	return f.MinionStatus != "" || f.Changed != nil || f.DryRun != nil || f.Schedule != "" || len(f.Words) > 0
}

// admits lets the store pass over the jobs that succeeded, which are most, if the minion must not have.
func (f *Filter) admits() func(*jobs.Kind) bool {
	if slices.Contains([]string{"", AnyStatus, string(diagnose.Succeeded)}, f.MinionStatus) {
		return nil
	}
	return func(k *jobs.Kind) bool { return k.Status != string(diagnose.Succeeded) }
}

// selects tests what the store has not. It looks only at what the viewer sees, so that neither the
// answer nor the work, which it adds to cost, tells of the rest.
func (f *Filter) selects(view *View, cost *int) (bool, error) {
	job := &view.Job
	selected := (f.Status == "" || f.Status == string(job.Status)) &&
		(f.Minion == "" || view.sees(f.Minion)) &&
		(f.Cause == "" || job.HasCause(diagnose.Code(f.Cause))) &&
		(f.Schedule == "" || f.Schedule == job.Schedule) &&
		(f.DryRun == nil || *f.DryRun == job.IsDryRun())
	if selected && len(f.Words) > 0 {
		text := search.Text(job.Request.Args, job.Request.Kwargs)
		*cost += len(text) / bytesPerScan
		selected = f.Words.In(text)
	}
	switch {
	case !selected:
		return false, nil
	case f.Minion == "":
		return f.selectsChange(hasChanged(job)), nil
	case f.MinionStatus == "" && f.Changed == nil:
		return true, nil
	}
	return f.selectsMinion(view, cost)
}

// selectsMinion tests the one minion's own outcome.
func (f *Filter) selectsMinion(view *View, cost *int) (bool, error) {
	q := jobs.MinionQuery{Minion: f.Minion, Limit: 1}
	if f.MinionStatus != AnyStatus {
		q.Status = f.MinionStatus
	}
	// Most jobs are ruled out by their counts, without a read.
	counts := view.Job.Counts
	if q.Status != "" && counts.Of(diagnose.Status(q.Status)) == 0 || counts.Changed == 0 && !f.selectsChange(false) {
		return false, nil
	}
	*cost += scansPerRead
	records, err := view.minions(q)
	if err != nil || len(records) == 0 || !f.selectsChange(records[0].Minion.Changed) {
		return false, err
	}
	if f.MinionStatus == "" {
		return true, nil
	}
	minion := records[0].Minion // of a sensitive job, as others than its owner see it
	minion.ResultOmitted = minion.ResultBytes > 0
	view.Job.Minions = []jobs.Minion{minion.WithoutEvidence().WithoutNulls()}
	return true, nil
}

func (f *Filter) selectsChange(changed bool) bool { return f.Changed == nil || *f.Changed == changed }

func hasChanged(job *jobs.Job) bool {
	return job.Counts.Changed > 0 || slices.ContainsFunc(job.Steps, func(step jobs.Step) bool { return step.Changed })
}
