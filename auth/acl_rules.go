package auth

import (
	"slices"
	"strings"

	"saltgate/internal/base/value"
	"saltgate/internal/salt"
	"saltgate/internal/salt/target"
)

// rights is one user's ACL, compiled for one config. It is immutable. An entry that cannot
// be compiled is left out, so it grants nothing.
type rights struct {
	config *salt.Config
	list   []any // the entries as the config has them
	// refusal says why the user's Salt token must not be used. The list is then empty.
	refusal error

	login   *lastLogin        // whose groups an API key has
	targets []*target.Matcher // of an API key's scope

	local     []localRule
	master    []masterRule
	forbidden blacklist // functions that nobody may publish

	full, allJobs, allMinions bool
}

// localRule allows functions on some minions.
type localRule struct {
	minions   *target.Matcher
	functions functionRules
}

// masterRule allows runner or wheel functions.
type masterRule struct {
	scope     string // what follows the @: a client, or a module of either client
	functions functionRules
}

func compileRights(config *salt.Config, who identity) *rights {
	r := &rights{config: config}
	if config == nil {
		return r
	}
	if r.list, r.refusal = appliedList(config, who); r.refusal != nil {
		r.list = nil
	}
	for _, entry := range r.list {
		r.add(entry)
	}
	// The blacklist binds publishes only, not runners and wheel.
	r.forbidden = newBlacklist(config, "modules")
	if newBlacklist(config, "users").holds(who.name) {
		r.local = nil
	}
	r.allJobs = r.mayCall("runner", call{function: "jobs.list_job"})
	r.allMinions = r.mayCall("wheel", call{function: "key.list_all"})
	for _, rule := range r.local {
		if rule.minions.MatchesAll() {
			r.allMinions = true
			r.full = r.full || rule.functions.allowAll()
		}
	}
	return r
}

func (r *rights) add(entry any) {
	switch entry := entry.(type) {
	case string:
		if strings.HasPrefix(entry, "@") {
			r.addScoped(entry, ".*")
		} else {
			r.addScoped("*", entry)
		}
	case value.Map:
		if len(entry) == 1 { // Salt skips any other map
			r.addScoped(entry[0].Key, entry[0].Value)
		}
	}
}

func (r *rights) addScoped(scope string, allowed any) {
	functions := compileFunctions(allowed)
	if len(functions) == 0 {
		return
	}
	if name, onMaster := strings.CutPrefix(scope, "@"); onMaster {
		r.master = append(r.master, masterRule{name, functions})
	} else if minions, err := target.CompileRule(scope, r.config.Nodegroups); err == nil {
		r.local = append(r.local, localRule{minions, functions})
	}
}

// mayRun is Salt's auth_check. It asks about the minion last, as that may need its grains.
func (r *rights) mayRun(c call, covers func(*target.Matcher) bool) bool {
	// Patterns match a prefix, so "test.ping" would allow the compound command
	// "test.ping,cmd.run". Its arguments cannot be told apart here, so each part needs a
	// rule that asks nothing of them.
	if strings.Contains(c.function, ",") {
		return !slices.ContainsFunc(strings.Split(c.function, ","), func(part string) bool {
			return !r.mayRun(call{function: strings.TrimSpace(part), anyArguments: c.anyArguments}, covers)
		})
	}
	for _, rule := range r.local {
		if rule.functions.allow(c.function, c) && covers(rule.minions) {
			return !r.forbidden.holds(c.function)
		}
	}
	return false
}

// mayCall is Salt's spec_check.
func (r *rights) mayCall(client string, c call) bool {
	module, name, dotted := strings.Cut(c.function, ".")
	if client != "runner" && client != "wheel" || !dotted || strings.Contains(name, ".") {
		return false
	}
	if client == "wheel" {
		// The master looks for a wheel call's arguments one level below where they are sent
		// (3006 to 3008), so no constraint on them is ever met.
		c.args, c.kwargs = nil, nil
	}
	for _, rule := range r.master {
		if rule.scope == module && rule.functions.allow(name, c) ||
			strings.TrimSuffix(rule.scope, "s") == client && rule.functions.allow(c.function, c) {
			return true
		}
	}
	return false
}
