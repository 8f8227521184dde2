package jobs

import (
	"fmt"
	"slices"
	"time"
)

// Policy says which jobs need a second person's approval. docs/rollouts.md describes it.
type Policy struct {
	Expires time.Duration
	// Exempt are globs of indirect functions, and of tags, that the operator vouches for.
	Exempt []string
	Rules  []Rule
}

// Rule covers the jobs that meet all of its conditions.
type Rule struct {
	Clients, Functions, Tags []string
	MinMinions               int
	// Approvers are "eauth:name" or "group%". Empty means whoever may run the job.
	Approvers []string
}

var (
	// indirectFunctions can run another function, reach other minions, fire an event, or
	// change what a later job does. So can every runner but harmlessRunners.
	indirectFunctions = []string{
		"state.single", "state.low", "state.high", "state.template", "state.template_str", "state.pkg", "state.run_request",
		"state.orch*", "module.*", "sudo.*", "publish.*", "event.*", "schedule.*", "beacons.*", "mine.send",
		"saltutil.runner", "saltutil.wheel", "saltutil.cmd*", "saltutil.mmodule", "saltcheck.*", "test.try", "test.assertion",
		"slsutil.renderer", "slsutil.deserialize", "jinja.*", "cp.get_template", "file.apply_template_on_contents", "file.get_managed",
		"wheel.config.apply", "wheel.config.update_config", "wheel.file_roots.write", "wheel.pillar_roots.write",
	}
	harmlessRunners = []string{
		"runner.jobs.*", "runner.doc.*", "runner.test.*", "runner.config.get", "runner.cache.grains", "runner.cache.mine",
		"runner.manage.status", "runner.manage.up", "runner.manage.present", "runner.manage.not_present", "runner.manage.versions",
		"runner.fileserver.*_list", "runner.fileserver.envs", "runner.pillar.show_top",
	}
)

// coversCall leaves out the number of minions.
func (rule Rule) coversCall(r Request) bool {
	if r.several() {
		return slices.ContainsFunc(r.calls(), rule.coversCall)
	}
	if r.Client == ClientEvent || len(rule.Tags) > 0 {
		return r.Client == ClientEvent && matchesAny(rule.Tags, r.Function)
	}
	named := matchesAny(rule.Functions, qualified(r.Client, r.Function)) || len(rule.Clients) > 0 && matchesAny(rule.Functions, r.Function)
	return (len(rule.Clients) == 0 || slices.Contains(rule.Clients, r.Client)) && (len(rule.Functions) == 0 || named)
}

// counts reports whether the number of the request's minions can matter.
func (p Policy) counts(r Request) bool {
	return slices.ContainsFunc(p.Rules, func(rule Rule) bool { return rule.MinMinions > 0 && rule.coversCall(r) })
}

// couldEvade reports whether the request can do by other means what the rule covers.
func (p Policy) couldEvade(rule Rule, r Request) bool {
	name := qualified(r.Client, r.Function)
	switch {
	case r.several():
		return slices.ContainsFunc(r.calls(), func(call Request) bool { return p.couldEvade(rule, call) })
	case r.Client == ClientEvent: // a reactor can run anything
		return len(rule.Tags) == 0 && !matchesAny(p.Exempt, r.Function)
	case matchesAny(p.Exempt, name):
		return false
	case r.Client == ClientRunner:
		return !matchesAny(harmlessRunners, name)
	}
	return matchesAny(indirectFunctions, name)
}

// demand returns the approval that a request needs, or nil.
func (p Policy) demand(r Request, minions int) *Approval {
	a := &Approval{Status: ApprovalPending, ExpiresAt: *moment(time.Now().Add(p.Expires)), Approvers: [][]string{}}
	direct := false
	for i, rule := range p.Rules {
		switch {
		case rule.coversCall(r) && minions >= rule.MinMinions:
			if !direct {
				direct, a.Reason = true, fmt.Sprintf("Approval rule %d covers %s.", i+1, r.Function)
				if rule.MinMinions > 0 {
					a.Reason = fmt.Sprintf("Approval rule %d covers %s on %d minions or more.", i+1, r.Function, rule.MinMinions)
				}
			}
		case !p.couldEvade(rule, r):
			continue
		case a.Reason == "":
			a.Reason = fmt.Sprintf("%s can start other work, which approval rule %d may cover.", r.Function, i+1)
		}
		if !slices.ContainsFunc(a.Approvers, func(known []string) bool { return slices.Equal(known, rule.Approvers) }) {
			a.Approvers = append(a.Approvers, append([]string{}, rule.Approvers...))
		}
	}
	if a.Reason == "" {
		return nil
	}
	return a
}
