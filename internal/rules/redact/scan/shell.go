package scan

import (
	"regexp"
	"strings"
)

// Shell knows how a POSIX shell reads each byte of a command. Where it cannot be sure, it takes
// quotes for no protection.
type Shell struct {
	text   string
	places []place
}

// place is the state of the shell at one byte.
type place struct {
	depth   uint8 // of the quotes around it; a quotation mark stands outside its own
	spent   uint8 // how many of those protect nothing, since a program such as ssh reads the text again
	escaped bool
	expands bool // one of the quotes is a double one
	program bool // a command's name starts here
}

const (
	operators = ";&|<>()"
	// allSpent is more than any depth.
	allSpent = 3
)

// pipeIntoShell finds a command whose quoted text may be a script.
var pipeIntoShell = regexp.MustCompile(`\|\s*(sudo\s+)?([\w/]*/)?(ba|da|k|z)?sh\b`)

// ReadShell reads a command.
func ReadShell(text string) *Shell {
	r := shellReader{Shell: &Shell{text: text, places: make([]place, len(text))}, wantsProgram: true}
	r.unsure = strings.Contains(text, "|") && pipeIntoShell.MatchString(text)
	for i := 0; i < len(text); i++ {
		r.read(i)
	}
	return r.Shell
}

// IsLiteral reports that a span is mere data to the shell: one word or less, and no program's name.
func (sh *Shell) IsLiteral(span Span) bool {
	for i := span.Start; i < span.End; i++ {
		isOddName := i == span.Start && sh.places[i].program && IsAlphanumeric(sh.text[i]) &&
			!couldNameProgram(sh.text[span.Start:span.End])
		if !isOddName && sh.acts(i, 0, false) {
			return false
		}
	}
	return !sh.mayBeProgram(span)
}

var withoutQuotes = strings.NewReplacer(`'`, "", `"`, "", `\`, "")

// mayBeProgram looks for a program's name where [ReadShell] marks none: within quotes, after a
// wrapper's operand, or as part of a longer name. Any path may be one.
func (sh *Shell) mayBeProgram(span Span) bool {
	const longestLead, pathBytes = 200, "abcdefghijklmnopqrstuvwxyz0123456789/._-"
	lead := sh.text[max(span.Start-longestLead, 0):span.Start]
	before := strings.TrimRight(lead, pathBytes+`'"\`)
	name := withoutQuotes.Replace(lead[len(before):] + sh.text[span.Start:span.End])
	switch {
	case name == "", !couldNameProgram(name), strings.HasSuffix(before, "="), strings.HasSuffix(before, ":"):
		return false
	case strings.HasPrefix(name, "./"), name[0] == '/' && strings.Trim(name, pathBytes) == "":
		return true
	}
	before = strings.TrimRight(before, " \t'\"")
	if before == "" || among(before[len(before)-1], ";&|(`\n") {
		return true
	}
	words := strings.FieldsFunc(before, func(r rune) bool { return r > 0x7f || !isNameByte(byte(r)) })
	last := len(words) - 1
	return last >= 0 && (isWrapper(words[last]) || StartsShell(words[last])) ||
		last >= 1 && oneOf(words[last-1], "ssh", "timeout", "chroot")
}

// StartsShell reports a word after which a shell reads the command's words again.
func StartsShell(word string) bool {
	switch word {
	case "eval", "ssh", "watch", "-c", "-lc", "-ec":
		return true
	}
	return false
}

// isWrapper reports a word that a program's name follows.
func isWrapper(word string) bool {
	return oneOf(word, "sudo", "env", "exec", "-exec", "nohup", "nice", "time", "xargs", "eval", "if", "then", "else", "while", "do")
}

func couldNameProgram(text string) bool {
	return strings.Trim(text, "abcdefghijklmnopqrstuvwxyz0123456789/._-") == "" || strings.Contains(text, "/")
}

func (sh *Shell) depth(i int) uint8 {
	if i >= len(sh.places) {
		return 0
	}
	return sh.places[i].depth
}

// acts reports that the shell acts on the byte at i. Only quotes deeper than base count as the
// value's own: in sh -c 'token=a; b', the quotes are the command's.
func (sh *Shell) acts(i int, base uint8, blanksAreData bool) bool {
	at, c := sh.places[i], sh.text[i]
	protected := at.depth > max(base, at.spent)
	switch {
	case at.depth < base, at.program, c == '\n', c == '\r':
		return true
	case at.escaped && base == 0 && at.spent == 0:
		return false
	case c == '`', c == '$' && startsExpansion(sh.text, i+1):
		return at.expands || !protected
	case among(c, operators):
		return !protected || isPlainOperator(sh.text, i) // a pipe into sh, or cmd.exe, would run it all the same
	}
	return isBlank(c) && !protected && !blanksAreData
}

func startsExpansion(text string, i int) bool {
	return i < len(text) && (isLetter(text[i]) || among(text[i], "({_"))
}

// isPlainOperator reports an operator as people write it, which a password hardly ever holds.
func isPlainOperator(text string, i int) bool {
	c := text[i]
	if !among(c, ";&|<>") {
		return false
	}
	if i > 0 && isBlank(text[i-1]) {
		return true
	}
	return i+1 < len(text) && (isBlank(text[i+1]) || text[i+1] == c && among(c, "&|"))
}

// startsSubstitution is the same for a command within a command.
func startsSubstitution(text string, i int) bool {
	return strings.HasPrefix(text[i:], "$(") || text[i] == '`' && (i == 0 || among(text[i-1], ` =:"`))
}

// PlainLiteral returns how much of a word comes before what plainly is a command.
func PlainLiteral(text string) int {
	for i := range len(text) {
		if isPlainOperator(text, i) || startsSubstitution(text, i) {
			return len(strings.TrimRight(text[:i], " \t"))
		}
	}
	return len(text)
}

// ShellLiteral returns how much of a word comes before anything that a shell would act on.
func ShellLiteral(text string) int {
	for i := range len(text) {
		if c := text[i]; isSpace(c) || among(c, operators+"`'\"\\") || c == '$' && startsExpansion(text, i+1) {
			return i
		}
	}
	return len(text)
}

type shellReader struct {
	*Shell
	outer, inner byte   // the open quotes, or 0
	suspended    []byte // for each open parenthesis, the quote that goes on after it
	escaped      bool
	inComment    bool
	unsure       bool // before a pipe into a shell, or since a here-document, a backquote or $'...', where quotes follow other rules
	rereads      uint8
	wantsProgram bool
	inWord       bool
}

func (r *shellReader) read(i int) {
	c, escaped := r.text[i], r.escaped
	r.escaped = false
	before := r.place()
	startsProgram := false
	switch {
	case r.inComment && c != '\n':
	case escaped:
		if c == '"' && r.outer == '"' {
			r.toggleInner(c)
		}
	case r.outer != 0:
		r.inQuotes(i)
	default:
		startsProgram = r.outsideQuotes(i)
	}
	at := r.place()
	if before.depth < at.depth {
		at = before
	}
	at.escaped, at.program = escaped, startsProgram
	r.places[i] = at
}

func (r *shellReader) place() place {
	at := place{spent: r.rereads, expands: r.outer == '"' || r.inner == '"'}
	if r.outer != 0 {
		at.depth++
	}
	if r.inner != 0 {
		at.depth++
	}
	if r.unsure {
		at.spent = allSpent
	}
	return at
}

func (r *shellReader) toggleInner(quote byte) {
	switch r.inner {
	case 0:
		r.inner = quote
	case quote:
		r.inner = 0
	}
}

func (r *shellReader) inQuotes(i int) {
	switch c := r.text[i]; {
	case c == r.outer:
		r.outer, r.inner = 0, 0
	case isQuote(c):
		r.toggleInner(c)
	case r.outer == '\'':
	case c == '\\':
		r.escaped = true
	case c == '`':
		r.unsure = true
	case c == '(' && r.text[i-1] == '$':
		r.suspended = append(r.suspended, r.outer)
		r.outer, r.inner = 0, 0
		r.startCommand()
	}
}

// outsideQuotes reports whether a command's name starts at i.
func (r *shellReader) outsideQuotes(i int) (startsProgram bool) {
	c := r.text[i]
	if isSpace(c) || among(c, operators) {
		r.separator(i)
		return false
	}
	if !r.inWord {
		r.inWord = true
		startsProgram = r.startWord(r.text[i:])
	}
	switch {
	case c == '\\':
		r.escaped = true
	case isQuote(c):
		r.outer = c
	case c == '`', strings.HasPrefix(r.text[i:], "$'"):
		r.unsure = true
	}
	return startsProgram
}

func (r *shellReader) separator(i int) {
	r.inWord = false
	switch c := r.text[i]; c {
	case '\n', ';', '&', '|':
		r.startCommand()
	case '(':
		r.suspended = append(r.suspended, 0)
		r.startCommand()
	case ')':
		if last := len(r.suspended) - 1; last >= 0 {
			r.outer, r.suspended = r.suspended[last], r.suspended[:last]
			r.inWord, r.wantsProgram = true, false
		}
	case '<', '>':
		r.wantsProgram = false
		isHereString := strings.HasPrefix(r.text[i:], "<<<") || i > 0 && r.text[i-1] == '<'
		r.unsure = r.unsure || strings.HasPrefix(r.text[i:], "<<") && !isHereString
	}
}

func (r *shellReader) startCommand() {
	r.wantsProgram, r.inWord, r.inComment, r.rereads = true, false, false, 0
}

// startWord looks at the word with which rest begins, and reports whether it is a command's name.
func (r *shellReader) startWord(rest string) bool {
	length := 0
	for length < len(rest) && isNameByte(rest[length]) {
		length++
	}
	name := rest[:length]
	if StartsShell(name) {
		r.rereads = min(r.rereads+1, allSpent)
	}
	r.inComment = rest[0] == '#'
	isAssignment := name != "" && strings.HasPrefix(rest[length:], "=")
	if !r.wantsProgram || isAssignment || r.inComment {
		return false
	}
	r.wantsProgram = isWrapper(name)
	return true
}
