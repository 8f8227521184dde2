package redact

import "strings"

// span is the place of a secret in a text.
type span struct{ start, end int }

// scanner finds secrets by the syntax around them, in one pass over the words of a text.
type scanner struct {
	text  string
	spans []span
	tool  tool // the program whose command line is being read

	unclosed int // how many brackets were searched in vain for their partner
}

// scan allocates nothing unless it finds a secret.
func scan(text string) []span {
	s := scanner{text: text}
	for i := 0; i < len(text); {
		c := text[i]
		if !isNameByte(c) {
			if c == '\n' && s.at(i-1) != '\\' || c == ';' || c == '|' || c == '&' && s.at(i+1) == '&' {
				s.tool = tool{}
			}
			i++
			continue
		}
		start := i
		for i < len(text) && isNameByte(text[i]) {
			i++
		}
		i = max(i, s.word(start, i))
	}
	return s.spans
}

// at is 0 outside the text.
func (s *scanner) at(i int) byte {
	if i < 0 || i >= len(s.text) {
		return 0
	}
	return s.text[i]
}

// add records a secret. Like each method that reads on from a word, it returns the position
// from which to go on, or 0 if it found nothing.
func (s *scanner) add(secret span) int {
	if secret.end <= secret.start {
		return 0
	}
	s.spans = append(s.spans, secret)
	return secret.end
}

func (s *scanner) addNamed(name string, secret span) int {
	if harmless(name, s.text[secret.start:secret.end]) {
		return secret.end
	}
	return s.add(secret)
}

func (s *scanner) word(start, end int) int {
	word := s.text[start:end]
	switch {
	case s.at(end) == ':' && strings.HasPrefix(s.text[end:], "://"):
		return s.url(word, end+len("://"))
	case strings.HasSuffix(word, "-----BEGIN"):
		return s.privateKey(end)
	case word[0] == '-' && s.at(start-1) != '|':
		if next := s.flag(start, end); next > 0 {
			return next
		}
	case word == "Bearer" && s.at(end) == ' ':
		if secret := s.bare(end+1, ""); secret.end-secret.start >= 16 {
			return s.add(secret)
		}
	case word == "pillar" && s.at(end) == '=':
		return s.addNamed(word, s.operand(end+1, ""))
	default:
		s.noteTool(start, end)
	}
	if secretName(word) {
		return s.assignment(start, end)
	}
	return 0
}

func (s *scanner) noteTool(start, end int) {
	named := toolNamed(s.text[start:end])
	if named.flag == "" || !isBlank(s.at(end)) && !isQuote(s.at(end)) {
		return
	}
	before := s.text[:start]
	isData := s.at(start-1) == '/' && !strings.HasSuffix(before, "bin/") && !strings.HasSuffix(before, "./") ||
		strings.HasSuffix(before, "-name ") || strings.HasSuffix(before, "-user ")
	if !isData {
		s.tool = named
	}
}

// toolOption reads an option through which the current tool takes a secret.
func (s *scanner) toolOption(start, end int) int {
	word, current := s.text[start:end], s.tool
	s.tool = current.afterSecret()
	var secret span
	switch {
	case !current.isLong(word) && (len(word) > len(current.flag) || s.attached(end)):
		secret = s.operand(start+len(current.flag), "")
	case s.at(end) == '=':
		secret = s.operand(end+1, "")
	case !current.attachedOnly:
		secret = s.nextArgument(end)
	}
	secret.start += current.secretOffset(s.text[secret.start:secret.end])
	s.add(secret)
	return secret.end
}

// flag reads "--password x", and the short options of the current tool.
func (s *scanner) flag(start, end int) int {
	word := s.text[start:end]
	if s.tool.owns(word) {
		return s.toolOption(start, end)
	}
	if !secretName(word) {
		return 0
	}
	secret := s.nextArgument(end)
	argument := s.text[secret.start:secret.end]
	if oneOf(argument, "to", "is", "or", "and", "option", "flag", "argument", "requires", "must", "was", "via") {
		return 0 // prose about the flag
	}
	return s.addNamed(word, secret)
}

// attached tells the quote in -p'x' from the one that closes '-p' or "mysql -p".
func (s *scanner) attached(i int) bool {
	c := s.at(i)
	return c != 0 && !isSpace(c) && c != ';' && !s.closesQuote(i) && !strings.HasPrefix(s.text[i:], stateSeparator)
}

// nextArgument finds the value after a flag, on a command line or in a printed list.
func (s *scanner) nextArgument(end int) span {
	i := end
	if quote := s.quoteAt(i); quote != "" && s.at(i+len(quote)) == ',' {
		i = s.skipBlanks(i + len(quote) + 1)
		if s.quoteAt(i) == "" {
			return span{}
		}
		return s.operand(i, "")
	}
	i = s.skipBlanks(i)
	if s.at(i) == '\\' && s.at(i+1) == '\n' {
		i = s.skipBlanks(i + 2)
	}
	if i == end || s.at(i) == '=' && isBlank(s.at(i+1)) || among(s.at(i), "|<>") && isBlank(s.at(i+1)) || s.at(i) == '&' && s.at(i+1) == '&' ||
		s.at(i) == '-' && (s.at(i+1) == '-' || !isNameByte(s.at(i+2))) {
		return span{}
	}
	return s.operand(i, "")
}

// url masks the password in scheme://user:password@host, or a token in the user's place.
func (s *scanner) url(scheme string, start int) int {
	const longestCredentials, shortestToken = 4096, 20
	colon, sign := -1, -1
	for i := start; i < min(len(s.text), start+longestCredentials); i++ {
		c := s.text[i]
		// An unescaped "/" may be part of a password, but not after a host or a port.
		endsHost := among(c, "/?#,'") && (colon < 0 || sign >= 0 || strings.Trim(s.text[colon+1:i], "0123456789") == "")
		if endsHost || isSpace(c) || c == '"' || c == '[' && i == start || c == '/' && s.at(i+1) == '/' || c == '|' && s.at(i-1) == '_' {
			break
		}
		if c == '@' {
			sign = i
		} else if c == ':' && colon < 0 && sign < 0 {
			colon = i
		}
	}
	if sign < 0 {
		return 0
	}
	if colon < 0 {
		colon = sign
	}
	password := s.text[min(colon+1, sign):sign]
	if colon-start >= shortestToken && strings.Contains(scheme, "http") && oneOf(password, "", "x-oauth-basic") {
		return s.add(span{start, colon})
	}
	return s.add(span{colon + 1, sign})
}

// privateKey masks the body of a PEM block, to the end of the text if it is cut short.
func (s *scanner) privateKey(afterBegin int) int {
	const dashes, longestLabel = "-----", 40
	label, _, closed := strings.Cut(s.text[afterBegin:min(len(s.text), afterBegin+longestLabel)], dashes)
	if !closed || !strings.Contains(label, "PRIVATE KEY") {
		return 0
	}
	start := afterBegin + len(label) + len(dashes)
	body, _, _ := strings.Cut(s.text[start:], dashes+"END")
	trimmed := strings.TrimLeft(body, " \r\n")
	start += len(body) - len(trimmed)
	return s.add(span{start, start + len(strings.TrimRight(trimmed, " \r\n"))})
}
