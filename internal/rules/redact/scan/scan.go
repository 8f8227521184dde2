// Package scan finds secrets in a text by what stands around them. It reads the text once, word
// by word, and knows nothing of Salt.
//
// To teach it something new, add a row to a table, and a case to the tests:
//
//	a name such as db_password    secretEndings, in names.go
//	a name that may hold one      doubtfulNames, in doubtful.go
//	a program's option            tools, in tools.go
//	a vendor's token              tokenPrefixes, in tokens.go
//	a word that a secret follows  keywords, in keywords.go
//	a file with fields by place   lineRules, in lines.go
//
// A rule reads only through [scanner.at], and records only through [scanner.add]. Those two keep
// the scan linear, and keep a secret from covering anything that a shell would act on.
package scan

import (
	"strings"
	"sync"
)

// Reading says what a text is taken for.
type Reading int

const (
	// AsText is for a file, a diff or a program's output. There "a;b" may be one password, so a
	// secret ends only at what plainly is a command: an operator beside a blank, or a substitution.
	AsText Reading = iota
	// AsCommand is for what a shell will run. A secret ends at all that the shell would act on.
	AsCommand
)

// Span is the place of a secret in a text.
type Span struct{ Start, End int }

// A scan may read each byte this often, on average. No rule comes near that on a real text.
const (
	stepsPerByte = 64
	spareSteps   = 1 << 16
)

// Find returns the places of the secrets in a text, in order. If a text uses up its steps, the rest
// of it counts as one secret, so that it neither takes long nor gets through.
func Find(text string, reading Reading) []Span {
	s := scanners.Get().(*scanner)
	s.text, s.reading = text, reading
	s.run()
	found := s.found
	*s = scanner{}
	scanners.Put(s)
	return found
}

// scanners spares each key and each short text of a result an allocation.
var scanners = sync.Pool{New: func() any { return new(scanner) }}

type scanner struct {
	text    string
	reading Reading
	found   []Span
	steps   int

	shell        *Shell      // made when it is first needed
	line         CommandLine // the command that is being read
	openQuote    byte        // within that command, or 0
	inNetrc      bool        // a line has named a machine
	unclosed     int         // how many quotes and brackets were searched in vain for their partner
	noXMLBefore  int         // how far an element has been read
	noDSNBefore  int         // how far a login has been looked for
	noWordBefore int         // how far the value of a doubtful name has been read
}

// word is a run of letters, digits and "_-.".
type word struct {
	text       string
	start, end int
}

// A rule looks at what follows a word. It returns the position from which the scan goes on, or 0
// if the word is not its business.
type rule func(*scanner, word) int

func (s *scanner) run() {
	for i := s.startLine(0); i < len(s.text); {
		if s.steps > stepsPerByte*len(s.text)+spareSteps {
			s.add(extent{from: i, start: i, end: len(s.text), form: anyText})
			return
		}
		w := s.nextStop(i)
		switch {
		case w.text != "":
			i = max(w.end, s.word(w))
		case w.start < len(s.text):
			i = s.punctuation(w.start)
		default:
			return
		}
	}
}

// nextStop passes over all that no rule could want, which is most of any text. It returns the next
// word that may matter, or an empty one at a mark for [scanner.punctuation] or at the end.
func (s *scanner) nextStop(i int) word {
	text, inCommand := s.text, s.line.program != ""
	for i < len(text) {
		if !isNameByte(text[i]) {
			if notedMarks[text[i]] {
				break
			}
			i++
			continue
		}
		start := i
		for i < len(text) && isDigit(text[i]) {
			i++
		}
		if i < len(text) && afterPlainNumber[text[i]] && !inCommand {
			continue
		}
		for i < len(text) && isNameByte(text[i]) {
			i++
		}
		name := text[start:i]
		if inCommand || name[0] == '-' || len(name) >= shortestToken || knownWords.mayHave(name) ||
			mayEndName(name) || opensForm(name, text[i:]) {
			return word{name, start, i}
		}
	}
	return word{start: i, end: i}
}

// afterPlainNumber are the bytes that end a number which no rule wants. Logs are full of those.
var afterPlainNumber = [256]bool{' ': true, '\n': true, ']': true, ')': true, ',': true, ':': true, '/': true}

// knownWords has the keywords and the programs, so that one look rules out both.
var knownWords wordTable[struct{}]

// opensForm reports what may be a URL's scheme, the method of a hash, or the start of a PEM block.
func opensForm(name, rest string) bool {
	return len(rest) > 1 && (rest[0] == '$' || rest[0] == '}' || rest[0] == ':' && rest[1] == '/') || strings.HasSuffix(name, "-BEGIN")
}

// notedMarks are the bytes that [scanner.punctuation] knows.
var notedMarks = [256]bool{'\n': true, ';': true, '|': true, '&': true, '"': true, '\'': true}

// punctuation notes where lines and commands end.
func (s *scanner) punctuation(i int) int {
	switch c := s.text[i]; c {
	case '\n':
		if s.at(i-1) != '\\' {
			s.line, s.openQuote = CommandLine{}, 0
		}
		return s.startLine(i + 1)
	case ';', '|', '&':
		if s.openQuote == 0 && (c != '&' || s.at(i+1) == '&') {
			s.line = CommandLine{}
		}
	case '"', '\'':
		if c == s.openQuote {
			s.openQuote = 0
		} else if s.openQuote == 0 && s.line.program != "" && isBlank(s.at(i-1)) {
			s.openQuote = c
		}
	}
	return i + 1
}

// word tries the rules, from the most particular to the most general.
func (s *scanner) word(w word) int {
	if s.at(w.end) == ':' && s.has(w.end, "://") {
		return s.url(w)
	}
	if next := s.token(w); next > 0 {
		return next
	}
	if next := s.toolWord(w); next > 0 {
		return next
	}
	if read := keywordRule(w.text); read != nil {
		if next := read(s, w); next > 0 {
			return next
		}
	}
	if SecretName(w.text) {
		return byName{s}.named(w)
	}
	if doubtfulRow(w.text) >= 0 {
		return byName{s}.doubtful(w)
	}
	return 0
}

// at returns a byte, or 0 outside the text.
func (s *scanner) at(i int) byte {
	s.steps++
	if i < 0 || i >= len(s.text) {
		return 0
	}
	return s.text[i]
}

// has reports that prefix stands at i.
func (s *scanner) has(i int, prefix string) bool {
	s.steps++
	return i >= 0 && i <= len(s.text) && strings.HasPrefix(s.text[i:], prefix)
}

// textOf takes an empty extent wherever it stands, as past a closing quote that the text lacks.
func (s *scanner) textOf(e extent) string {
	if e.isEmpty() {
		return ""
	}
	return s.text[e.start:e.end]
}

// add records as much of an extent as is a literal, and returns its end. It returns 0 if none is.
func (s *scanner) add(e extent) int {
	end := e.start
	for end < e.end && !s.acts(e, end) {
		end++
	}
	for end > e.start && end < e.end && isBlank(s.at(end-1)) {
		end--
	}
	if end == e.start {
		return 0
	}
	s.found = append(s.found, Span{e.start, end})
	return end
}

// addNamed is add for the value of a secret name, which may be no secret after all.
func (s *scanner) addNamed(name string, e extent) int {
	text := s.textOf(e)
	isQuoted := s.at(e.start-1) == '\''
	isLiteralDollar := isQuoted && strings.HasPrefix(text, "$") && s.reading == AsCommand
	if Harmless(name, text) || s.isCall(e) || saysWhereToLook(text) || isReference(text) && !isLiteralDollar {
		return 0
	}
	if isPath(text) || isVersion(text) && strings.Count(text, ".") > 1 {
		return e.end
	}
	return s.add(e)
}

// isCall reports code that fetches a secret, as in password = getenv("PW").
func (s *scanner) isCall(e extent) bool {
	if e.isEmpty() || e.isQuoted() {
		return false
	}
	function := s.wordAt(e.start)
	return function.text != "" && s.at(function.end) == '(' && among(s.at(function.end+1), `'"$)`)
}

// acts reports that the byte at i is no part of a literal.
func (s *scanner) acts(e extent, i int) bool {
	switch {
	case e.form == ownAlphabet:
		return false
	case s.reading == AsCommand:
		if s.shell == nil {
			s.shell = ReadShell(s.text)
		}
		return s.shell.acts(i, s.shell.depth(e.from), e.form == anyText)
	case e.from < e.start && s.at(e.from) == '\'':
		return false
	}
	s.steps++
	isQuoted := e.from < e.start
	opensBackquote := i == e.start && s.text[i] == '`'
	return opensBackquote || startsSubstitution(s.text, i) || !isQuoted && isPlainOperator(s.text, i)
}
