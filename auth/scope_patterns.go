package auth

import (
	"regexp"
	"strings"
)

// The functions below say why a pattern of a scope would match nothing, or return "". A key
// with such a pattern would be refused only when its script first runs.

var (
	globSet      = regexp.MustCompile(`\[!?\]?[^\]]*\]`)
	functionGlob = regexp.MustCompile(`^[\pL\pN_*?-]+(\.[\pL\pN_*?-]+)*$`)
)

// withoutSets replaces each set such as [a,b], in which any character may stand.
func withoutSets(pattern string) string { return globSet.ReplaceAllString(pattern, "?") }

func faultOfFunction(pattern string) string {
	name := withoutSets(pattern)
	if !isLocal(name) {
		_, name, _ = strings.Cut(name, ".")
	}
	switch {
	case strings.ContainsAny(name, ", "):
		return "Give each function as an item of its own, with no comma or space."
	case !functionGlob.MatchString(name) || !strings.ContainsAny(name, ".*?"):
		return "Write a glob such as test.ping, state.* or runner.jobs.*, and no regular expression."
	}
	return ""
}

func faultOfTarget(expression string) string {
	for word := range strings.FieldsSeq(expression) {
		if !strings.Contains(word, "@") && strings.Contains(withoutSets(word), ",") {
			return "Give each target as an item of its own, or write a list as L@web1,web2."
		}
	}
	return ""
}

func faultOfTag(pattern string) string {
	if strings.Contains(withoutSets(pattern), ",") || pattern != strings.TrimSpace(pattern) {
		return "Give each tag as an item of its own, with no space around it. Write a comma within a tag as [,]."
	}
	return ""
}
