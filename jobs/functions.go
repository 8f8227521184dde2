package jobs

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"saltgate/internal/value"
)

const (
	// describeWait is long because a minion loads every module it has to answer sys.*.
	describeWait    = 20 * time.Second
	describedFor    = 10 * time.Minute
	maxDescriptions = 512
	describersAsked = 2
)

// descriptions caches what Salt has said of its functions.
type descriptions struct {
	mu    sync.Mutex // guards the rest
	known map[string]any
	since time.Time
}

func (d *descriptions) get(key string, fetch func() (any, error)) (any, error) {
	d.mu.Lock()
	if time.Since(d.since) > describedFor || len(d.known) > maxDescriptions {
		d.known, d.since = map[string]any{}, time.Now()
	}
	known, ok := d.known[key]
	d.mu.Unlock()
	if ok {
		return known, nil
	}
	fetched, err := fetch()
	if m, isMap := fetched.(value.Map); err == nil && (!isMap || len(m) > 0) { // a missing function may be synced next
		d.mu.Lock()
		defer d.mu.Unlock()
		d.known[key] = fetched
	}
	return fetched, err
}

// describe asks some of the minions a question about functions, and returns the first answer.
func (s *Service) describe(ctx context.Context, minions []string, function string, args ...any) (any, error) {
	return s.described.get(string(value.JSON([]any{function, args})), func() (any, error) {
		// Those heard from lately are the likeliest to answer.
		minions = slices.SortedStableFunc(slices.Values(minions), func(a, b string) int { return s.Sighting(b).LastSeen.Compare(s.Sighting(a).LastSeen) })
		minions = minions[:min(len(minions), describersAsked)]
		answers := make(chan *answer, len(minions))
		s.inbox.post(func(t *tracker) {
			for _, id := range minions {
				t.prober.add(question{function: function, args: args, priority: urgent, patience: describeWait}, id, waiter{answer: func(a *answer) { answers <- a }})
			}
			t.sendProbes(time.Now())
		})
		for range minions {
			select {
			case a := <-answers:
				if a != nil && a.failure == "" {
					return a.value, nil
				}
			case <-ctx.Done():
				return nil, ctx.Err()
			case <-s.stopped:
				return nil, ErrStopped
			}
		}
		return nil, fmt.Errorf("%w %s", ErrNoAnswer, function)
	})
}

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
		docs, err := s.masterDocs(ctx, client)
		if err != nil {
			return nil, err
		}
		for _, e := range docs {
			names = append(names, e.Key)
		}
	}
	names = slices.DeleteFunc(append([]string{}, names...), func(name string) bool { return !mayUse(v, client, name) })
	slices.Sort(names)
	return names, nil
}

// FunctionDoc returns Salt's documentation of a function. It fails with [ErrNoFunction]
// if there is none such that the viewer may run.
func (s *Service) FunctionDoc(ctx context.Context, v Viewer, client, name string) (string, error) {
	err := s.CheckClient(client)
	var docs value.Map
	switch {
	case err != nil, !functionName.MatchString(name), !mayUse(v, client, name):
	case client == ClientLocal:
		var described any
		described, err = s.describeAny(ctx, "sys.doc", name)
		docs, _ = described.(value.Map)
	default:
		docs, err = s.masterDocs(ctx, client)
	}
	if err == nil && !docs.Has(name) {
		err = ErrNoFunction
	}
	return strings.Trim(docs.Str(name), "\n"), err
}

func mayUse(v Viewer, client, function string) bool {
	return client == ClientLocal && v.MayRunSomewhere(function) || client != ClientLocal && v.MayCall(client, function, nil, nil)
}

func (s *Service) describeAny(ctx context.Context, function string, args ...any) (any, error) {
	minions, err := s.keys.accepted(ctx, s.Master)
	if err != nil {
		return nil, err
	}
	return s.describe(ctx, minions, function, args...)
}

func (s *Service) masterDocs(ctx context.Context, client string) (value.Map, error) {
	described, err := s.described.get(client, func() (any, error) { return s.Master.Lookup(ctx, "doc."+client, nil) })
	docs, _ := described.(value.Map)
	return docs, err
}
