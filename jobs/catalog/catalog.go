// Package catalog knows what Salt says of its functions: their names, their documentation and their parameters.
package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"saltgate/internal/base/leader"
	"saltgate/internal/base/value"
	"saltgate/jobs"
	"saltgate/jobs/lastseen"
	"saltgate/jobs/masters"
	"saltgate/jobs/probe"
)

const (
	// answerTimeout is long because a minion loads every module it has to answer sys.*.
	answerTimeout = 20 * time.Second
	minionsAsked  = 2
)

// Catalog is safe for concurrent use.
type Catalog struct {
	masters  masters.List
	lastSeen *lastseen.Table
	probes   *probe.Set
	cache    *cache
	// leader is nil outside a cluster.
	leader    leader.Link
	askLeader leader.Work[question, []any]
}

// question is what a gateway has the leader ask some minions.
type question struct {
	Master   string   `wire:"Master"`
	Function string   `wire:"Function"`
	Minions  []string `wire:"Minions"`
	Args     []any    `wire:"Args"`
}

// New returns an empty catalog. link is nil outside a cluster.
func New(list masters.List, lastSeen *lastseen.Table, probes *probe.Set, link leader.Link) *Catalog {
	c := &Catalog{masters: list, lastSeen: lastSeen, probes: probes, cache: newCache(), leader: link}
	c.askLeader = leader.Idempotent(link, "jobs.describe", func(ctx context.Context, q question) ([]any, error) {
		master := list.Find(q.Master)
		if master == nil {
			return nil, fmt.Errorf("%w: the leader has no master %s", jobs.ErrNoAnswer, q.Master)
		}
		answer, err := c.askMinions(ctx, master, q.Minions, q.Function, q.Args...)
		return []any{answer}, err
	})
	return c
}

// ParameterNames returns the names of a function's positional parameters, or nil if none of the minions tells.
func (c *Catalog) ParameterNames(ctx context.Context, master *masters.Master, minions []string, function string) ([]string, error) {
	answer, err := c.askMinions(ctx, master, minions, "sys.argspec", function)
	if errors.Is(err, jobs.ErrNoAnswer) {
		return nil, nil
	}
	return parameterNames(answer, function), err
}

// KnownParameterNames is [Catalog.ParameterNames] from the cache alone.
func (c *Catalog) KnownParameterNames(master *masters.Master, function string) []string {
	answer, _ := c.cache.peek(questionKey(master, "sys.argspec", function))
	return parameterNames(answer, function)
}

func parameterNames(answer any, function string) []string {
	specs, _ := answer.(value.Map)
	if !specs.Has(function) {
		return nil
	}
	return append([]string{}, specs.Map(function).Strings("args")...)
}

func questionKey(master *masters.Master, function string, args ...any) string {
	return string(value.JSON([]any{master.Name(), function, args}))
}

// MasterDocs returns the documentation of a master's runners or wheel functions, by name.
func (c *Catalog) MasterDocs(ctx context.Context, master *masters.Master, client string) (value.Map, error) {
	answer, err := c.cache.get(ctx, client+" "+master.Name(), "", func(ctx context.Context) (any, error) {
		return master.Lookup(ctx, "doc."+client, nil)
	})
	docs, _ := answer.(value.Map)
	return docs, err
}

func (c *Catalog) askAnyMinion(ctx context.Context, master *masters.Master, function string, args ...any) (any, error) {
	keys, err := master.RecentKeys(ctx)
	if err != nil {
		return nil, err
	}
	return c.askMinions(ctx, master, keys.Accepted, function, args...)
}

// askMinions asks some of the minions a question about functions, and returns the first answer.
func (c *Catalog) askMinions(ctx context.Context, master *masters.Master, minions []string, function string, args ...any) (any, error) {
	key := questionKey(master, function, args...)
	if known, ok := c.cache.peek(key); ok {
		return known, nil
	}
	// Those seen lately are the likeliest to answer.
	minions = slices.SortedStableFunc(slices.Values(minions), func(a, b string) int {
		return c.lastSeen.Of(b).At.Compare(c.lastSeen.Of(a).At)
	})
	minions = minions[:min(len(minions), minionsAsked)]
	return c.cache.get(ctx, key, fmt.Sprintf("%q", minions), func(ctx context.Context) (any, error) {
		if c.leader == nil || c.leader.Here() {
			return c.probes.AskAny(master, minions, probe.Question{Function: function, Args: args, Priority: probe.Urgent, Timeout: answerTimeout})
		}
		answers, err := c.askLeader(ctx, question{Master: master.Name(), Function: function, Minions: minions, Args: args})
		if len(answers) == 0 {
			return nil, err
		}
		return answers[0], err
	})
}
