package python

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"
)

var (
	globalFlags = regexp.MustCompile(`^\(\?([aimsux]+)\)`)
	groupStart  = regexp.MustCompile(`^\(\?(?:[:=!>]|<[=!]|P<\w+>|\(\w+\)|[imsux]*(?:-[imsx]+)?:)`)
	backLink    = regexp.MustCompile(`^\(\?P=(\w+)\)`)
	quantifier  = regexp.MustCompile(`^(?:[*+?]|\{(?:\d+|\d*,\d*)\})[?+]?`)
)

// The ways to write the "(" of a group that has no name.
const (
	capturingGroup = "("
	plainGroup     = "(?:"
)

// translator rewrites Python's syntax as .NET's, which regexp2 reads, and refuses what only
// .NET would take: the master treats such a pattern as matching nothing.
type translator struct {
	rest       string
	out        strings.Builder
	groups     []string // the openers of the groups that are still open
	repeatable bool     // whether a quantifier may come next
	verbose    bool
	unnamed    string // capturingGroup or plainGroup
}

func translate(pattern, unnamed string) (string, regexp2.RegexOptions, error) {
	if !utf8.ValidString(pattern) {
		return "", 0, errors.New("it is not valid UTF-8")
	}
	t := &translator{rest: pattern, unnamed: unnamed}
	options := t.flags()
	for t.rest != "" {
		if err := t.step(); err != nil {
			return "", 0, err
		}
	}
	if len(t.groups) > 0 {
		return "", 0, errors.New(`a "(" is never closed`)
	}
	return t.out.String(), options, nil
}

func (t *translator) flags() (options regexp2.RegexOptions) {
	for found := globalFlags.FindString(t.rest); found != ""; found = globalFlags.FindString(t.rest) {
		t.rest = t.rest[len(found):]
		for _, flag := range found {
			switch flag {
			case 'a':
				options |= regexp2.RE2 // makes \d, \s and \w ASCII
			case 'i':
				options |= regexp2.IgnoreCase
			case 'm':
				options |= regexp2.Multiline
			case 's':
				options |= regexp2.Singleline
			case 'x':
				t.verbose = true
			}
		}
	}
	return options
}

// emit consumes length bytes and writes text in their place.
func (t *translator) emit(length int, text string, repeatable bool) {
	t.rest = t.rest[length:]
	t.out.WriteString(text)
	t.repeatable = repeatable
}

func (t *translator) step() error {
	switch c := t.rest[0]; {
	case c == '\\':
		return t.escape(false)
	case c == '[':
		return t.class()
	case c == '(':
		return t.open()
	case c == ')':
		if len(t.groups) == 0 {
			return errors.New(`a ")" closes nothing`)
		}
		t.groups = t.groups[:len(t.groups)-1]
		t.emit(1, ")", true)
	case strings.IndexByte("*+?{", c) >= 0:
		return t.repeat()
	case t.verbose && c == '#':
		_, t.rest, _ = strings.Cut(t.rest, "\n")
	case t.verbose && strings.IndexByte(" \t\n\r\f\v", c) >= 0:
		t.rest = t.rest[1:]
	default:
		t.emit(1, t.rest[:1], c != '^' && c != '$' && c != '|')
	}
	return nil
}

func (t *translator) repeat() error {
	found := quantifier.FindString(t.rest)
	switch {
	case found == "":
		t.emit(1, `\{`, true)
		return nil
	case !t.repeatable:
		return fmt.Errorf(`%q has nothing to repeat (write ".*" for any text)`, found)
	case (found[0] != '{' || strings.Contains(found, ",")) && t.lookingBehind():
		return errors.New("a look-behind must have a fixed width")
	}
	t.emit(len(found), strings.Replace(found, "{,", "{0,", 1), false)
	return nil
}

func (t *translator) lookingBehind() bool {
	return slices.Contains(t.groups, "(?<=") || slices.Contains(t.groups, "(?<!")
}

func (t *translator) open() error {
	// Python's own parser runs out of stack a little deeper than this.
	const maxDepth = 400
	if link := backLink.FindStringSubmatch(t.rest); link != nil {
		t.emit(len(link[0]), `\k<`+link[1]+">", true)
		return nil
	}
	opener := "("
	switch {
	case len(t.groups) >= maxDepth:
		return errors.New("its groups are nested too deeply")
	case strings.HasPrefix(t.rest, "(?#"):
		var closed bool
		_, t.rest, closed = strings.Cut(t.rest, ")")
		if !closed {
			return errors.New("a comment is never closed")
		}
		return nil
	case globalFlags.MatchString(t.rest):
		return errors.New("flags such as (?i) must come first")
	case strings.HasPrefix(t.rest, "(?"):
		opener = groupStart.FindString(t.rest)
		if opener == "" {
			return errors.New(`Python knows no such "(?" group`) //nolint:staticcheck // a proper name
		}
	}
	t.groups = append(t.groups, opener)
	written := strings.Replace(opener, "(?P<", "(?<", 1)
	if opener == "(" {
		written = t.unnamed
	} else if strings.HasSuffix(opener, ":") {
		written = strings.ReplaceAll(opener, "u", "")
	}
	t.emit(len(opener), written, false)
	return nil
}

func (t *translator) class() error {
	opener := "["
	if strings.HasPrefix(t.rest, "[^") {
		opener = "[^"
	}
	t.emit(len(opener), opener, true)
	for first := true; t.rest != ""; first = false {
		switch c := t.rest[0]; {
		case c == ']' && !first:
			t.emit(1, "]", true)
			return nil
		case c == '[' || c == ']': // Python has neither [:alpha:] nor subtraction
			t.emit(1, `\`+t.rest[:1], true)
		case c == '\\':
			if err := t.escape(true); err != nil {
				return err
			}
		default:
			t.emit(1, t.rest[:1], true)
		}
	}
	return errors.New(`a "[" is never closed`)
}

func (t *translator) escape(inClass bool) error {
	c, size := utf8.DecodeRuneInString(t.rest[1:])
	switch {
	case size == 0:
		return errors.New("it ends in a backslash")
	case c == 'Z' && !inClass:
		t.emit(2, `\z`, false)
	case strings.ContainsRune("AbB", c) && !inClass:
		t.emit(2, t.rest[:2], false)
	case strings.ContainsRune("abdDfnrsStvwW0123456789", c):
		t.emit(2, t.rest[:2], true)
	case c == 'x':
		return t.codePoint(2)
	case c == 'u':
		return t.codePoint(4)
	case c == 'U':
		return t.codePoint(8)
	case c == 'N':
		return errors.New(`\N{name} is not supported: write the character itself`)
	case 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z':
		return fmt.Errorf(`\%c is not an escape in Python`, c)
	default:
		t.emit(1+size, fmt.Sprintf(`\x{%x}`, c), true)
	}
	return nil
}

func (t *translator) codePoint(digits int) error {
	if len(t.rest) >= 2+digits {
		if code, err := strconv.ParseUint(t.rest[2:2+digits], 16, 32); err == nil && code <= utf8.MaxRune {
			t.emit(2+digits, fmt.Sprintf(`\x{%x}`, code), true)
			return nil
		}
	}
	return fmt.Errorf("%s needs %d hexadecimal digits", t.rest[:2], digits)
}
