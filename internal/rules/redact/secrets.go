package redact

import (
	"net/url"
	"slices"
	"strings"

	"saltgate/internal/rules/redact/scan"
)

// How long a secret must be before it is looked for elsewhere.
const (
	shortestSecret = 4  // for one that has a secret name, or sits where passwords do
	shortestMixed  = 6  // for any other pillar value, if it mixes letters with digits or signs
	shortestPlain  = 8  // for any other pillar value; from here on, it also counts inside a word
	shortestLine   = 16 // for one line of a longer secret
)

// mostLearned bounds the texts that one request or result adds to those that are looked for. A
// secret past it is still masked where it is named.
const mostLearned = 100_000

// secrets is a set of texts to look for. Nil is the empty set. Once it is indexed, it never changes.
type secrets struct {
	// parent holds more of them: a request's, which all its results share.
	parent *secrets
	starts *[1 << 10]uint64 // a bit for the first two bytes of each text
	// lengths gives, for the first bytes of a text, the lengths to try, in order. With texts, it
	// makes a search independent of the number of secrets, even if they all begin alike.
	lengths map[string][]int
	texts   map[string]bool
}

func newSecrets(parent *secrets) *secrets {
	return &secrets{parent: parent, texts: map[string]bool{}}
}

func (s *secrets) isFull() bool { return s != nil && len(s.texts) >= mostLearned }

func (s *secrets) add(text string) {
	if !s.isFull() {
		s.texts[text] = true
	}
}

// indexed makes the set ready for a search.
func (s *secrets) indexed() *secrets {
	if s == nil {
		return nil
	}
	s.starts, s.lengths = new([1 << 10]uint64), map[string][]int{}
	for text := range s.texts {
		pair, prefix := firstPair(text), text[:shortestSecret]
		s.starts[pair/64] |= 1 << (pair % 64)
		if at, found := slices.BinarySearch(s.lengths[prefix], len(text)); !found {
			s.lengths[prefix] = slices.Insert(s.lengths[prefix], at, len(text))
		}
	}
	return s
}

// mayShowIn is false only if none of the set's own secrets is in any of the texts. It needs no
// index, and so looks only for a few.
func (s *secrets) mayShowIn(texts []string) bool {
	const few = 8
	if len(s.texts) > few {
		return true
	}
	for secret := range s.texts {
		if slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, secret) }) {
			return true
		}
	}
	return false
}

func firstPair(text string) uint { return uint(text[0])<<8 | uint(text[1]) }

func (s *secrets) has(text string) bool { return s != nil && (s.texts[text] || s.parent.has(text)) }

// A search may hash this many bytes for each that it reads. Only a text made to resemble many
// secrets at every place needs more.
const (
	hashedPerByte = 256
	spareHashed   = 1 << 20
	costOfLookup  = 32
)

// search looks for known secrets in the texts of one value.
type search struct {
	hashed, read int
}

// find appends the places where the secrets show in text. Once the search has cost too much, the
// rest of the text counts as one, so that it neither takes long nor gets through.
func (c *search) find(s *secrets, spans []scan.Span, text string) []scan.Span {
	if s == nil {
		return spans
	}
	c.read += len(text)
	for i := 0; i+shortestSecret <= len(text); i++ {
		if pair := firstPair(text[i:]); s.starts[pair/64]&(1<<(pair%64)) == 0 {
			continue
		}
		if c.hashed > spareHashed+hashedPerByte*c.read {
			return append(spans, scan.Span{Start: i, End: len(text)})
		}
		if length := c.longestAt(s, text, i); length > 0 {
			spans = appendJoined(spans, scan.Span{Start: i, End: i + length})
			// Secrets may overlap, but going on from the middle keeps a repetitive text linear.
			i += length / shortestLine
		}
	}
	return c.find(s.parent, spans, text)
}

func (c *search) longestAt(s *secrets, text string, start int) (longest int) {
	for _, length := range s.lengths[text[start:start+shortestSecret]] {
		end := start + length
		if end > len(text) {
			break
		}
		c.hashed += length + costOfLookup
		if s.texts[text[start:end]] && (length >= shortestPlain || standsAlone(text, start, end)) {
			longest = length
		}
	}
	return longest
}

// appendJoined extends the last span instead, if the new one starts within it.
func appendJoined(spans []scan.Span, next scan.Span) []scan.Span {
	if last := len(spans) - 1; last >= 0 && spans[last].Start <= next.Start && next.Start < spans[last].End {
		spans[last].End = max(spans[last].End, next.End)
		return spans
	}
	return append(spans, next)
}

func standsAlone(text string, start, end int) bool {
	return (start == 0 || !scan.IsAlphanumeric(text[start-1])) && (end == len(text) || !scan.IsAlphanumeric(text[end]))
}

// spellings lists the forms in which a secret may come back: as it is, escaped for a URL, a
// string literal or a shell, and line by line, as in a diff. A trivial one has none.
func spellings(secret string) []string {
	secret = strings.TrimSpace(secret)
	if len(secret) < shortestSecret || commonWord(secret) || strings.Contains(secret, Mask) || strings.Trim(secret, "*") == "" {
		return nil
	}
	forms := []string{secret}
	if scan.IsName(secret) { // most are, and no escape changes those
		return forms
	}
	unescaped, _ := url.PathUnescape(secret)
	for _, form := range []string{
		unescaped, url.QueryEscape(secret), url.PathEscape(secret),
		escaped(secret, `"`, `\"`), escaped(secret, `'`, `\'`),
		strings.ReplaceAll(secret, `'`, `'"'"'`), strings.ReplaceAll(secret, `'`, `'\''`),
		strings.ReplaceAll(secret, `\`, ""),
	} {
		if len(form) >= shortestSecret && !commonWord(form) && !slices.Contains(forms, form) {
			forms = append(forms, form)
		}
	}
	for line := range strings.Lines(secret) {
		line = strings.TrimSpace(line)
		if len(line) >= shortestLine && line != secret && !strings.HasPrefix(line, "-----") {
			forms = append(forms, line)
		}
	}
	return forms
}

func escaped(text, quote, escapedQuote string) string {
	text = strings.ReplaceAll(text, `\`, `\\`)
	return strings.ReplaceAll(strings.ReplaceAll(text, quote, escapedQuote), "\n", `\n`)
}

// distinctive reports whether a pillar value without a secret name is worth looking for.
// Most are settings, such as a port, a version or a package.
func distinctive(text string) bool {
	if scan.IsSetting(text) {
		return false
	}
	if strings.Trim(text, "0123456789.-") == "" {
		return len(text) >= shortestPlain && !strings.ContainsAny(text, ".-")
	}
	return len(text) >= shortestPlain || len(text) >= shortestMixed && scan.LooksRandom(text)
}

// commonWord reports words that Salt's results are full of. To mask them there would hide
// nothing, and would tell the reader what the secret is.
func commonWord(text string) bool {
	return structuralKey(text) || slices.ContainsFunc(commonWords, func(word string) bool {
		return len(text) == len(word) && strings.EqualFold(text, word)
	})
}

var commonWords = []string{
	"true", "false", "none", "null", "root", "salt", "test", "base", "main", "admin", "file", "service",
	"latest", "present", "absent", "running", "managed", "installed", "enabled", "disabled", "default",
	"password", "passwd", "secret", "token", "localhost", "production", "development", "staging",
	"master", "minion", "state", "error", "failed", "command", "directory", "value", "required",
}
