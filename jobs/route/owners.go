package route

import (
	"fmt"
	"slices"

	"saltgate/internal/base/validation"
	"saltgate/internal/base/value"
	"saltgate/internal/rules/rights"
	"saltgate/internal/salt/target"
	"saltgate/jobs/access"
)

// Homes has, for the minions of a job that is rerun, the master that each was reached through.
type Homes map[string]string

// owners says which part sends the job to each minion, so that none gets it twice.
type owners map[string]*MasterPlan

// claimFor returns the test of whether a minion is the part's. One that no master has a key for,
// being beneath a syndic, goes to the first part that claims it.
func (o owners) claimFor(part *MasterPlan) func(string) bool {
	return func(id string) bool {
		if o[id] == nil {
			o[id] = part
		}
		return o[id] == part
	}
}

// assign gives each candidate of the parts, and each id of a list, to one part.
func (rt *Router) assign(parts []*MasterPlan, list []string, homes Homes) (owners, error) {
	rivals := map[string][]*MasterPlan{}
	for _, part := range parts {
		for _, id := range part.candidates {
			rivals[id] = append(rivals[id], part)
		}
	}
	assigned := owners{}
	for _, part := range parts {
		for _, id := range part.candidates {
			if assigned[id] != nil {
				continue
			}
			home := partOf(parts, homes[id])
			if home == nil {
				if err := checkOneMachine(rivals[id], id); err != nil {
					return nil, err
				}
			}
			assigned[id] = rt.best(rivals[id], home, id)
		}
	}
	for _, id := range list {
		if assigned[id] == nil {
			assigned[id] = partForUnknown(parts, partOf(parts, homes[id]), id)
		}
	}
	return assigned, nil
}

func partOf(parts []*MasterPlan, master string) *MasterPlan {
	if i := slices.IndexFunc(parts, func(part *MasterPlan) bool { return part.Master.Name() == master }); i >= 0 {
		return parts[i]
	}
	return nil
}

// best picks one of the masters that have a minion's key. A minion with a home, which may be nil,
// goes through another master only if that is known to have the same key.
func (rt *Router) best(rivals []*MasterPlan, home *MasterPlan, minion string) *MasterPlan {
	best := home
	for _, part := range rivals {
		if home != nil && (home.keys.Digest(minion) == "" || home.keys.Digest(minion) != part.keys.Digest(minion)) {
			continue
		}
		if best == nil || rt.rank(part, minion) > rt.rank(best, minion) {
			best = part
		}
	}
	return best
}

// rank orders the masters of a minion that has several, the best highest. A master of syndics comes
// first, because to leave a minion out there takes a list, and so a roll call of those beneath.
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

// checkOneMachine refuses an id that has different keys on the masters where the viewer may run the
// job, if the target can mean any of those machines.
func checkOneMachine(rivals []*MasterPlan, id string) error {
	if len(rivals) == 1 {
		return nil
	}
	rivals = slices.DeleteFunc(slices.Clone(rivals), func(part *MasterPlan) bool {
		mayRun := part.Viewer.Admission() == rights.Unasked || access.MayRun(part.Viewer, part.Request, id)
		return !mayRun || part.keys.Digest(id) == ""
	})
	other := slices.IndexFunc(rivals, func(part *MasterPlan) bool { return part.keys.Digest(id) != rivals[0].keys.Digest(id) })
	mayMatch := func(part *MasterPlan) bool {
		return part.matcher.Match(id, func() (value.Map, bool) { return part.Master.Grains(id) }) != target.No
	}
	if other < 0 || !slices.ContainsFunc(rivals, mayMatch) {
		return nil
	}
	return validation.NewError("/masters", fmt.Sprintf(
		"%s is two machines: the masters %s and %s have different keys for it. Name one of them in masters.",
		id, rivals[0].Master.Name(), rivals[other].Master.Name()))
}

// partForUnknown picks the master to tell what is the matter with an id that none has accepted. home may be nil.
func partForUnknown(parts []*MasterPlan, home *MasterPlan, id string) *MasterPlan {
	for _, suits := range []func(*MasterPlan) bool{
		func(part *MasterPlan) bool { return part == home },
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
