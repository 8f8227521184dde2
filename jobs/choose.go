package jobs

import (
	"fmt"
	"slices"
	"strings"

	"saltgate/internal/base/suggest"
	"saltgate/internal/rules/rights"
)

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

// named returns the masters of these names, in the order of the config.
func (s *Service) named(masters []string) ([]*link, error) {
	for i, name := range masters {
		if name == "" || s.linkNamed(name) == nil {
			return nil, invalid(fmt.Sprintf("/masters/%d", i), s.noSuchMaster(name))
		}
	}
	return slices.DeleteFunc(slices.Clone(s.links), func(l *link) bool { return !slices.Contains(masters, l.name) }), nil
}

func (s *Service) choose(v Viewer, r Request) ([]*link, error) {
	switch named, err := s.named(r.Masters); {
	case err != nil:
		return nil, err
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

// anyEnabled applies netapi_enable_clients, and fails only if it keeps the request from every master.
func anyEnabled(links []*link, r Request) error {
	if slices.ContainsFunc(links, func(l *link) bool { return l.checkEnabled(r) == nil }) {
		return nil
	}
	return links[0].checkEnabled(r)
}
