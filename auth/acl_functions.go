package auth

import (
	"slices"
	"strings"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/redact"
	"saltgate/internal/salt/target/python"
)

// functionCall is what a rule is asked about.
type functionCall struct {
	function     string
	args         []any
	kwargs       value.Map
	anyArguments bool // ask whether some arguments would be allowed
}

// newFunctionCall takes keyword arguments off the end of args, as the master does.
func newFunctionCall(function string, args []any, kwargs value.Map) functionCall {
	if last := len(args) - 1; last >= 0 && len(kwargs) == 0 {
		if keywords, ok := args[last].(value.Map); ok && keywords.Has("__kwarg__") {
			args, kwargs = args[:last], keywords
		}
	}
	return functionCall{function: function, args: args, kwargs: kwargs}
}

// functionRules is Salt's __fun_check. A pattern is a regular expression for the start of the
// name, not a glob: "test.*" also allows testinfra.file, and "*" allows nothing.
type functionRules []functionRule

type functionRule struct {
	name *python.Regexp
	constraint
}

// constraint is one alternative of Salt's __args_check. The zero value allows any arguments,
// and a nil pattern any value that is present.
type constraint struct {
	args   []*python.Regexp
	kwargs map[string]*python.Regexp
}

func compileFunctions(allowed any) (rules functionRules) {
	for _, entry := range asList(allowed) {
		pattern, alternatives := entry, []any{value.Map{}}
		if constrained, ok := entry.(value.Map); ok && len(constrained) == 1 {
			pattern, alternatives = constrained[0].Key, asList(constrained[0].Value)
		}
		name, ok := compilePattern(pattern)
		if !ok || name == nil {
			continue
		}
		for _, alternative := range alternatives {
			if c, ok := compileConstraint(alternative); ok {
				rules = append(rules, functionRule{name, c})
			}
		}
	}
	return rules
}

func compileConstraint(alternative any) (constraint, bool) {
	fields, valid := alternative.(value.Map)
	args, isList := fields.Get("args").([]any)
	kwargs, isMap := fields.Get("kwargs").(value.Map)
	valid = valid && isList == fields.Has("args") && isMap == fields.Has("kwargs")

	c := constraint{kwargs: map[string]*python.Regexp{}}
	for _, arg := range args {
		pattern, ok := compilePattern(arg)
		c.args, valid = append(c.args, pattern), valid && ok
	}
	for _, kwarg := range kwargs {
		pattern, ok := compilePattern(kwarg.Value)
		c.kwargs[kwarg.Key], valid = pattern, valid && ok
	}
	return c, valid
}

// compilePattern refuses what is not text, such as YAML's true: to Salt it matches nothing.
func compilePattern(pattern any) (*python.Regexp, bool) {
	text, isText := pattern.(string)
	if !isText {
		return nil, pattern == nil
	}
	compiled, err := python.Compile(text)
	return compiled, err == nil
}

func (rules functionRules) allow(name string, c functionCall) bool {
	for _, rule := range rules {
		if matches(rule.name, name) && (c.anyArguments || rule.metBy(c)) {
			return true
		}
	}
	return false
}

func (rules functionRules) allowAll() bool {
	return slices.ContainsFunc(rules, func(rule functionRule) bool { return rule.name.MatchesAll() && rule.metBy(functionCall{}) })
}

func (c constraint) metBy(given functionCall) bool {
	if len(given.args) < len(c.args) {
		return false
	}
	for i, pattern := range c.args {
		if !fits(pattern, given.args[i]) {
			return false
		}
	}
	for key, pattern := range c.kwargs {
		if argument, present := given.kwargs.Lookup(key); !present || !fits(pattern, argument) {
			return false
		}
	}
	return true
}

// fits cannot know what a masked argument was, so that fits only a pattern that takes anything.
func fits(pattern *python.Regexp, argument any) bool {
	if pattern == nil || pattern.MatchesAll() {
		return true
	}
	text := python.Str(argument)
	return !strings.Contains(text, redact.Mask) && matches(pattern, text)
}

func matches(pattern *python.Regexp, text string) bool {
	matched, err := pattern.Match(text)
	return matched && err == nil
}
