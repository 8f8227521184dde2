package jobs

import (
	"strings"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt/target"
)

// askIfMatched asks a minion that never showed the job whether the target matches it. The master
// lists minions by its cache, and lists those that the cache lacks, but each minion decides for itself.
func (t *tracker) askIfMatched(u *unit) {
	job := &u.run.Job
	if !u.facts.Started.IsZero() || u.run.Staged || job.Target.List != nil { // a staged job goes to a list
		return
	}
	if verbatim := job.Request.Verbatim; verbatim != nil && verbatim.Options.Has("delimiter") {
		return
	}
	expr, kind, err := target.ExpandNodegroups(u.plan.link.Config().Nodegroups, job.Target.Expression, job.TargetType)
	// Both sides read a glob alike, but that a master of 3008 splits it at commas.
	if err != nil || probeFunctions["match."+kind] == "" || kind == "glob" && !strings.Contains(expr, ",") {
		return
	}
	q := question{function: "match." + kind, kwargs: value.MapOf("tgt", expr), priority: verdict}
	t.question(u, q, t.await(u, func(a *answer) {
		if a != nil && a.value == false {
			u.facts.Mismatch = &diagnose.Mismatch{Target: job.Target.Expression, Type: job.TargetType}
		}
	}))
}
