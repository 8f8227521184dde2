package jobs

import (
	"context"
	"fmt"
	"slices"
	"time"

	"saltgate/internal/diagnose"
	"saltgate/internal/value"
)

const (
	// orchestrationJID is the keyword that gives an orchestration the jid of its steps' events.
	orchestrationJID = "orchestration_jid"
	// startWait is how long a runner may take to announce itself before the master is asked about it.
	startWait = 3 * time.Second
)

func isOrchestration(function string) bool {
	return slices.Contains([]string{"state.orchestrate", "state.orch", "state.sls"}, function)
}

// watchMaster follows an open runner.
func (t *tracker) watchMaster(u *unit, now time.Time) {
	r := u.run
	if r.Job.Client == ClientRunner && u.facts.Started.IsZero() && u.facts.Blind.IsZero() && !u.watch.askedSignature && now.Sub(r.plan.Published) >= startWait {
		u.watch.askedSignature = true
		t.askSignature(u)
	}
}

// askSignature finds out why a runner has not started. Salt 3008 gives a jid, and then no
// event at all, for an unknown function or a missing argument.
func (t *tracker) askSignature(u *unit) {
	request := u.run.Job.Request
	t.background(func(ctx context.Context) func() {
		result, err := t.Master.Lookup(ctx, "salt.cmd", value.MapOf("fun", "sys.runner_argspec", "module", request.Function))
		return func() {
			specs, ok := result.(value.Map)
			if err != nil || !ok {
				t.Log.Warn("cannot ask the master about a runner", "function", request.Function, "error", err)
				u.facts.Signature = &diagnose.Signature{Exists: true}
				return
			}
			spec := specs.Map(request.Function)
			u.facts.Signature = &diagnose.Signature{Exists: spec != nil}
			names := spec.Strings("args")
			for i, name := range names[:max(len(names)-len(spec.List("defaults")), 0)] {
				if i >= len(request.Args) && !request.Kwargs.Has(name) {
					u.facts.Signature.Missing = append(u.facts.Signature.Missing, name)
				}
			}
		}
	})
}

func cancelableOnMaster(r *run) error {
	return fmt.Errorf("%w: Salt has no way to stop a %s", ErrNotCancelable, r.Job.Client)
}

func (t *tracker) stopOnMaster(u *unit) {
	t.finishStop(u, u.stopper.report(diagnose.Unconfirmed, "Salt has no way to stop a "+u.run.Job.Client+", so it may still be running."))
}
