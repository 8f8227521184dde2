package redact

import "strings"

// assignment reads what follows a secret name: "=x", ": x", "': 'x'" or " => x". Without
// such a sign the name is only a word, as in "password expired".
func (s *scanner) assignment(start, end int) int {
	name := s.text[start:end]
	quote := s.quoteAt(end)
	sign := s.skipBlanks(end + len(quote))
	if s.at(sign) != '=' && s.at(sign) != ':' || s.isPath(start, sign) {
		return 0
	}
	after := sign + 1
	if s.at(sign) == '=' && s.at(after) == '>' {
		after++
	}
	from := s.skipBlanks(after)
	switch {
	case s.at(after) == s.at(sign): // a comparison, or a scope as in Token::new
		return 0
	case endsIn(name, "authorization"):
		return s.authorization(from, s.at(start-1))
	case quote != "":
		if s.at(start-1) == ' ' && s.quoteAt(from) == "" { // can't open "my secret": not found
			return 0
		}
		return s.addNamed(name, s.operand(from, ",}"))
	case s.at(sign) == ':':
		return s.afterColon(start, name, after)
	case sign == end && after == sign+1:
		return s.afterEquals(start, name, after)
	case s.startsLine(start):
		return s.addNamed(name, s.restOfLine(from))
	}
	return s.addNamed(name, s.operand(from, ""))
}

// isPath tells "/etc/passwd: ASCII text" from a Windows option such as " /password:x".
func (s *scanner) isPath(start, sign int) bool {
	return s.at(start-1) == '/' && s.at(sign) == ':' && (!isBlank(s.at(start-2)) || isBlank(s.at(sign+1)))
}

func (s *scanner) afterEquals(start int, name string, from int) int {
	stops := ""
	switch s.at(start - 1) {
	case '?', '&':
		stops = "&#"
	case ';', ',':
		stops = s.text[start-1 : start]
	}
	return s.addNamed(name, s.operand(from, stops))
}

// afterColon must tell YAML and headers from prose, such as "Invalid token: expired" and
// "passwd: password updated successfully".
func (s *scanner) afterColon(start int, name string, after int) int {
	from := s.skipBlanks(after)
	isProgram := name == "passwd" || name == "base-passwd"
	if name == "PASS" || isProgram && from == after {
		return 0
	}
	if from > after && s.startsLine(start) {
		line := s.restOfLine(from)
		text := s.text[line.start:line.end]
		if oneOf(text, "|", "|-", "|+", ">", ">-") {
			return s.add(s.indentedBlock(start, line.end))
		}
		isProse := isProgram || name == "Password" || name == "Token"
		if !isProse || s.quoteAt(from) != "" || !strings.Contains(text, " ") && !stockValue(name, text) {
			return s.addNamed(name, line)
		}
	}
	if s.closesQuote(from) { // a prompt: read -p "Password: " x
		return 0
	}
	secret := s.operand(from, "")
	inMap := s.at(start-1) == '{' || s.at(start-2) == ',' || s.at(start-1) == '/'
	if !isProgram && (inMap || strings.ContainsAny(name, "_-") || s.quoteAt(from) != "" && name != "token") ||
		looksRandom(s.text[secret.start:secret.end]) && !stockValue(name, s.text[secret.start:secret.end]) {
		return s.addNamed(name, secret)
	}
	return 0
}

// looksRandom reports a word that is unlikely to be prose.
func looksRandom(word string) bool {
	return len(word) >= 16 || len(word) >= 6 && strings.ContainsAny(word, "0123456789!@#$%^&*+=")
}

// authorization keeps the scheme of a header, and masks its credentials.
func (s *scanner) authorization(from int, enclosing byte) int {
	quote := s.quoteAt(from)
	first := s.bare(from+len(quote), "")
	scheme := s.text[first.start:first.end]
	if isBlank(s.at(first.end)) && oneOf(scheme, "bearer", "basic", "token", "negotiate", "ntlm", "apikey", "bot", "splunk") {
		return s.add(s.bare(s.skipBlanks(first.end), ""))
	}
	if oneOf(scheme, "failed", "denied", "required", "error") {
		return 0
	}
	if quote != "" {
		return s.addNamed("", s.operand(from, ""))
	}
	// A scheme that we do not know: all up to the quote that the header may stand in.
	end := from
	for end < len(s.text) && !s.endsLine(end) && (!isQuote(enclosing) || s.text[end] != enclosing) {
		end++
	}
	return s.addNamed("", span{from, end})
}

// startsLine allows for indentation, and the marks of a diff, a list or a comment.
func (s *scanner) startsLine(i int) bool {
	for i > 0 && among(s.text[i-1], " \t+-#<>") {
		i--
	}
	return i == 0 || s.text[i-1] == '\n'
}

// indentedBlock finds the lines after end that are indented further than the key at start.
func (s *scanner) indentedBlock(start, end int) span {
	column := start - strings.LastIndexByte(s.text[:start], '\n') - 1
	var block span
	for end = s.skip(end, "\r "); s.at(end) == '\n'; end = s.skip(end, "\r ") {
		from := s.skipBlanks(s.skip(end+1, "+-"))
		if from-end-1 <= column {
			break
		}
		if block.start == 0 {
			block.start = from
		}
		for end = from; end < len(s.text) && !s.endsLine(end); {
			end++
		}
		block.end = end
	}
	return block
}
