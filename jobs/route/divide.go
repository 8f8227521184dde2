package route

import (
	"context"
	"fmt"
	"slices"

	"saltgate/internal/base/validation"
	"saltgate/jobs"
	"saltgate/jobs/masters"
)

// divide shares the plan's request among masters, so that no minion gets it twice. If the plan is
// pinned, so is each part. A part may turn out to have no minion.
func (rt *Router) divide(ctx context.Context, v jobs.Viewer, plan *Plan, chosen masters.List) ([]*MasterPlan, error) {
	if len(chosen) == 1 {
		return rt.planAlone(ctx, NewMasterPlan(chosen[0], v, plan.Request), plan.Pinned)
	}
	isUsed := func(part *MasterPlan) bool { return part.hasWork() || len(part.omissions) > 0 }
	parts, err := rt.planSeveral(ctx, v, plan, chosen)
	if err == nil && !slices.ContainsFunc(parts, isUsed) { // a key may have been accepted within the last moment
		for _, master := range chosen {
			master.ForgetKeys()
		}
		parts, err = rt.planSeveral(ctx, v, plan, chosen)
	}
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(parts, isUsed) {
		return slices.DeleteFunc(parts, func(part *MasterPlan) bool { return !isUsed(part) }), nil
	}
	// One master is asked, to say that none matches.
	reachable := max(slices.IndexFunc(chosen, func(m *masters.Master) bool { return m.CheckReachable() == nil }), 0)
	if plan.Pinned {
		return parts[reachable : reachable+1], chosen[reachable].CheckReachable()
	}
	return []*MasterPlan{NewMasterPlan(chosen[reachable], v, plan.Request)}, nil
}

func (rt *Router) planAlone(ctx context.Context, part *MasterPlan, pin bool) ([]*MasterPlan, error) {
	if !pin {
		return []*MasterPlan{part}, nil
	}
	if err := part.Master.CheckReachable(); err != nil && part.Request.Target.List == nil {
		return nil, err // or it would seem to have no such minions
	}
	return []*MasterPlan{part}, rt.pin(ctx, part, func(string) bool { return true })
}

func (rt *Router) planSeveral(ctx context.Context, v jobs.Viewer, plan *Plan, chosen masters.List) ([]*MasterPlan, error) {
	parts := make([]*MasterPlan, len(chosen))
	for i, master := range chosen {
		parts[i] = NewMasterPlan(master, v, plan.Request)
		if err := parts[i].findCandidates(ctx); err != nil {
			return nil, err
		}
	}
	if err := checkSyndics(parts); err != nil {
		return nil, err
	}
	assigned, err := rt.assign(parts, plan.Request.Target.List, plan.homes)
	if err != nil {
		return nil, err
	}
	for _, part := range parts {
		if err := rt.confine(ctx, part, assigned.claimFor(part), plan.Pinned); err != nil {
			return nil, err
		}
	}
	return parts, nil
}

// confine keeps a part from the candidates that another master owns.
func (rt *Router) confine(ctx context.Context, part *MasterPlan, claim func(string) bool, pin bool) error {
	own := keep(part.candidates, claim)
	part.expected = keep(part.expected, claim)
	isList := part.Request.Target.List != nil
	unreachable := part.Master.CheckReachable()
	switch {
	case !isList && unreachable != nil && (len(own) > len(part.expected) || part.mayHaveUnlisted()):
		// Nobody can say which of its minions are meant, and a list would silently lack them.
		if pin {
			return fmt.Errorf(
				"%w; only it can tell which of its minions the target means, so name the other masters or list the minions", unreachable)
		}
		part.Fault = unreachable
	case pin || isList || len(own) < len(part.candidates):
		err := rt.pin(ctx, part, claim)
		part.expected = part.Minions
		return err
	}
	part.isIdle = len(own) == 0 && !part.mayHaveUnlisted()
	return nil
}

// checkSyndics refuses masters that may have the same syndic, whose minions would get the job twice.
func checkSyndics(parts []*MasterPlan) error {
	first := map[string]*MasterPlan{}
	for _, part := range parts {
		if !part.Master.Config().OrderMasters {
			continue
		}
		for _, id := range part.keys.Accepted {
			if other := first[id]; other != nil {
				return validation.NewError("/masters", fmt.Sprintf(
					"The masters %s and %s both have syndics and share keys, so a minion could run the job twice. Name one of them.",
					other.Master.Name(), part.Master.Name()))
			}
			first[id] = part
		}
	}
	return nil
}
