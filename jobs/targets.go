package jobs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"saltgate/internal/salt"
	"saltgate/internal/salt/target"
	"saltgate/internal/value"
)

// mayMatch lists the accepted minions that a target does, or might, cover.
func (s *Service) mayMatch(ctx context.Context, r Request) ([]string, error) {
	matcher, err := target.Compile(r.Target.String(), r.TargetType, s.Master.Config().Nodegroups)
	if err != nil {
		return nil, invalid("/target", fmt.Sprintf("Bad target: %v.", err))
	}
	accepted, err := s.keys.accepted(ctx, s.Master)
	var minions []string
	for _, id := range accepted {
		if matcher.Match(id, func() (value.Map, bool) { return s.Master.Grains(id) }) != target.No {
			minions = append(minions, id)
		}
	}
	return minions, err
}

// keyCache spares a burst of jobs the listing of every key.
type keyCache struct {
	mu     sync.Mutex // guards the rest
	ids    []string
	listed time.Time
}

func (c *keyCache) accepted(ctx context.Context, master Master) ([]string, error) {
	c.mu.Lock()
	ids, fresh := c.ids, time.Since(c.listed) < time.Second
	c.mu.Unlock()
	if fresh {
		return ids, nil
	}
	keys, err := master.Keys(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the minions' keys: %w", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ids, c.listed = keys.Accepted, time.Now()
	return c.ids, nil
}

// pin turns a target into the ids that it means now. A list stays as it is, with any ids
// that have no key. A minion that the master's caches cannot place is left out.
func (s *Service) pin(ctx context.Context, r Request) ([]string, error) {
	if r.Target.List != nil {
		return slices.Sorted(slices.Values(r.Target.List)), nil
	}
	if r.Verbatim != nil && cmp.Or(r.Verbatim.Options.Str("delimiter"), ":") != ":" {
		return nil, invalid("/target", `Saltgate must resolve this target itself, and knows only the delimiter ":". Send a list of minions.`)
	}
	certain, err := s.Match(ctx, r.Target.Expression, r.TargetType)
	return slices.Sorted(slices.Values(certain)), err
}

// checkRight applies the viewer's rights before the master does, where the master would
// not, or would do so for only a part of the job. minions are those of a local job.
func checkRight(v Viewer, r Request, minions []string) error {
	var allowed bool
	switch r.Client {
	case ClientLocal:
		allowed = !slices.ContainsFunc(r.calls(), func(c Request) bool {
			return !v.MayRunSomewhere(c.Function) || slices.ContainsFunc(minions, func(id string) bool { return !v.MayRun(id, c.Function, c.Args, c.Kwargs) })
		})
	case ClientEvent:
		allowed = v.MayFire(r.Function)
	default:
		allowed = v.MayCall(r.Client, r.Function, r.Args, r.Kwargs)
	}
	if allowed {
		return nil
	}
	return denied(v, r.Client, salt.Publication{Function: r.Function, Target: r.Target.Expression, TargetList: r.Target.List})
}

// vetting is what Saltgate has settled about a request before the master sees it.
type vetting struct {
	// pinned means that the job goes to exactly minions, whatever its target comes to mean.
	pinned   bool
	minions  []string
	approval *Approval
}

func (s *Service) vet(ctx context.Context, v Viewer, r Request) (vetted vetting, err error) {
	policy := s.Settings.Approvals
	local := r.Client == ClientLocal
	if _, _, err := target.ExpandNodegroups(s.Master.Config().Nodegroups, r.Target.Expression, r.TargetType); local && err != nil {
		return vetted, invalid("/target", fmt.Sprintf("Bad target: %v.", err))
	}
	// The master lets anyone send find_job anywhere, runs a list of functions if it would run
	// one of them, and knows nothing of a key's scope or of events.
	check := v.Narrowed() || r.Client == ClientEvent || (r.Function == findJob || r.several()) &&
		slices.ContainsFunc(r.calls(), func(c Request) bool { return !v.MayRunEverywhere(c.Function, c.Args, c.Kwargs) })
	vetted.approval = policy.demand(r, 0)
	check = check || vetted.approval != nil || r.Rollout != nil
	if local && (check || policy.counts(r)) {
		if vetted.minions, err = s.pin(ctx, r); err != nil {
			return vetted, err
		}
		vetted.pinned, vetted.approval = true, policy.demand(r, len(vetted.minions))
	}
	if check || vetted.approval != nil {
		err = checkRight(v, r, vetted.minions)
	}
	if local && len(vetted.minions) == 0 {
		vetted.approval = nil // there is nothing to approve
	}
	return vetted, err
}

// staged reports whether the job is sent later, by the loop, and not as it is submitted.
func (vetted vetting) staged(r Request) bool {
	return vetted.approval != nil || r.Rollout != nil || r.Client == ClientEvent || vetted.pinned && len(vetted.minions) == 0
}

// onMinions returns the request aimed at exactly these minions.
func (r Request) onMinions(ids []string) Request {
	r.Target, r.TargetType = Target{List: ids}, targetList
	return r
}
