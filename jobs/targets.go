package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/rights"
	"saltgate/internal/salt"
	"saltgate/internal/salt/target"
)

// mayMatch lists the accepted minions that a target does, or might, cover.
func (l *leg) mayMatch(ctx context.Context) ([]string, error) {
	matcher, err := target.Compile(l.request.Target.String(), l.request.TargetType, l.Config().Nodegroups)
	if err != nil {
		return nil, invalid("/target", fmt.Sprintf("Bad target: %v.", err))
	}
	keys, err := l.keys.get(ctx, l.Master)
	var minions []string
	for _, id := range keys.Accepted {
		if matcher.Match(id, func() (value.Map, bool) { return l.Grains(id) }) != target.No {
			minions = append(minions, id)
		}
	}
	return minions, err
}

// keyCache spares a burst of jobs the listing of every key.
type keyCache struct {
	mu     sync.Mutex // guards the rest
	keys   salt.Keys
	listed time.Time
}

func (c *keyCache) get(ctx context.Context, master Master) (salt.Keys, error) {
	c.mu.Lock()
	keys, fresh := c.keys, time.Since(c.listed) < time.Second
	c.mu.Unlock()
	if fresh {
		return keys, nil
	}
	keys, err := master.Keys(ctx)
	if err != nil {
		return salt.Keys{}, fmt.Errorf("list the minions' keys: %w", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.keys, c.listed = keys, time.Now()
	return keys, nil
}

func (c *keyCache) forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listed = time.Time{}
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

// vetting is what Saltgate has settled about a request before a master sees it.
type vetting struct {
	legs []*leg
	// pinned counts the minions of all legs, if each is pinned, and is otherwise -1.
	pinned   int
	approval *Approval
	// leavesSyndics means that a master of syndics gets a list in place of the target, or nothing.
	leavesSyndics bool
}

func (s *Service) vet(ctx context.Context, v Viewer, r Request) (vetted vetting, err error) {
	links, err := s.choose(v, r)
	if err != nil {
		return vetted, err
	}
	policy, local := s.Settings.Approvals, r.Client == ClientLocal
	if config := links[0].Config(); local && len(links) == 1 && config.Known() { // several are surveyed
		if _, _, err := target.ExpandNodegroups(config.Nodegroups, r.Target.Expression, r.TargetType); err != nil {
			return vetted, invalid("/target", fmt.Sprintf("Bad target: %v.", err))
		}
	}
	vetted.approval = policy.demand(r, 0)
	// The master lets anyone send find_job anywhere, runs a list of functions if it would run
	// one of them, and knows nothing of a key's scope or of events.
	check := v.Narrowed() || r.Client == ClientEvent || vetted.approval != nil || r.Rollout != nil
	for _, l := range links {
		check = check || (r.Function == findJob || r.several()) &&
			slices.ContainsFunc(r.calls(), func(c Request) bool { return !v.On(l.name).MayRunEverywhere(c.Function, c.Args, c.Kwargs) })
	}
	pin := local && (check || policy.counts(r))
	if vetted.legs, err = s.route(ctx, v, r, links, pin); err != nil {
		return vetted, err
	}
	vetted.leavesSyndics = r.Target.List == nil && slices.ContainsFunc(links, func(l *link) bool {
		return l.Config().OrderMasters && (pin || !slices.ContainsFunc(vetted.legs, func(to *leg) bool { return to.link == l && !to.pinned }))
	})
	if vetted.pinned = -1; pin {
		vetted.pinned = 0
		for _, l := range vetted.legs {
			vetted.pinned += len(l.minions)
		}
		vetted.approval = policy.demand(r, vetted.pinned)
	}
	for _, l := range vetted.legs {
		if (check || vetted.approval != nil) && checkRight(l.viewer, r, l.minions) != nil {
			return vetted, l.denial(r)
		}
	}
	if vetted.pinned == 0 {
		vetted.approval = nil // there is nothing to approve
	}
	return vetted, nil
}

// staged reports whether the job is sent later, by the loop, and not as it is submitted.
func (vetted vetting) staged(r Request) bool {
	return vetted.approval != nil || r.Rollout != nil || r.Client == ClientEvent || vetted.pinned == 0
}

var errUnasked = errors.New("was out of reach when you logged in")

// obstacle says why the master need not even be asked, if so. That it would not know a session
// which it never admitted must not end that session for the others.
func (l *leg) obstacle() error {
	switch admission := l.viewer.Admission(); {
	case admission == rights.Unasked && l.away() != nil:
		return l.away()
	case admission != rights.Admitted:
		return l.denial(l.request)
	}
	return cmp.Or(l.fault, l.checkEnabled(l.request))
}

// denial names the right that the viewer lacks, and in a cluster the master.
func (l *leg) denial(r Request) error {
	err := denied(l.viewer, r.Client, salt.Publication{Function: r.Function, Target: r.Target.Expression, TargetList: r.Target.List})
	switch {
	case l.name == "":
		return err
	case l.viewer.Admission() == rights.Unasked:
		return fmt.Errorf("%w: the master %s %w; log in again, or name the other masters", ErrForbidden, l.name, errUnasked)
	}
	return fmt.Errorf("%w (on the master %s)", err, l.name)
}

// onMinions returns the request aimed at exactly these minions.
func (r Request) onMinions(ids []string) Request {
	r.Target, r.TargetType = Target{List: ids}, targetList
	return r
}
