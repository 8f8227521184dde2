package target

import (
	"fmt"
	"strconv"
	"strings"
	"sync"

	"saltgate/internal/base/glob"
	"saltgate/internal/base/value"
	"saltgate/internal/salt/target/python"
)

const (
	defaultDelimiter = ":"

	// maxSteps bounds one search, as each "*:" in an expression multiplies the work.
	maxSteps = 20_000
)

// lookup is a "key:pattern" expression. Salt tries every delimiter as the end of the key, so
// which part is the pattern depends on the data.
type lookup struct {
	expr, delimiter string
	regexp          bool
	compiled        sync.Map // a tail of expr to its *python.Regexp, nil if it is invalid
}

func newLookup(expr, delimiter string, regexp bool) (*lookup, error) {
	l := &lookup{expr: expr, delimiter: delimiter, regexp: regexp}
	_, pattern, found := strings.Cut(expr, delimiter)
	if !found {
		return nil, fmt.Errorf("%q needs a key and a value with %q between them, as in os%sDebian", expr, delimiter, delimiter)
	}
	if !regexp {
		return l, nil
	}
	_, err := python.Compile(strings.ToLower(pattern))
	for tail, tries := pattern, 0; err != nil; tries++ {
		_, tail, found = strings.Cut(tail, delimiter)
		if !found || tries == maxDepth {
			return nil, fmt.Errorf("%.200q is not a valid regular expression: %w", pattern, err)
		}
		if l.pattern(strings.ToLower(tail)) != nil {
			break
		}
	}
	return l, nil
}

func (l *lookup) pattern(text string) *python.Regexp {
	cached, ok := l.compiled.Load(text)
	if !ok {
		compiled, _ := python.Compile(text) // to Salt, an invalid pattern matches nothing
		cached, _ = l.compiled.LoadOrStore(text, compiled)
	}
	compiled, _ := cached.(*python.Regexp)
	return compiled
}

func grainNode(expr, delimiter string, regexp bool) (node, error) {
	l, err := newLookup(expr, delimiter, regexp)
	if err != nil {
		return node{}, err
	}
	return node{match: func(m *minion) Result {
		grains, known := m.grains()
		if !known {
			return Unknown
		}
		return m.allowance.spend(func() Result { return l.in(grains) })
	}}, nil
}

func (l *lookup) in(grains value.Map) Result {
	s := search{lookup: l}
	switch {
	case s.inMap(grains, l.expr, l.delimiter):
		return Yes
	case s.gaveUp:
		return Unknown
	}
	return No
}

// search is one run of salt.utils.data.subdict_match.
type search struct {
	*lookup
	steps  int
	gaveUp bool
}

func (s *search) inMap(data value.Map, expr, delimiter string) bool {
	for end := strings.LastIndex(expr, delimiter); end >= 0; end = strings.LastIndex(expr[:end], delimiter) {
		s.steps++
		if s.steps > maxSteps || s.gaveUp {
			s.gaveUp = true
			return false
		}
		key, pattern := expr[:end], expr[end+len(delimiter):]
		if key == "*" {
			if s.underKey(data, expr) {
				return true
			}
		} else if found, ok := traverse(data, key, delimiter); ok && s.underKey(found, pattern) {
			return true
		}
	}
	return false
}

func (s *search) underKey(found any, pattern string) bool {
	switch found := found.(type) {
	case value.Map:
		return len(found) > 0 && s.amongEntries(found, pattern)
	case []any:
		for _, member := range found {
			if nested, ok := member.(value.Map); ok && s.amongEntries(nested, pattern) || s.matches(member, pattern) {
				return true
			}
		}
		return false
	}
	return s.matches(found, pattern)
}

func (s *search) amongEntries(data value.Map, pattern string) bool {
	pattern, anyKey := strings.CutPrefix(pattern, "*:")
	if pattern == "*" || data.Has(pattern) {
		return true
	}
	for _, entry := range data {
		if s.matches(entry.Key, pattern) {
			return true
		}
	}
	// Salt forgets a custom delimiter at this depth.
	return s.inMap(data, pattern, defaultDelimiter) || anyKey && s.amongValues(data, pattern)
}

func (s *search) amongValues(data value.Map, pattern string) bool {
	for _, entry := range data {
		switch child := entry.Value.(type) {
		case value.Map:
			if s.amongEntries(child, pattern) {
				return true
			}
		case []any:
			for _, item := range child {
				if s.matches(item, pattern) {
					return true
				}
			}
		default:
			if s.matches(child, pattern) {
				return true
			}
		}
	}
	return false
}

// matches lowers both sides, as Salt does, even where that turns \D into \d.
func (s *search) matches(v any, pattern string) bool {
	if s.gaveUp {
		return false
	}
	text, pattern := strings.ToLower(python.Str(v)), strings.ToLower(pattern)
	if !s.regexp {
		return glob.Match(pattern, text)
	}
	compiled := s.pattern(pattern)
	if compiled == nil {
		return false
	}
	result := matchRegexp(compiled, text)
	s.gaveUp = result == Unknown
	return result == Yes
}

// traverse is salt.utils.data.traverse_dict_and_list.
func traverse(data any, path, delimiter string) (any, bool) {
	for key := range strings.SplitSeq(path, delimiter) {
		found := false
		switch container := data.(type) {
		case value.Map:
			data, found = container.Lookup(key)
		case []any:
			data, found = inList(container, key)
		}
		if !found {
			return nil, false
		}
	}
	return data, true
}

func inList(list []any, key string) (any, bool) {
	for _, item := range list {
		if embedded, ok := item.(value.Map); ok && embedded.Has(key) {
			return embedded.Get(key), true
		}
	}
	index, err := strconv.Atoi(key)
	if index < 0 {
		index += len(list)
	}
	if err != nil || index < 0 || index >= len(list) {
		return nil, false
	}
	return list[index], true
}
