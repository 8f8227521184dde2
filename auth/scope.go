package auth

import (
	"fmt"
	"slices"
	"strings"

	"saltgate/internal/base/glob"
	"saltgate/internal/base/validation"
	"saltgate/internal/base/value"
	"saltgate/internal/salt/target"
)

const (
	maxPatterns    = 100
	longestPattern = 1000
)

// Scope narrows an API key to part of its owner's rights. A key's hash covers this JSON, so the
// tags and the order of the fields must not change, and a new field must be left out when it is empty.
type Scope struct {
	// Functions are globs. A runner or wheel function needs one that starts with its client, as
	// it could reach past Targets. With none, a key may run any function on its Targets.
	Functions []string `json:"functions,omitempty"`
	// Targets are compound targets, of which a minion must match one. None means any minion.
	Targets []string `json:"targets,omitempty"`
	// Tags are globs of the events that the key may read and fire.
	Tags []string `json:"tags,omitempty"`
}

// check refuses an empty list, which a script makes by mistake and which would not narrow.
func (s *Scope) check(nodegroups value.Map) error {
	if s.Functions == nil && s.Targets == nil && s.Tags == nil {
		return validation.NewError("/scope", "scope needs functions, targets or tags. Leave it out for a key with all of your rights.")
	}
	for _, list := range []struct {
		name     string
		patterns []string
		faultOf  func(pattern string) string
	}{{"functions", s.Functions, faultOfFunction}, {"targets", s.Targets, faultOfTarget}, {"tags", s.Tags, faultOfTag}} {
		unfit := func(pattern string) bool { return pattern == "" || len(pattern) > longestPattern }
		if list.patterns != nil && len(list.patterns) == 0 || len(list.patterns) > maxPatterns || slices.ContainsFunc(list.patterns, unfit) {
			detail := fmt.Sprintf("%s takes 1 to %d patterns of 1 to %d bytes.", list.name, maxPatterns, longestPattern)
			return validation.NewError("/scope/"+list.name, detail)
		}
		for i, pattern := range list.patterns {
			if fault := list.faultOf(pattern); fault != "" {
				return validation.NewError(fmt.Sprintf("/scope/%s/%d", list.name, i), fmt.Sprintf("%.80q would match nothing. %s", pattern, fault))
			}
		}
	}
	for i, expression := range s.Targets {
		if _, err := target.Compile(expression, "compound", nodegroups); err != nil {
			return validation.NewError(fmt.Sprintf("/scope/targets/%d", i), fmt.Sprintf("Bad target: %v.", err))
		}
	}
	return nil
}

// compileTargets leaves out what no longer compiles, such as a nodegroup that is gone.
func (s *Scope) compileTargets(nodegroups value.Map) (matchers []*target.Matcher) {
	if s == nil {
		return nil
	}
	for _, expression := range s.Targets {
		if matcher, err := target.Compile(expression, "compound", nodegroups); err == nil {
			matchers = append(matchers, matcher)
		}
	}
	return matchers
}

// The methods below allow everything on a nil Scope.

func (s *Scope) allowsLocal(function string) bool {
	if s == nil {
		return true
	}
	if len(s.Functions) == 0 {
		return len(s.Targets) > 0
	}
	return !slices.ContainsFunc(strings.Split(function, ","), func(part string) bool {
		return !slices.ContainsFunc(s.Functions, func(pattern string) bool {
			return isLocal(pattern) && glob.Match(pattern, strings.TrimSpace(part))
		})
	})
}

func isLocal(pattern string) bool {
	return !strings.HasPrefix(pattern, "runner.") && !strings.HasPrefix(pattern, "wheel.")
}

func (s *Scope) allowsCall(client, function string) bool {
	return s == nil || slices.ContainsFunc(s.Functions, func(pattern string) bool {
		rest, ok := strings.CutPrefix(pattern, client+".")
		return ok && glob.Match(rest, function)
	})
}

func (s *Scope) allowsTag(tag string) bool {
	return s == nil || slices.ContainsFunc(s.Tags, func(pattern string) bool { return glob.Match(pattern, tag) })
}

func (s *Scope) hasTargets() bool { return s != nil && len(s.Targets) > 0 }

// concernsMinions is false for a key that only fires events or calls runners.
func (s *Scope) concernsMinions() bool {
	return s == nil || len(s.Targets) > 0 || slices.ContainsFunc(s.Functions, isLocal) || s.allowsCall("wheel", "key.list_all")
}
