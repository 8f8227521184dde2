// Package glob matches names as Salt does, with Python's fnmatch rules. Unlike
// path.Match, a star crosses slashes, a backslash is an ordinary character, and no
// pattern is malformed.
package glob

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Match reports whether the whole name fits the pattern, which may hold *, ?,
// [set] and [!set]. Case matters. Time is at most len(pattern) × len(name).
func Match(pattern, name string) bool {
	var afterStar, resume string
	starred := false
	for {
		if strings.HasPrefix(pattern, "*") {
			pattern = pattern[1:]
			if pattern == "" {
				return true
			}
			starred, afterStar, resume = true, pattern, name
			continue
		}
		if name == "" {
			return pattern == ""
		}
		r, size := utf8.DecodeRuneInString(name)
		if rest, ok := matchOne(pattern, r); ok {
			pattern, name = rest, name[size:]
			continue
		}
		if !starred {
			return false
		}
		_, size = utf8.DecodeRuneInString(resume)
		resume = resume[size:]
		pattern, name = afterStar, resume
	}
}

// matchOne matches r against the first element of the pattern.
func matchOne(pattern string, r rune) (rest string, ok bool) {
	if pattern == "" {
		return "", false
	}
	first, size := utf8.DecodeRuneInString(pattern)
	rest = pattern[size:]
	if first == '[' {
		body, negated := strings.CutPrefix(rest, "!")
		// A bracket that comes first is a member; a set that never closes is plain text.
		if end := strings.IndexByte(body[min(1, len(body)):], ']'); end >= 0 {
			return body[end+2:], inSet(body[:end+1], r) != negated
		}
	}
	return rest, first == '?' || first == r
}

func inSet(set string, r rune) bool {
	for set != "" {
		low, size := utf8.DecodeRuneInString(set)
		set = set[size:]
		high := low
		if len(set) > 1 && set[0] == '-' {
			high, size = utf8.DecodeRuneInString(set[1:])
			set = set[1+size:]
		}
		if low <= r && r <= high {
			return true
		}
	}
	return false
}

// MatchAny reports whether any of the patterns matches the text.
func MatchAny(patterns []string, text string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return Match(pattern, text) })
}
