package scan

import "strings"

// extent is where a value stands.
type extent struct {
	from       int // of its own opening quote, or else its start
	start, end int
	form       form
}

// form says what a value may hold without quotes around it. Zero stands for one word.
type form int

const (
	// anyText may have blanks, as the value of a setting does.
	anyText form = iota + 1
	// ownAlphabet was checked byte by byte by its rule, as a hash is.
	ownAlphabet
)

func between(start, end int) extent { return extent{from: start, start: start, end: end} }

func (e extent) isEmpty() bool  { return e.end <= e.start }
func (e extent) isQuoted() bool { return e.from < e.start }

// after is the position that follows the value and its closing quote.
func (e extent) after() int { return e.end + e.start - e.from }

// without drops the first bytes of a value, which keeps its quotes.
func (e extent) without(length int) extent {
	start := min(e.end, e.start+length)
	if !e.isQuoted() {
		e.from = start
	}
	e.start = start
	return e
}

// These bound the search for a closing mark.
const (
	longestQuoted = 16 << 10
	mostUnclosed  = 8
)

// stateSeparator joins the parts of a state's key, which Salt also quotes in comments.
const stateSeparator = "_|-"

// operand finds the value at i: quoted, bracketed, or a word that also ends at any of stops.
func (s *scanner) operand(i int, stops string) extent {
	if among(s.at(i), "ubNE") && s.at(i+1) == '\'' || among(s.at(i), "ub") && s.at(i+1) == '"' { // Python's b'x', SQL's N'x'
		i++
	}
	if quote := s.quoteAt(i); quote != "" {
		return s.quoted(i, quote)
	}
	if s.at(i) == '{' || s.at(i) == '[' {
		return s.bracketed(i, stops)
	}
	return s.bare(i, stops)
}

// nextArgument finds the value after an option, on a command line or in a printed list.
func (s *scanner) nextArgument(end int) extent {
	if quote := s.quoteAt(end); quote != "" && s.at(end+len(quote)) == ',' {
		return s.quotedOnly(s.skipBlanks(end + len(quote) + 1))
	}
	i := s.skipBlanks(end)
	if s.has(i, "\\\n") {
		i = s.skipBlanks(i + 2)
	}
	isOption := s.at(i) == '-' && (s.at(i+1) == '-' || !isNameByte(s.at(i+2)))
	if i == end || isOption || s.has(i, "= ") {
		return extent{}
	}
	return s.operand(i, "")
}

// quotedOnly is empty unless a quoted value starts at i.
func (s *scanner) quotedOnly(i int) extent {
	if among(s.at(i), "NEub") && isQuote(s.at(i+1)) {
		i++
	}
	quote := s.quoteAt(i)
	if quote == "" || isSpace(s.at(i+len(quote))) {
		return extent{}
	}
	return s.quoted(i, quote)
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
	if quote == "" {
		return false
	}
	next := s.at(i + len(quote))
	return next == 0 || isSpace(next) || among(next, `,;:.)]}"'`) || s.has(i+len(quote), stateSeparator)
}

// endsLine is also true at the end of the text.
func (s *scanner) endsLine(i int) bool {
	c := s.at(i)
	return i >= len(s.text) || c == '\n' || c == '\r' || c == '_' && s.has(i, stateSeparator)
}

// quoted reads from the opening quote at from. A text that was cut short lacks the closing one.
func (s *scanner) quoted(from int, quote string) extent {
	e := extent{from: from, start: from + len(quote)}
	for i := e.start; i < min(len(s.text), e.start+longestQuoted) && s.unclosed < mostUnclosed; i++ {
		switch c := s.at(i); {
		case c != '\\' && !isQuote(c):
		case s.has(i, `'\''`): // the two ways in which a shell quotes a quote
			i += 3
		case s.has(i, `'"'"'`):
			i += 4
		case s.has(i, "''") && i > e.start && quote == "'": // YAML's and SQL's way
			i++
		case s.has(i, quote):
			e.end = i
			return e
		case c == '\\':
			i++
		}
	}
	s.unclosed++
	e.end = e.start
	for !s.endsLine(e.end) && !s.has(e.end, quote) {
		e.end++
	}
	return e
}

// bracketed reads a map or a list, or a word such as {SSHA}abc.
func (s *scanner) bracketed(start int, stops string) extent {
	depth := 0
	for i := start; i < min(len(s.text), start+longestQuoted) && s.unclosed < mostUnclosed; i++ {
		switch c := s.at(i); {
		case among(c, "{["):
			depth++
		case among(c, "}]") && depth > 1:
			depth--
		case among(c, "}]"):
			return extent{from: start, start: start, end: max(i+1, s.bare(i+1, stops).end), form: anyText}
		case isQuote(c) && s.at(i-1) != '\\':
			i = s.quoted(i, s.text[i:i+1]).end
		}
	}
	s.unclosed++
	return s.bare(start, stops)
}

func (s *scanner) bare(start int, stops string) extent {
	e := between(start, start)
	for !s.endsLine(e.end) && !isBlank(s.at(e.end)) && !among(s.at(e.end), stops) && !s.closesQuote(e.end) && !s.acts(e, e.end) {
		if s.has(e.end, `\ `) {
			e.end++
		}
		e.end++
	}
	if e.isEmpty() {
		return e
	}
	// Punctuation at the end belongs to the surroundings, unless the word opened it.
	closers := ",;"
	if !strings.ContainsAny(s.textOf(e), "({[") {
		closers = ",;)}]"
	}
	e.end = start + len(strings.TrimRight(s.textOf(e), closers))
	return e
}

// restOfLine finds the value of a setting in a config file, which may hold blanks. A comment is no part of it.
func (s *scanner) restOfLine(start int) extent {
	if s.quoteAt(start) != "" {
		return s.operand(start, "")
	}
	e := extent{from: start, start: start, end: start, form: anyText}
	for i := start; !s.endsLine(i) && !s.acts(e, i) && !s.has(i, " # ") && !s.has(i, " 2>"); i++ {
		if !isBlank(s.at(i)) {
			e.end = i + 1
		}
	}
	return e
}

// isLastOnLine allows for a semicolon or a comment after i.
func (s *scanner) isLastOnLine(i int) bool {
	i = s.skip(i, " \t;")
	return s.endsLine(i) || s.at(i) == '#'
}

// startsLine allows for indentation, and the marks of a diff, a list or a comment.
func (s *scanner) startsLine(i int) bool {
	marks := " \t+-#;<>"
	if s.reading == AsCommand {
		marks = " \t+-#"
	}
	for among(s.at(i-1), marks) {
		i--
	}
	return i == 0 || s.at(i-1) == '\n'
}

// wordAt returns the word at i, which is empty if none starts there.
func (s *scanner) wordAt(i int) word {
	i = min(i, len(s.text))
	end := i
	for isNameByte(s.at(end)) {
		end++
	}
	return word{s.text[i:end], i, end}
}

// nextWord returns the word that blanks set apart from w.
func (s *scanner) nextWord(w word) word { return s.wordAt(s.skipBlanks(w.end)) }

func (s *scanner) skip(i int, set string) int {
	for among(s.at(i), set) {
		i++
	}
	return i
}

func (s *scanner) skipBlanks(i int) int { return s.skip(i, " \t") }

// skipBlanksBack returns where the blanks before i begin.
func (s *scanner) skipBlanksBack(i int) int { return s.skipBack(i, " \t") }

func (s *scanner) skipBack(i int, set string) int {
	for among(s.at(i-1), set) {
		i--
	}
	return i
}
