package access

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"saltgate/internal/base/glob"
	"saltgate/jobs"
)

// Policy says which jobs need a second person's approval. docs/rollouts.md describes it.
type Policy struct {
	Expires time.Duration `wire:"Expires"`
	// Exempt are globs of indirect functions, and of tags, that the operator vouches for.
	Exempt []string `wire:"Exempt"`
	Rules  []Rule   `wire:"Rules"`
	// Others, which may be nil, gives the policies of a cluster's other gateways. A job must satisfy them too.
	Others func() []Policy
}

// Rule covers the jobs that meet all of its conditions.
type Rule struct {
	Clients    []string `wire:"Clients"`
	Functions  []string `wire:"Functions"`
	Tags       []string `wire:"Tags"`
	MinMinions int      `wire:"MinMinions"`
	// Approvers are "eauth:name" or "group%". Empty means whoever may run the job.
	Approvers []string `wire:"Approvers"`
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
func (rule Rule) coversCall(r jobs.Request) bool {
	if r.Several() {
		return slices.ContainsFunc(r.Calls(), rule.coversCall)
	}
	if r.Client == jobs.ClientEvent || len(rule.Tags) > 0 {
		return r.Client == jobs.ClientEvent && glob.MatchAny(rule.Tags, r.Function)
	}
	if len(rule.Clients) > 0 && !slices.Contains(rule.Clients, r.Client) {
		return false
	}
	return len(rule.Functions) == 0 ||
		glob.MatchAny(rule.Functions, jobs.Qualified(r.Client, r.Function)) ||
		len(rule.Clients) > 0 && glob.MatchAny(rule.Functions, r.Function)
}

func (p Policy) withOthers() []Policy {
	if p.Others == nil {
		return []Policy{p}
	}
	return append([]Policy{p}, p.Others()...)
}

func (p Policy) anyRule(matches func(Rule) bool) bool {
	return slices.ContainsFunc(p.withOthers(), func(policy Policy) bool { return slices.ContainsFunc(policy.Rules, matches) })
}

// HasRules reports whether any job can need approval.
func (p Policy) HasRules() bool { return p.anyRule(func(Rule) bool { return true }) }

// CountsMinions reports whether the number of the request's minions can matter.
func (p Policy) CountsMinions(r jobs.Request) bool {
	return p.anyRule(func(rule Rule) bool { return rule.MinMinions > 0 && rule.coversCall(r) })
}

// couldEvade reports whether the request can do by other means what the rule covers.
func (p Policy) couldEvade(rule Rule, r jobs.Request) bool {
	name := jobs.Qualified(r.Client, r.Function)
	switch {
	case r.Several():
		return slices.ContainsFunc(r.Calls(), func(call jobs.Request) bool { return p.couldEvade(rule, call) })
	case r.Client == jobs.ClientEvent: // a reactor can run anything
		return len(rule.Tags) == 0 && !glob.MatchAny(p.Exempt, r.Function)
	case glob.MatchAny(p.Exempt, name):
		return false
	case r.Client == jobs.ClientRunner:
		return !glob.MatchAny(harmlessRunners, name)
	}
	return glob.MatchAny(indirectFunctions, name)
}

// ApprovalFor returns the approval that a request for so many minions needs, or nil.
func (p Policy) ApprovalFor(r jobs.Request, minions int) (needed *jobs.Approval) {
	for i, policy := range p.withOthers() {
		approval := policy.ownApprovalFor(r, minions)
		switch {
		case approval == nil:
		case needed == nil:
			needed = approval
			if i > 0 {
				needed.Reason += " The rule is not yet on all gateways."
			}
		default:
			for _, approvers := range approval.Approvers {
				needed.Approvers = addApprovers(needed.Approvers, approvers)
			}
			if approval.ExpiresAt.Before(needed.ExpiresAt) {
				needed.ExpiresAt = approval.ExpiresAt
			}
		}
	}
	return needed
}

func addApprovers(lists [][]string, approvers []string) [][]string {
	if slices.ContainsFunc(lists, func(known []string) bool { return slices.Equal(known, approvers) }) {
		return lists
	}
	return append(lists, append([]string{}, approvers...))
}

func (p Policy) ownApprovalFor(r jobs.Request, minions int) *jobs.Approval {
	var direct, indirect string // the first reason of each kind
	var approvers [][]string
	for i, rule := range p.Rules {
		switch {
		case rule.coversCall(r) && minions >= rule.MinMinions:
			direct = cmp.Or(direct, rule.reason(i+1, r.Function))
		case p.couldEvade(rule, r):
			indirect = cmp.Or(indirect, fmt.Sprintf("%s can start other work, which approval rule %d may cover.", r.Function, i+1))
		default:
			continue
		}
		approvers = addApprovers(approvers, rule.Approvers)
	}
	if approvers == nil {
		return nil
	}
	return &jobs.Approval{
		Status: jobs.ApprovalPending, Reason: cmp.Or(direct, indirect), Approvers: approvers,
		ExpiresAt: *jobs.Stamp(time.Now().Add(p.Expires)),
	}
}

func (rule Rule) reason(number int, function string) string {
	if rule.MinMinions > 0 {
		return fmt.Sprintf("Approval rule %d covers %s on %d minions or more.", number, function, rule.MinMinions)
	}
	return fmt.Sprintf("Approval rule %d covers %s.", number, function)
}
