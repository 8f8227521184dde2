package route

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"saltgate/internal/base/validation"
	"saltgate/internal/salt"
	"saltgate/jobs"
	"saltgate/jobs/access"
	"saltgate/jobs/masters"
)

// divide shares a request among masters, so that no minion gets it twice. It leaves out those
// that have no minion for it. With pin, each part is pinned.
func (rt *Router) divide(ctx context.Context, v jobs.Viewer, r jobs.Request, chosen masters.List, pin bool) ([]*MasterPlan, error) {
	if len(chosen) == 1 {
		return rt.planAlone(ctx, NewMasterPlan(chosen[0], v, r), pin)
	}
	parts, err := rt.planSeveral(ctx, v, r, chosen, pin)
	if err == nil && len(parts) == 0 { // a key may have been accepted within the last moment
		for _, master := range chosen {
			master.ForgetKeys()
		}
		parts, err = rt.planSeveral(ctx, v, r, chosen, pin)
	}
	if err == nil && len(parts) == 0 { // one master is asked, to say that none matches
		reachable := slices.IndexFunc(chosen, func(m *masters.Master) bool { return m.CheckReachable() == nil })
		return rt.planAlone(ctx, NewMasterPlan(chosen[max(reachable, 0)], v, r), pin)
	}
	return parts, err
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

func (rt *Router) planSeveral(ctx context.Context, v jobs.Viewer, r jobs.Request, chosen masters.List, pin bool) ([]*MasterPlan, error) {
	parts := make([]*MasterPlan, len(chosen))
	candidates := make([][]string, len(chosen))
	owners := map[string]*MasterPlan{}
	for i, master := range chosen {
		parts[i] = NewMasterPlan(master, v, r)
		var err error
		candidates[i], err = parts[i].findCandidates(ctx)
		if err != nil {
			return nil, err
		}
		for _, id := range candidates[i] {
			if other := owners[id]; other == nil || rt.rank(parts[i], id) > rt.rank(other, id) {
				owners[id] = parts[i]
			}
		}
	}
	if err := checkSyndics(parts); err != nil {
		return nil, err
	}
	for _, id := range r.Target.List {
		if owners[id] == nil {
			owners[id] = partForUnknown(parts, id)
		}
	}
	var needed []*MasterPlan
	for i, part := range parts {
		isNeeded, err := rt.confine(ctx, part, candidates[i], func(id string) bool { return owners[id] == part }, pin)
		if err != nil {
			return nil, err
		}
		if isNeeded {
			needed = append(needed, part)
		}
	}
	return needed, nil
}

// confine keeps a part from the candidates that another master owns, and reports whether it has any minions left.
func (rt *Router) confine(ctx context.Context, part *MasterPlan, candidates []string, owns func(string) bool, pin bool) (bool, error) {
	others := func(id string) bool { return !owns(id) }
	own := slices.DeleteFunc(slices.Clone(candidates), others)
	part.expected = slices.DeleteFunc(part.expected, others)
	isList := part.Request.Target.List != nil
	unreachable := part.Master.CheckReachable()
	switch {
	case !isList && unreachable != nil && (len(own) > len(part.expected) || part.mayHaveUnlisted()):
		// Nobody can say which of its minions are meant, and a list would silently lack them.
		if pin {
			return false, fmt.Errorf(
				"%w; only it can tell which of its minions the target means, so name the other masters or list the minions", unreachable)
		}
		part.Fault = unreachable
	case pin || isList || len(own) < len(candidates):
		if err := rt.pin(ctx, part, owns); err != nil {
			return false, err
		}
		part.expected = part.Minions
		return len(part.Minions) > 0, nil
	}
	return len(own) > 0 || part.mayHaveUnlisted(), nil
}

// pin turns a part's target into those of the ids that it means now which the part owns. A list
// keeps any that have no key. A minion that the master's caches cannot place is left out.
func (rt *Router) pin(ctx context.Context, part *MasterPlan, owns func(string) bool) error {
	ids, err := rt.resolve(ctx, part)
	if err != nil {
		return err
	}
	part.Pinned = true
	part.Minions = slices.DeleteFunc(slices.Sorted(slices.Values(ids)), func(id string) bool { return !owns(id) })
	part.Request = part.Request.OnMinions(part.Minions)
	return nil
}

func (rt *Router) resolve(ctx context.Context, part *MasterPlan) ([]string, error) {
	r := part.Request
	switch {
	case r.Target.List != nil:
		return r.Target.List, nil
	case !part.Master.Config().Known():
		return nil, fmt.Errorf("%w: the master %s has never connected", salt.ErrUnreachable, part.Master.Name())
	case r.Verbatim != nil && cmp.Or(r.Verbatim.Options.Str("delimiter"), ":") != ":":
		return nil, validation.NewError("/target",
			`Saltgate must resolve this target itself, and knows only the delimiter ":". Send a list of minions.`)
	}
	return rt.Match(ctx, part.Master.Name(), r.Target.Expression, r.TargetType)
}

// rank orders the masters of a minion that has several, the best highest. A master of syndics comes
// first, because to leave a minion out there takes a list, which would lack those beneath.
func (rt *Router) rank(part *MasterPlan, minion string) (rank int) {
	health := part.Master.Health()
	for _, good := range []bool{
		part.Master.Config().OrderMasters && part.Request.Target.List == nil && health.MasterAnswers,
		access.MayRun(part.Viewer, part.Request, minion),
		health.BusConnected && health.MasterAnswers,
		rt.LastSeen.Of(minion).Master == part.Master.Name(),
	} {
		rank *= 2
		if good {
			rank++
		}
	}
	return rank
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

// partForUnknown picks the master to tell what is the matter with an id that none has accepted.
func partForUnknown(parts []*MasterPlan, id string) *MasterPlan {
	for _, suits := range []func(*MasterPlan) bool{
		func(part *MasterPlan) bool { return part.keys.State(id) != "" },
		(*MasterPlan).mayHaveUnlisted,
		func(part *MasterPlan) bool { return part.Master.Health().MasterAnswers },
	} {
		if i := slices.IndexFunc(parts, suits); i >= 0 {
			return parts[i]
		}
	}
	return parts[0]
}
