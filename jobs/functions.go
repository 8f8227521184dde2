package jobs

import (
	"context"
	"slices"
	"strings"

	"saltgate/internal/value"
)

// Functions lists the functions of a client that the viewer may run. Minions can differ;
// the list is that of one that answered lately.
func (s *Service) Functions(ctx context.Context, v Viewer, client string) ([]string, error) {
	if err := s.CheckClient(client); err != nil {
		return nil, err
	}
	var names []string
	if client == ClientLocal {
		listed, err := s.describeAny(ctx, "sys.list_functions")
		if names = value.MapOf("names", listed).Strings("names"); err != nil {
			return nil, err
		}
	} else {
		docs, err := s.masterDocs(ctx, s.links[0], client)
		if err != nil {
			return nil, err
		}
		for _, e := range docs {
			names = append(names, e.Key)
		}
	}
	names = slices.DeleteFunc(append([]string{}, names...), func(name string) bool { return !s.mayUse(v, client, name) })
	slices.Sort(names)
	return names, nil
}

// FunctionDoc returns Salt's documentation of a function. It fails with [ErrNoFunction]
// if there is none such that the viewer may run.
func (s *Service) FunctionDoc(ctx context.Context, v Viewer, client, name string) (string, error) {
	err := s.CheckClient(client)
	var docs value.Map
	switch {
	case err != nil, !functionName.MatchString(name), !s.mayUse(v, client, name):
	case client == ClientLocal:
		var described any
		described, err = s.describeAny(ctx, "sys.doc", name)
		docs, _ = described.(value.Map)
	default:
		docs, err = s.masterDocs(ctx, s.links[0], client)
	}
	if err == nil && !docs.Has(name) {
		err = ErrNoFunction
	}
	return strings.Trim(docs.Str(name), "\n"), err
}

func (s *Service) mayUse(v Viewer, client, function string) bool {
	return slices.ContainsFunc(s.links, func(l *link) bool {
		there := v.On(l.name)
		return client == ClientLocal && there.MayRunSomewhere(function) || client != ClientLocal && there.MayCall(client, function, nil, nil)
	})
}

// describeAny asks the minions of the first master that is up and has some.
func (s *Service) describeAny(ctx context.Context, function string, args ...any) (any, error) {
	for _, l := range s.links[:len(s.links)-1] {
		if keys, _ := l.keys.get(ctx, l.Master); len(keys.Accepted) > 0 && l.Health().MasterAnswers {
			return s.describe(ctx, l, keys.Accepted, function, args...)
		}
	}
	last := s.links[len(s.links)-1]
	keys, err := last.keys.get(ctx, last.Master)
	if err != nil {
		return nil, err
	}
	return s.describe(ctx, last, keys.Accepted, function, args...)
}

func (s *Service) masterDocs(ctx context.Context, l *link, client string) (value.Map, error) {
	described, err := s.described.get(ctx, client+" "+l.name, "", func(ctx context.Context) (any, error) { return l.Lookup(ctx, "doc."+client, nil) })
	docs, _ := described.(value.Map)
	return docs, err
}
