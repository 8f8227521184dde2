package redact

import (
	"maps"
	"net/url"
	"slices"
	"strings"
)

// How long a secret must be before it is looked for elsewhere.
const (
	shortestSecret = 4  // for one that has a secret name, or sits where passwords do
	shortestMixed  = 6  // for any other pillar value, if it mixes letters with digits or signs
	shortestPlain  = 8  // for any other pillar value; from here on, it also counts inside a word
	shortestLine   = 16 // for one line of a longer secret
)

// secrets is an immutable set of texts to look for. Nil is the empty set.
type secrets struct {
	starts [1 << 10]uint64 // a bit for the first two bytes of each text
	// lengths gives, for the first bytes of a text, the lengths to try. With texts, it makes a
	// search independent of the number of secrets, even if they all begin alike.
	lengths map[string][]int
	texts   map[string]bool
}

// with returns a set that also holds found, or s itself if nothing is new.
func (s *secrets) with(found []string) *secrets {
	if !slices.ContainsFunc(found, func(text string) bool { return !s.has(text) }) {
		return s
	}
	if s != nil {
		found = slices.AppendSeq(slices.Clone(found), maps.Keys(s.texts))
	}
	extended := &secrets{lengths: map[string][]int{}, texts: map[string]bool{}}
	for _, text := range found {
		pair, prefix := firstPair(text), text[:shortestSecret]
		extended.starts[pair/64] |= 1 << (pair % 64)
		extended.texts[text] = true
		if !slices.Contains(extended.lengths[prefix], len(text)) {
			extended.lengths[prefix] = append(extended.lengths[prefix], len(text))
		}
	}
	return extended
}

func firstPair(text string) uint { return uint(text[0])<<8 | uint(text[1]) }

func (s *secrets) has(text string) bool { return s != nil && s.texts[text] }

// find appends the places where the secrets show in text.
func (s *secrets) find(spans []span, text string) []span {
	if s == nil {
		return spans
	}
	// Only a text made to resemble hundreds of secrets at every place can spend this budget.
	// The rest of it is masked, so that it neither stalls the bus nor gets through.
	budget := 1<<20 + 512*len(text)
	for i := 0; i+shortestSecret <= len(text); i++ {
		if pair := firstPair(text[i:]); s.starts[pair/64]&(1<<(pair%64)) == 0 {
			continue
		}
		if budget < 0 {
			return append(spans, span{i, len(text)})
		}
		longest := 0
		for _, length := range s.lengths[text[i:i+shortestSecret]] {
			end := i + length
			if end > len(text) {
				continue
			}
			budget -= length + 32
			if s.texts[text[i:end]] && (length >= shortestPlain || standsAlone(text, i, end)) {
				longest = max(longest, length)
			}
		}
		if longest > 0 {
			spans = append(spans, span{i, i + longest})
			// Secrets may overlap, but going on from the middle keeps a repetitive text linear.
			i += longest / shortestLine
		}
	}
	return spans
}

func standsAlone(text string, start, end int) bool {
	return (start == 0 || !isAlphanumeric(text[start-1])) && (end == len(text) || !isAlphanumeric(text[end]))
}

// spellings lists the forms in which a secret may come back: as it is, escaped for a URL, a
// string literal or a shell, and line by line, as in a diff. A trivial one has none.
func spellings(secret string) []string {
	secret = strings.TrimSpace(secret)
	if len(secret) < shortestSecret || commonWord(secret) || strings.Contains(secret, Mask) || strings.Trim(secret, "*") == "" {
		return nil
	}
	forms := []string{secret}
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
	if strings.Trim(text, "0123456789.-") == "" {
		return len(text) >= shortestPlain && !strings.ContainsAny(text, ".-")
	}
	return len(text) >= shortestPlain || len(text) >= shortestMixed && looksRandom(text)
}

// commonWord reports words that Salt's results are full of. To mask them there would hide
// nothing, and would tell the reader what the secret is.
func commonWord(text string) bool {
	return structuralKey(text) || oneOf(text,
		"true", "false", "none", "null", "root", "salt", "test", "base", "main", "admin", "file", "service",
		"latest", "present", "absent", "running", "managed", "installed", "enabled", "disabled", "default",
		"password", "passwd", "secret", "token", "localhost", "production", "development", "staging",
		"master", "minion", "state", "error", "failed", "command", "directory", "value", "required")
}
