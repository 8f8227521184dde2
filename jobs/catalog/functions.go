package catalog

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"saltgate/internal/base/paging"
	"saltgate/internal/base/value"
	"saltgate/internal/rules/rights"
	"saltgate/jobs"
	"saltgate/jobs/masters"
)

// stragglerWait is how long the other masters get once one has answered. What they say later is kept for the next caller.
const stragglerWait = 5 * time.Second

// FunctionList is what masters have said of their functions.
type FunctionList struct {
	paging.Page[string]
	// Masters are those of a cluster that the list speaks for.
	Masters []string `json:"masters,omitempty"`
}

// Functions lists the functions of a client that the viewer may run through any of the named masters,
// which by default are all. Minions can differ; a master's list is that of one that answered lately.
// It fails only if no master answers.
func (c *Catalog) Functions(ctx context.Context, v jobs.Viewer, client string, names ...string) (FunctionList, error) {
	list := FunctionList{Page: paging.Empty[string]()}
	usable, err := c.usableMasters(v, client, names)
	if err != nil {
		return list, err
	}
	ask := func(ctx context.Context, master *masters.Master) ([]string, error) {
		return c.functionsOn(ctx, master, client)
	}
	err = askEach(ctx, usable, ask, func(master *masters.Master, functions []string) (enough bool) {
		there := v.On(master.Name())
		for _, function := range functions {
			if mayUse(there, client, function) {
				list.Items = append(list.Items, function)
			}
		}
		if master.Name() != "" {
			list.Masters = append(list.Masters, master.Name())
		}
		return false
	})
	slices.Sort(list.Items)
	slices.Sort(list.Masters)
	list.Items = slices.Compact(list.Items)
	return list, err
}

// FunctionDoc returns Salt's documentation of a function, from the first of the named masters to have it.
// It fails with [jobs.ErrNoFunction] if there is none such that the viewer may run.
func (c *Catalog) FunctionDoc(ctx context.Context, v jobs.Viewer, client, function string, names ...string) (string, error) {
	usable, err := c.usableMasters(v, client, names)
	if err != nil {
		return "", err
	}
	usable = usable.Filter(func(m *masters.Master) bool {
		return jobs.IsFunctionName(function) && mayUse(v.On(m.Name()), client, function)
	})
	ask := func(ctx context.Context, master *masters.Master) (value.Map, error) {
		if client != jobs.ClientLocal {
			return c.MasterDocs(ctx, master, client)
		}
		answer, err := c.askAnyMinion(ctx, master, "sys.doc", function)
		docs, _ := answer.(value.Map)
		return docs, err
	}
	var found value.Map
	err = askEach(ctx, usable, ask, func(_ *masters.Master, docs value.Map) (enough bool) {
		found = docs
		return docs.Has(function)
	})
	if err == nil && !found.Has(function) {
		err = jobs.ErrNoFunction
	}
	return strings.Trim(found.Str(function), "\n"), err
}

// usableMasters returns those of the named masters, or of all, that could take the viewer's call.
func (c *Catalog) usableMasters(v jobs.Viewer, client string, names []string) (masters.List, error) {
	list, err := c.masters.Named(names)
	if err != nil {
		return nil, err
	}
	if len(list) == 0 {
		list = c.masters
	}
	r := jobs.Request{Client: client}
	if err := list.CheckEnabled(r); err != nil {
		return nil, err
	}
	return list.Filter(func(m *masters.Master) bool {
		return v.On(m.Name()).Admission() == rights.Admitted && m.CheckEnabled(r) == nil
	}), nil
}

func (c *Catalog) functionsOn(ctx context.Context, master *masters.Master, client string) (names []string, err error) {
	if client == jobs.ClientLocal {
		listed, err := c.askAnyMinion(ctx, master, "sys.list_functions")
		return value.MapOf("names", listed).Strings("names"), err
	}
	docs, err := c.MasterDocs(ctx, master, client)
	for _, e := range docs {
		names = append(names, e.Key)
	}
	return names, err
}

func mayUse(v jobs.Viewer, client, function string) bool {
	if client == jobs.ClientLocal {
		return v.MayRunSomewhere(function)
	}
	return v.MayCall(client, function, nil, nil)
}

// askEach asks masters at once, and gives take their answers one at a time. It fails if all of them do.
func askEach[T any](
	ctx context.Context, list masters.List,
	ask func(context.Context, *masters.Master) (T, error),
	take func(*masters.Master, T) (enough bool),
) error {
	type outcome struct {
		from   *masters.Master
		answer T
		err    error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	outcomes := make(chan outcome, len(list))
	for _, master := range list {
		go func() {
			answer, err := ask(ctx, master)
			outcomes <- outcome{master, answer, err}
		}()
	}
	var failure error
	var stragglers <-chan time.Time // set by the first answer
	for range list {
		select {
		case <-stragglers:
			return nil
		case o := <-outcomes:
			if o.err != nil {
				failure = cmp.Or(failure, o.err)
				continue
			}
			if take(o.from, o.answer) {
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
