package jobs

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/rights"
)

// stragglerWait is how long the other masters get once one has answered. What they say later is kept for the next caller.
const stragglerWait = 5 * time.Second

// FunctionList is what masters have said of their functions.
type FunctionList struct {
	Page[string]
	// Masters are those of a cluster that the list speaks for.
	Masters []string `json:"masters,omitempty"`
}

// Functions lists the functions of a client that the viewer may run through any of the masters,
// which by default are all. Minions can differ; a master's list is that of one that answered lately.
// It fails only if no master answers.
func (s *Service) Functions(ctx context.Context, v Viewer, client string, masters ...string) (FunctionList, error) {
	list := FunctionList{Page: Page[string]{Items: []string{}}}
	links, err := s.describers(v, client, masters)
	if err != nil {
		return list, err
	}
	err = askEach(ctx, links, func(ctx context.Context, l *link) ([]string, error) { return s.functionsOn(ctx, l, client) },
		func(l *link, names []string) (enough bool) {
			there := v.On(l.name)
			list.Items = append(list.Items, slices.DeleteFunc(names, func(name string) bool { return !mayUse(there, client, name) })...)
			if l.name != "" {
				list.Masters = append(list.Masters, l.name)
			}
			return false
		})
	slices.Sort(list.Items)
	slices.Sort(list.Masters)
	list.Items = slices.Compact(list.Items)
	return list, err
}

// FunctionDoc returns Salt's documentation of a function, from the first of the masters to have it.
// It fails with [ErrNoFunction] if there is none such that the viewer may run.
func (s *Service) FunctionDoc(ctx context.Context, v Viewer, client, name string, masters ...string) (string, error) {
	links, err := s.describers(v, client, masters)
	if err != nil {
		return "", err
	}
	links = slices.DeleteFunc(links, func(l *link) bool { return !functionName.MatchString(name) || !mayUse(v.On(l.name), client, name) })
	var found value.Map
	err = askEach(ctx, links, func(ctx context.Context, l *link) (value.Map, error) {
		if client != ClientLocal {
			return s.masterDocs(ctx, l, client)
		}
		described, err := s.describeAny(ctx, l, "sys.doc", name)
		docs, _ := described.(value.Map)
		return docs, err
	}, func(_ *link, docs value.Map) (enough bool) {
		found = docs
		return docs.Has(name)
	})
	if err == nil && !found.Has(name) {
		err = ErrNoFunction
	}
	return strings.Trim(found.Str(name), "\n"), err
}

// describers returns those of the named masters, or of all, that could take the viewer's call.
func (s *Service) describers(v Viewer, client string, masters []string) ([]*link, error) {
	links, err := s.named(masters)
	if err != nil {
		return nil, err
	}
	if len(links) == 0 {
		links = slices.Clone(s.links)
	}
	r := Request{Client: client}
	if err := anyEnabled(links, r); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(links, func(l *link) bool {
		return v.On(l.name).Admission() != rights.Admitted || l.checkEnabled(r) != nil
	}), nil
}

// askEach asks masters at once, and gives take their answers one at a time. It fails if all of them do.
func askEach[T any](ctx context.Context, links []*link, ask func(context.Context, *link) (T, error), take func(*link, T) (enough bool)) error {
	type outcome struct {
		from  *link
		value T
		err   error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	outcomes := make(chan outcome, len(links))
	for _, l := range links {
		go func() {
			answer, err := ask(ctx, l)
			outcomes <- outcome{l, answer, err}
		}()
	}
	var failure error
	var stragglers <-chan time.Time
	for range links {
		select {
		case <-stragglers:
			return nil
		case o := <-outcomes:
			if failure = cmp.Or(failure, o.err); o.err != nil {
				continue
			}
			if take(o.from, o.value) {
				return nil
			}
			if stragglers == nil {
				stragglers = time.After(stragglerWait)
			}
		}
	}
	if stragglers != nil {
		return nil
	}
	return failure
}

func mayUse(v Viewer, client, function string) bool {
	return client == ClientLocal && v.MayRunSomewhere(function) || client != ClientLocal && v.MayCall(client, function, nil, nil)
}

func (s *Service) functionsOn(ctx context.Context, l *link, client string) (names []string, err error) {
	if client == ClientLocal {
		listed, err := s.describeAny(ctx, l, "sys.list_functions")
		return slices.Clone(value.MapOf("names", listed).Strings("names")), err
	}
	docs, err := s.masterDocs(ctx, l, client)
	for _, e := range docs {
		names = append(names, e.Key)
	}
	return names, err
}

// describeAny asks any of a master's minions.
func (s *Service) describeAny(ctx context.Context, l *link, function string, args ...any) (any, error) {
	keys, err := l.keys.get(ctx, l.Master)
	if err != nil {
		return nil, err
	}
	return s.describe(ctx, l, keys.Accepted, function, args...)
}

func (s *Service) masterDocs(ctx context.Context, l *link, client string) (value.Map, error) {
	described, err := s.described.get(ctx, client+" "+l.name, "", func(ctx context.Context) (any, error) { return l.Lookup(ctx, "doc."+client, nil) })
	docs, _ := described.(value.Map)
	return docs, err
}
