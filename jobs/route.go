package jobs

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"saltgate/internal/base/value"
	"saltgate/internal/salt"
	"saltgate/internal/salt/target"
)

// leg is the part of a request that goes to one master.
type leg struct {
	*link
	viewer  Viewer
	request Request
	// pinned means that it goes to exactly minions, whatever the target comes to mean.
	pinned  bool
	minions []string
	listed  salt.Keys // the master's keys, as the survey found them
	// expected are those of its minions that can be named without the master.
	expected []string
	call     prepared
	// fault, if set, keeps it from being sent.
	fault error
}

// route splits a request among masters, so that no minion gets it twice. It leaves out those
// that have no minion for it. With pin, each leg is pinned.
func (s *Service) route(ctx context.Context, v Viewer, r Request, links []*link, pin bool) ([]*leg, error) {
	if len(links) == 1 {
		only := &leg{link: links[0], viewer: v.On(links[0].name), request: r}
		if !pin {
			return []*leg{only}, nil
		}
		if err := only.away(); err != nil && r.Target.List == nil { // or it would seem to have no such minions
			return nil, err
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
		up := max(slices.IndexFunc(links, func(l *link) bool { return l.away() == nil }), 0) // to say that none matches
		return s.route(ctx, v, r, links[up:up+1], pin)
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
	if err := checkSyndics(legs); err != nil {
		return nil, err
	}
	for _, id := range r.Target.List {
		if owners[id] == nil {
			owners[id] = strangersLeg(legs, id)
		}
	}
	var needed []*leg
	for i, l := range legs {
		owns := func(id string) bool { return owners[id] == l }
		l.expected = slices.DeleteFunc(l.expected, func(id string) bool { return !owns(id) })
		own := slices.DeleteFunc(slices.Clone(candidates[i]), func(id string) bool { return !owns(id) })
		switch {
		case r.Target.List == nil && l.away() != nil && (len(own) > len(l.expected) || l.hasUnlisted(l.listed)):
			// Nobody can say which of its minions are meant, and a list would silently lack them.
			if l.fault = l.away(); pin {
				return nil, fmt.Errorf("%w; only it can tell which of its minions the target means, so name the other masters or list the minions", l.fault)
			}
		case pin || r.Target.List != nil || len(own) < len(candidates[i]):
			if err := s.pin(ctx, l, owns); err != nil {
				return nil, err
			}
			l.expected = l.minions
		}
		if len(l.minions) > 0 || !l.pinned && (len(own) > 0 || l.hasUnlisted(l.listed)) {
			needed = append(needed, l)
		}
	}
	return needed, nil
}

// hasUnlisted reports a master that may have minions beyond the keys that we know of. One
// that was lost before this gateway asked for its keys seems to have none.
func (l *link) hasUnlisted(known salt.Keys) bool {
	return l.Config().OrderMasters || !l.Config().Known() || len(known.Accepted) == 0 && l.away() != nil
}

// survey lists the accepted minions that the target might cover, going by their ids alone, since
// cached grains can be stale. It also fills listed and expected.
func (l *leg) survey(ctx context.Context) (candidates []string, err error) {
	r := l.request
	matcher, err := target.Compile(r.Target.String(), r.TargetType, l.Config().Nodegroups)
	if err != nil && l.Config().Known() {
		return nil, invalid("/target", fmt.Sprintf("Bad target on the master %s: %v.", l.name, err))
	} else if err != nil {
		return nil, nil
	}
	l.listed, err = l.keys.get(ctx, l.Master)
	for _, id := range l.listed.Accepted {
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
		health.BusConnected && health.MasterAnswers,
		s.Sighting(minion).Master == l.name,
	} {
		if rank *= 2; good {
			rank++
		}
	}
	return rank
}

// checkSyndics refuses masters that may have the same syndic, whose minions would get the job twice.
func checkSyndics(legs []*leg) error {
	first := map[string]*leg{}
	for _, l := range legs {
		if !l.Config().OrderMasters {
			continue
		}
		for _, id := range l.listed.Accepted {
			if other := first[id]; other != nil {
				return invalid("/masters", fmt.Sprintf("The masters %s and %s both have syndics and share keys, so a minion could run the job twice. Name one of them.", other.name, l.name))
			}
			first[id] = l
		}
	}
	return nil
}

// strangersLeg picks the master to tell what is the matter with an id that none has accepted.
func strangersLeg(legs []*leg, id string) *leg {
	for _, suits := range []func(*leg) bool{
		func(l *leg) bool { return l.listed.State(id) != "" },
		func(l *leg) bool { return l.hasUnlisted(l.listed) },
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
		if r.Verbatim != nil && cmp.Or(r.Verbatim.Options.Str("delimiter"), ":") != ":" {
			return invalid("/target", `Saltgate must resolve this target itself, and knows only the delimiter ":". Send a list of minions.`)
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
