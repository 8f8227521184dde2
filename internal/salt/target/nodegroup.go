package target

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"saltgate/internal/base/value"
	"saltgate/internal/salt/target/python"
)

// ErrUnknownNodegroup is wrapped by an error that names the group.
var ErrUnknownNodegroup = errors.New("unknown nodegroup")

// maxWords bounds an expansion, which can grow exponentially with the nesting of groups.
const maxWords = 200_000

// ExpandNodegroups turns a nodegroup target, or a compound one that holds N@, into a compound
// target without groups: only the master knows them, so no minion would run the job. Each
// group stays one operand. Any other target is returned as it came.
func ExpandNodegroups(groups value.Map, expr, targetType string) (expanded, expandedType string, err error) {
	var words []string
	switch targetType {
	case "nodegroup":
		if strings.TrimSpace(expr) == "" {
			return "", "", errEmpty
		}
		words = []string{"N@" + expr}
	case "compound":
		words = strings.Fields(expr)
	}
	if !slices.ContainsFunc(words, isGroupWord) {
		return expr, targetType, nil
	}
	words, err = (&expander{groups: groups, pasteFlat: len(words) == 1}).expand(words)
	if err != nil {
		return "", "", err
	}
	for i, word := range words {
		words[i] = withoutSpaces(word)
	}
	return strings.Join(words, " "), "compound", nil
}

func isGroupWord(word string) bool { return len(word) > 2 && strings.HasPrefix(word, "N@") }

// expander follows salt.utils.minions.nodegroup_comp.
type expander struct {
	groups    value.Map
	pasteFlat bool     // an outermost group that names no other gets no parentheses
	path      []string // the groups being expanded, outermost first
	count     int
}

func (e *expander) expand(words []string) ([]string, error) {
	e.count += len(words)
	if e.count > maxWords {
		return nil, fmt.Errorf("the nodegroups expand to more than %d words", maxWords)
	}
	var out []string
	for _, word := range words {
		if !isGroupWord(word) {
			out = append(out, word)
			continue
		}
		inner, err := e.group(word[2:])
		if err != nil {
			return nil, err
		}
		out = append(out, inner...)
	}
	return out, nil
}

func (e *expander) group(name string) ([]string, error) {
	if slices.Contains(e.path, name) {
		return nil, fmt.Errorf("nodegroup %q contains itself (%s > %s); fix nodegroups in the master's config",
			name, strings.Join(e.path, " > "), name)
	}
	words, err := e.definition(name)
	if err != nil {
		return nil, err
	}
	if word, ok := namesAsWord(words); ok {
		e.count += len(words)
		return []string{word}, nil
	}
	e.path = append(e.path, name)
	inner, err := e.expand(words)
	e.path = e.path[:len(e.path)-1]
	if err != nil || len(inner) == 1 || e.pasteFlat && len(e.path) == 0 && !slices.ContainsFunc(words, isGroupWord) {
		return inner, err
	}
	return slices.Concat([]string{"("}, inner, []string{")"}), nil
}

func (e *expander) definition(name string) ([]string, error) {
	definition, defined := e.groups.Lookup(name)
	if !defined {
		return nil, fmt.Errorf("%w %q: it is not under nodegroups in the master's config", ErrUnknownNodegroup, name)
	}
	switch definition := definition.(type) {
	case string:
		return strings.Fields(definition), nil
	case []any:
		words := make([]string, len(definition))
		for i, word := range definition {
			words[i] = python.Str(word)
		}
		return words, nil
	}
	return nil, fmt.Errorf("nodegroup %q is neither text nor a list; fix nodegroups in the master's config", name)
}

// namesAsWord reads a group without operators, prefixes or stars as Salt does: as a list of
// ids or, if it holds a bracket, a backslash or even a "?", as a regular expression.
func namesAsWord(words []string) (string, bool) {
	for _, word := range words {
		prefixed := len(word) > 1 && word[1] == '@' && 'A' <= word[0] && word[0] <= 'Z'
		if prefixed || isOperator(word) || strings.Contains(word, "*") {
			return "", false
		}
	}
	switch joined := strings.Join(words, ","); {
	case joined == "":
		return "L@,", true // an empty list; "L@" alone would be a glob
	case strings.ContainsAny(joined, `([{\?}])`):
		return "E@" + joined, true
	default:
		return "L@" + joined, true
	}
}

// withoutSpaces respells a word from a list-form group, such as "G@os:Amazon Linux", so that
// it survives in a text that Salt splits at spaces.
func withoutSpaces(word string) string {
	if !strings.Contains(word, " ") {
		return word
	}
	const unprintable = "[!!-~]" // the closest that a glob without a space gets to one
	parts := engineWord.FindStringSubmatch(word)
	if parts == nil {
		return strings.ReplaceAll(word, " ", unprintable)
	}
	switch parts[1] + parts[3] {
	case "E", "P", "J":
		return strings.NewReplacer(`\\`, `\\`, `\ `, `\x20`, " ", `\x20`).Replace(word)
	case "L":
		return "E@(?:" + strings.NewReplacer(",", "|", " ", `\x20`).Replace(regexp.QuoteMeta(parts[4])) + `)\Z`
	}
	return strings.ReplaceAll(word, " ", unprintable)
}
