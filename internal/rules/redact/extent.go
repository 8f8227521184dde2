package redact

import "strings"

// This file finds where a value ends. It errs towards the longer reading, as the other
// would show the tail of a secret.

// These bound the search for closing marks, which keeps a scan linear.
const (
	longestQuoted = 16 << 10
	mostUnclosed  = 8
)

// operand finds the value at i: quoted, bracketed, or a word that also ends at any of stops.
func (s *scanner) operand(i int, stops string) span {
	if among(s.at(i), "ub") && isQuote(s.at(i+1)) { // Python's u'x' and b'x'
		i++
	}
	if quote := s.quoteAt(i); quote != "" {
		return s.quoted(i+len(quote), quote)
	}
	if s.at(i) == '{' || s.at(i) == '[' || s.at(i) == '$' && s.at(i+1) == '(' {
		if s.unclosed >= mostUnclosed {
			return s.toLineEnd(i)
		}
		if end := s.closingBracket(i); end > 0 {
			if isAlphanumeric(s.at(end)) { // {SSHA}abc
				end = s.bare(end, stops).end
			}
			return span{i, end}
		}
		s.unclosed++
	}
	return s.bare(i, stops)
}

// quoteAt returns the quotation mark at i, with the backslashes that nesting has given it.
func (s *scanner) quoteAt(i int) string {
	const deepestEscape = 7
	end := i
	for s.at(end) == '\\' && end-i < deepestEscape {
		end++
	}
	if !isQuote(s.at(end)) {
		return ""
	}
	return s.text[i : end+1]
}

// closesQuote reports a quotation mark that ends the text around a value.
func (s *scanner) closesQuote(i int) bool {
	quote := s.quoteAt(i)
	next := s.at(i + len(quote))
	return quote != "" && (next == 0 || isSpace(next) || among(next, `,;:.)]}"'`) ||
		strings.HasPrefix(s.text[i+len(quote):], stateSeparator))
}

func (s *scanner) endsLine(i int) bool {
	c := s.text[i]
	return c == '\n' || c == '\r' || c == '_' && strings.HasPrefix(s.text[i:], stateSeparator)
}

func (s *scanner) quoted(start int, quote string) span {
	for i := start; i < min(len(s.text), start+longestQuoted); i++ {
		switch rest := s.text[i:]; {
		case strings.HasPrefix(rest, `'\''`): // the two ways in which a shell quotes a quote
			i += 3
		case strings.HasPrefix(rest, `'"'"'`):
			i += 4
		case strings.HasPrefix(rest, "''") && i > start: // YAML's and SQL's way
			i++
		case strings.HasPrefix(rest, quote):
			return span{start, i}
		case rest[0] == '\\':
			i++
		}
	}
	return s.toLineEnd(start)
}

func (s *scanner) closingBracket(start int) int {
	depth := 0
	for i := start; i < min(len(s.text), start+longestQuoted); i++ {
		switch c := s.text[i]; {
		case among(c, "{[("):
			depth++
		case among(c, "}])"):
			depth--
			if depth == 0 {
				return i + 1
			}
		case isQuote(c) && s.at(i-1) != '\\':
			i = s.quoted(i+1, s.text[i:i+1]).end
		}
	}
	return 0
}

func (s *scanner) bare(start int, stops string) span {
	end := start
	for end < len(s.text) && !isBlank(s.text[end]) && !s.endsLine(end) && !among(s.text[end], stops) && !s.closesQuote(end) {
		if s.text[end] == '\\' && s.at(end+1) == ' ' {
			end++
		}
		end++
	}
	// Punctuation at the end belongs to the surroundings, unless the word opened it.
	closers := ",;"
	if !strings.ContainsAny(s.text[start:end], "({[") {
		closers = ",;)}]"
	}
	return span{start, start + len(strings.TrimRight(s.text[start:end], closers))}
}

// restOfLine finds the value of a setting in a config file, which may hold spaces.
func (s *scanner) restOfLine(start int) span {
	if s.quoteAt(start) != "" {
		return s.operand(start, "")
	}
	return s.toLineEnd(start)
}

func (s *scanner) toLineEnd(start int) span {
	end := start
	for end < len(s.text) && !s.endsLine(end) {
		end++
	}
	return span{start, start + len(strings.TrimRight(s.text[start:end], " \t"))}
}

func (s *scanner) skip(i int, set string) int {
	for among(s.at(i), set) {
		i++
	}
	return i
}

func (s *scanner) skipBlanks(i int) int { return s.skip(i, " \t") }
