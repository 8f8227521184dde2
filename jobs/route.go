package jobs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"saltgate/internal/rights"
	"saltgate/internal/salt"
	"saltgate/internal/salt/target"
	"saltgate/internal/suggest"
	"saltgate/internal/value"
)

// leg is the part of a request that goes to one master.
type leg struct {
	*link
	viewer  Viewer
	request Request
	// pinned means that it goes to exactly minions, whatever the target comes to mean.
	pinned  bool
	minions []string
	// expected are those of its minions that can be named without the master.
	expected []string
	call     prepared
}

// Chosen returns the masters that a request is for: those that it names, or else the first for
// a call on the master itself, and for minions each where the viewer may have the right.
func (s *Service) Chosen(v Viewer, r Request) ([]string, error) {
	links, err := s.choose(v, r)
	names := make([]string, len(links))
	for i, l := range links {
		names[i] = l.name
	}
	return names, err
}

func (s *Service) choose(v Viewer, r Request) ([]*link, error) {
	for i, name := range r.Masters {
		if name == "" || s.linkNamed(name) == nil {
			return nil, invalid(fmt.Sprintf("/masters/%d", i), s.noSuchMaster(name))
		}
	}
	named := slices.DeleteFunc(slices.Clone(s.links), func(l *link) bool { return !slices.Contains(r.Masters, l.name) })
	switch {
	case len(named) > 1 && r.Client != ClientLocal:
		return nil, invalid("/masters", "A "+r.Client+" goes to one master.")
	case len(named) > 0:
		return named, nil
	case r.Client != ClientLocal || len(s.links) == 1:
		return s.links[:1], nil
	}
	allowed := slices.DeleteFunc(slices.Clone(s.links), func(l *link) bool {
		there := v.On(l.name)
		return there.Admission() != rights.Unasked && r.Function != "" && !there.MayRunSomewhere(r.calls()[0].Function)
	})
	if len(allowed) == 0 {
		return s.links[:1], nil // which refuses it
	}
	return allowed, nil
}

func (s *Service) noSuchMaster(name string) string {
	var names []string
	for _, l := range s.links {
		names = append(names, l.name)
	}
	if names[0] == "" {
		return "This gateway has one master, which has no name. Leave masters out."
	}
	if near, ok := suggest.Nearest(name, names); ok {
		return fmt.Sprintf("There is no master %.60q. Did you mean %q?", name, near)
	}
	return fmt.Sprintf("There is no master %.60q. The masters are %s.", name, strings.Join(names, ", "))
}

// route splits a request among masters, so that no minion gets it twice. It leaves out those
// that have no minion for it. With pin, each leg is pinned.
func (s *Service) route(ctx context.Context, v Viewer, r Request, links []*link, pin bool) ([]*leg, error) {
	if len(links) == 1 {
		only := &leg{link: links[0], viewer: v.On(links[0].name), request: r}
		if !pin {
			return []*leg{only}, nil
		}
		return []*leg{only}, s.pin(ctx, only, func(string) bool { return true })
	}
	legs, err := s.split(ctx, v, r, links, pin)
	if err == nil && len(legs) == 0 { // a key may have been accepted within the last moment
		for _, l := range links {
			l.keys.forget()
		}
		legs, err = s.split(ctx, v, r, links, pin)
	}
	if err == nil && len(legs) == 0 {
		return s.route(ctx, v, r, links[:1], pin)
	}
	return legs, err
}

func (s *Service) split(ctx context.Context, v Viewer, r Request, links []*link, pin bool) ([]*leg, error) {
	legs, owners := make([]*leg, len(links)), map[string]*leg{}
	candidates := make([][]string, len(links))
	for i, l := range links {
		legs[i] = &leg{link: l, viewer: v.On(l.name), request: r}
		var err error
		if candidates[i], err = legs[i].survey(ctx); err != nil {
			return nil, err
		}
		for _, id := range candidates[i] {
			if other := owners[id]; other == nil || s.fitness(legs[i], id) > s.fitness(other, id) {
				owners[id] = legs[i]
			}
		}
	}
	if err := checkSyndics(ctx, legs); err != nil {
		return nil, err
	}
	for _, id := range r.Target.List {
		if owners[id] == nil {
			owners[id] = strangersLeg(ctx, legs, id)
		}
	}
	var needed []*leg
	for i, l := range legs {
		owns := func(id string) bool { return owners[id] == l }
		l.expected = slices.DeleteFunc(l.expected, func(id string) bool { return !owns(id) })
		if pin || r.Target.List != nil || slices.ContainsFunc(candidates[i], func(id string) bool { return !owns(id) }) {
			if err := s.pin(ctx, l, owns); err != nil {
				return nil, err
			}
		}
		if len(l.minions) > 0 || !l.pinned && (len(candidates[i]) > 0 || l.hasUnlisted()) {
			needed = append(needed, l)
		}
	}
	return needed, nil
}

// hasUnlisted reports a master that may have minions beyond the keys that we know of.
func (l *link) hasUnlisted() bool { return l.Config().OrderMasters || !l.Config().Known() }

// survey lists the accepted minions that the target might cover, going by their ids alone, since
// cached grains can be stale. It also fills expected.
func (l *leg) survey(ctx context.Context) (candidates []string, err error) {
	r := l.request
	matcher, err := target.Compile(r.Target.String(), r.TargetType, l.Config().Nodegroups)
	if err != nil && l.Config().Known() {
		return nil, invalid("/target", fmt.Sprintf("Bad target on the master %s: %v.", l.name, err))
	} else if err != nil {
		return nil, nil
	}
	keys, err := l.keys.get(ctx, l.Master)
	for _, id := range keys.Accepted {
		match := matcher.Match(id, func() (value.Map, bool) { return nil, false })
		if match != target.No {
			candidates = append(candidates, id)
		}
		if match == target.Yes {
			l.expected = append(l.expected, id)
		}
	}
	return candidates, err
}

// fitness ranks the masters of a minion that has several. A master of syndics comes before
// others, because to leave a minion out there takes a list, which would lack those beneath.
func (s *Service) fitness(l *leg, minion string) (rank int) {
	health := l.Health()
	for _, good := range []bool{
		l.Config().OrderMasters && l.request.Target.List == nil && health.MasterAnswers,
		checkRight(l.viewer, l.request, []string{minion}) == nil,
		health.BusHeard && health.MasterAnswers,
		s.Sighting(minion).Master == l.name,
	} {
		if rank *= 2; good {
			rank++
		}
	}
	return rank
}

// checkSyndics refuses masters that may have the same syndic, whose minions would get the job twice.
func checkSyndics(ctx context.Context, legs []*leg) error {
	first := map[string]*leg{}
	for _, l := range legs {
		if !l.Config().OrderMasters {
			continue
		}
		keys, _ := l.keys.get(ctx, l.Master) // the survey has just had them
		for _, id := range keys.Accepted {
			if other := first[id]; other != nil {
				return invalid("/masters", fmt.Sprintf("The masters %s and %s both have syndics and share keys, so a minion could run the job twice. Name one of them.", other.name, l.name))
			}
			first[id] = l
		}
	}
	return nil
}

// strangersLeg picks the master to tell what is the matter with an id that none has accepted.
func strangersLeg(ctx context.Context, legs []*leg, id string) *leg {
	for _, suits := range []func(*leg) bool{
		func(l *leg) bool { keys, _ := l.keys.get(ctx, l.Master); return keys.State(id) != "" },
		(*leg).hasUnlisted,
		func(l *leg) bool { return l.Health().MasterAnswers },
	} {
		if i := slices.IndexFunc(legs, suits); i >= 0 {
			return legs[i]
		}
	}
	return legs[0]
}

// pin turns a leg's target into those of the ids that it means now which the leg owns. A list
// keeps any that have no key. A minion that the master's caches cannot place is left out.
func (s *Service) pin(ctx context.Context, l *leg, owns func(string) bool) (err error) {
	r := l.request
	ids := r.Target.List
	if ids == nil {
		if !l.Config().Known() {
			return fmt.Errorf("%w: the master %s has never been heard", salt.ErrUnreachable, l.name)
		}
		if ids, err = s.Match(ctx, l.name, r.Target.Expression, r.TargetType); err != nil {
			return err
		}
	}
	l.pinned, l.minions = true, slices.DeleteFunc(slices.Sorted(slices.Values(ids)), func(id string) bool { return !owns(id) })
	l.request = r.onMinions(l.minions)
	return nil
}

// nameable cuts expected down to what the viewer could have run the job on, as the master has not checked that.
func (l *leg) nameable() []string {
	return slices.DeleteFunc(slices.Clone(l.expected), func(id string) bool { return checkRight(l.viewer, l.request, []string{id}) != nil })
}

// anyEnabled applies netapi_enable_clients, and fails only if it keeps the request from every master.
func anyEnabled(links []*link, r Request) error {
	var faults []error
	for _, l := range links {
		err := l.checkEnabled(r)
		if err == nil {
			return nil
		}
		faults = append(faults, err)
	}
	return errors.Join(faults[:1]...)
}
