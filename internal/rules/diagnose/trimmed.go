package diagnose

import (
	"cmp"
	"strconv"
	"strings"

	"saltgate/internal/base/value"
)

// IsTrimmed reports whether Salt has cut something out of a result.
func IsTrimmed(result any) bool { return len(trimmedPaths(result)) > 0 }

// trimmedPaths lists the first places where Salt has put trimmedText.
func trimmedPaths(result any) []any {
	var search trimmedSearch
	search.in(result)
	return search.found
}

type trimmedSearch struct {
	path  []pathStep
	found []any
}

// pathStep is an index in a list, or a key if index is negative.
type pathStep struct {
	key   string
	index int
}

func (s *trimmedSearch) in(v any) {
	const most = 20
	switch v := v.(type) {
	case string:
		if v == trimmedText && len(s.found) < most {
			s.found = append(s.found, s.place())
		}
	case value.Map:
		for _, e := range v {
			s.below(pathStep{key: e.Key, index: -1}, e.Value)
		}
	case []any:
		for i, item := range v {
			s.below(pathStep{index: i}, item)
		}
	}
}

func (s *trimmedSearch) below(step pathStep, v any) {
	s.path = append(s.path, step)
	s.in(v)
	s.path = s.path[:len(s.path)-1]
}

func (s *trimmedSearch) place() string {
	names := make([]string, len(s.path))
	for i, step := range s.path {
		names[i] = clip(step.key, messageLimit)
		if step.index >= 0 {
			names[i] = strconv.Itoa(step.index)
		}
	}
	return cmp.Or(clip(strings.Join(names, "."), evidenceLimit), "the whole result")
}
