package scan

import "strings"

// byName has the rules that find a value by the name that stands before it.
type byName struct{ *scanner }

// named reads what follows a secret name. Without a sign of a value the name is only a word, as in
// "password expired".
func (s byName) named(name word) int {
	if s.isPAMRule(name) {
		return 0
	}
	rules := [...]func(byName, word) int{
		byName.option, byName.xml, byName.valueField, byName.phpConstant, byName.erlangTuple, byName.assignment,
	}
	for _, read := range rules {
		if next := read(s, name); next > 0 {
			return next
		}
	}
	return s.setting(name)
}

// isPAMRule reports "password requisite pam_pwquality.so", where the word is the rule's type. PAM and a diff may each put "-" before it.
func (s byName) isPAMRule(name word) bool {
	if strings.TrimLeft(name.text, "-") != "password" || !isBlank(s.at(name.end)) {
		return false
	}
	control := s.nextWord(name)
	if oneOf(control.text, "required", "requisite", "sufficient", "optional", "include", "substack") {
		return isBlank(s.at(control.end))
	}
	return s.has(control.start, "[success=") || s.has(control.start, "[default=")
}

// erlangTuple reads {default_pass, <<"x">>} and {password, "x"}, as in the configs of RabbitMQ and ejabberd.
func (s byName) erlangTuple(name word) int {
	comma := s.skipBlanks(name.end)
	if s.at(s.skipBlanksBack(name.start)-1) != '{' || s.at(comma) != ',' {
		return 0
	}
	secret := s.quotedOnly(s.skip(comma+1, " \t\r\n<"))
	if secret.isEmpty() || s.at(s.skip(secret.after(), " \t\r\n>")) != '}' {
		return 0
	}
	return s.addNamed(name.text, secret)
}

// option reads "--password x".
func (s byName) option(name word) int {
	if name.text[0] != '-' || s.at(name.start-1) == '|' || s.isRemovedLine(name) {
		return 0
	}
	secret := s.nextArgument(name.end)
	if oneOf(s.textOf(secret), "to", "is", "or", "and", "option", "flag", "argument", "requires", "must", "was", "via") {
		return 0 // prose about the option
	}
	return s.addNamed(name.text, secret)
}

// isRemovedLine tells a diff's "-password required" from an option.
func (s byName) isRemovedLine(name word) bool {
	return s.at(name.start-1) == '\n' && s.at(name.start-2) != '\\' && s.at(name.start+1) != '-'
}

// phpConstant reads define('DB_PASSWORD', 'x').
func (s byName) phpConstant(name word) int {
	if !isQuote(s.at(name.start-1)) || !s.has(name.start-len("define('"), "define(") && !s.has(name.start-len("define( '"), "define( ") {
		return 0
	}
	return s.addNamed(name.text, s.quotedOnly(s.skip(name.end+1, ", \t")))
}

// assignment reads "=x", ": x", "': 'x'", "'] = 'x'" and " => x".
func (s byName) assignment(name word) int {
	closing := len(s.quoteAt(name.end))
	if closing > 0 && s.at(name.end+closing) == ']' {
		closing++
	}
	sign := s.skipBlanks(name.end + closing)
	if s.at(sign) != '=' && s.at(sign) != ':' || s.endsPath(name, sign) {
		return 0
	}
	after := sign + 1
	if s.has(sign, "=> ") || s.has(sign, "=>'") || s.has(sign, `=>"`) || s.has(sign, ":= ") || s.has(sign, ":: ") {
		after++ // the last is LDIF's, before base64
	}
	from := s.skipBlanks(after)
	switch {
	case s.at(after) == s.at(sign): // a comparison, or a scope as in Token::new
		return 0
	case endsIn(name.text, "authorization"):
		return s.authorization(name, from)
	case closing > 0:
		if s.at(name.start-1) == ' ' && s.quoteAt(from) == "" { // can't open "my secret": not found
			return 0
		}
		if name.text[0] == '-' && s.at(from) == '{' { // a block that describes an option
			return 0
		}
		return s.addNamed(name.text, s.operand(from, ",}"))
	case s.at(sign) == ':':
		return s.afterColon(name, after)
	case sign == name.end && after == sign+1:
		return s.afterEquals(name, after)
	case !s.startsLine(name.start):
		return s.addNamed(name.text, s.operand(from, ""))
	}
	if line := s.restOfLine(from); !s.describes(name, line) {
		return s.addNamed(name.text, line)
	}
	return 0
}

// describes reports a comment that explains a setting, as in "# password: The user's password".
func (s byName) describes(name word, line extent) bool {
	if line.isEmpty() || line.isQuoted() || !s.has(s.skipBlanksBack(name.start)-1, "#") {
		return false
	}
	first := s.wordAt(line.start)
	return isUpper(s.at(line.start)) && IsWording(strings.ReplaceAll(first.text, "-", " ")) &&
		isLetter(s.at(s.skip(first.end, ", "))) && first.end < line.end
}

// endsPath tells "/etc/passwd: ASCII text" from a Windows option such as " /password:x".
func (s byName) endsPath(name word, sign int) bool {
	return s.at(name.start-1) == '/' && s.at(sign) == ':' && (!isBlank(s.at(name.start-2)) || isBlank(s.at(sign+1)))
}

// afterEquals reads the value of name=value.
func (s byName) afterEquals(name word, from int) int {
	if isBlank(s.at(from)) { // in a shell, the variable is empty and a command follows
		secret := s.operand(s.skipBlanks(from), "")
		isWords := strings.Trim(s.textOf(secret), "abcdefghijklmnopqrstuvwxyz/._-") == ""
		if s.reading == AsCommand || isWords || !s.startsLine(name.start) || !s.isLastOnLine(secret.after()) {
			return 0
		}
		return s.addNamed(name.text, secret)
	}
	stops := ""
	switch s.at(name.start - 1) {
	case '?', '&':
		stops = "&#"
	case ';', ',':
		if !s.startsLine(name.start) {
			stops = s.text[name.start-1 : name.start]
		}
	}
	return s.addNamed(name.text, s.operand(from, stops))
}

// afterColon must tell YAML and headers from prose, such as "Invalid token: expired" and
// "passwd: password updated successfully".
func (s byName) afterColon(name word, after int) int {
	from := s.skipBlanks(after)
	bare := strings.TrimPrefix(name.text, "-") // a diff's mark
	isProgram := bare == "passwd" || bare == "base-passwd"
	if name.text == "PASS" || from == after && (isProgram || s.isPartOfName(name, from)) {
		return 0
	}
	if from > after && s.startsLine(name.start) {
		if among(s.at(from), "|>") && s.isLastOnLine(s.skip(from+1, "+-")) {
			return s.yamlBlock(name, s.skip(from+1, "+- \r"))
		}
		line := s.restOfLine(from)
		text := s.textOf(line)
		isProse := isProgram || bare == "Password" || bare == "Token"
		readsAsProse := isProse && !line.isQuoted() && (strings.Contains(text, " ") || StockValue(bare, text) || isProgram && IsPlainWord(text))
		if s.describes(name, line) {
			return 0
		}
		if !readsAsProse {
			return s.addNamed(name.text, line)
		}
	}
	if s.closesQuote(from) { // a prompt: read -p "Password: " x
		return 0
	}
	secret := s.operand(from, "")
	text := s.textOf(secret)
	inMap := s.at(name.start-1) == '{' || s.at(name.start-2) == ',' || s.at(name.start-1) == '/'
	isSetting := inMap || strings.ContainsAny(bare, "_-") || secret.isQuoted() && bare != "token"
	if !isProgram && isSetting || LooksRandom(text) && !StockValue(bare, text) {
		return s.addNamed(name.text, secret)
	}
	return 0
}

// isPartOfName reports a colon within a longer name: a list of ciphers, Python's module:function,
// or a quoted "resource:verb".
func (s byName) isPartOfName(name word, afterColon int) bool {
	rest := s.wordAt(afterColon)
	isQuoted := isQuote(s.at(name.start-1)) && isQuote(s.at(rest.end)) && strings.Contains(name.text, "_")
	isFunction := strings.Count(name.text, ".") > 1 && strings.Contains(rest.text, "_") && s.has(name.start-len("= "), "= ")
	return strings.HasSuffix(name.text, "PSK") || isFunction || (isQuoted || strings.Contains(name.text, ".")) && IsWording(rest.text)
}

// yamlBlock reads the lines after end that are indented further than the name.
func (s byName) yamlBlock(name word, end int) int {
	if s.reading == AsCommand { // there the lines may be commands, and the "|" a pipe
		return s.base64Lines(end)
	}
	column := 0
	for name.start-column > 0 && s.at(name.start-column-1) != '\n' {
		column++
	}
	block := extent{form: ownAlphabet}
	for s.at(end) == '\n' {
		from := s.skipBlanks(s.skip(end+1, "+-"))
		if from-end-1 <= column {
			break
		}
		if block.start == 0 {
			block.from, block.start = from, from
		}
		block.end = from
		for !s.endsLine(block.end) {
			block.end++
		}
		end = s.skip(block.end, "\r")
	}
	return s.add(block)
}

// authorization keeps the scheme of a header, and takes its credentials.
func (s byName) authorization(name word, from int) int {
	quote := s.quoteAt(from)
	scheme := s.wordAt(from + len(quote))
	switch {
	case isBlank(s.at(scheme.end)) && oneOf(scheme.text, "bearer", "basic", "token", "negotiate", "ntlm", "apikey", "bot", "splunk"):
		return s.addNamed("", s.bare(s.skipBlanks(scheme.end), ""))
	case oneOf(scheme.text, "failed", "denied", "required", "error"):
		return 0
	case quote != "":
		return s.addNamed("", s.operand(from, ""))
	case isQuote(s.at(name.start - 1)): // a scheme that we do not know: all up to the header's closing quote
		header := s.quoted(name.start-1, s.text[name.start-1:name.start])
		header.start = min(from, header.end)
		header.from, header.form = header.start, anyText
		return s.addNamed("", header)
	case s.startsLine(name.start):
		return s.addNamed("", s.restOfLine(from))
	}
	if IsPlainWord(scheme.text) && isBlank(s.at(scheme.end)) {
		if credentials := s.bare(s.skipBlanks(scheme.end), ""); LooksRandom(s.textOf(credentials)) {
			return s.addNamed("", credentials)
		}
	}
	return s.addNamed("", s.bare(from, ""))
}

// setting reads a name and a value with only blanks between them: SQL's PASSWORD 'x' and
// PASSWORD('x'), a .netrc's "password x", and a line such as `secret "x";`.
func (s byName) setting(name word) int {
	bare := strings.TrimPrefix(name.text, "-")
	isPassword := endsIn(bare, "password")
	if isPassword && s.at(name.end) == '(' && oneOf(bare, "password", "old_password") {
		return s.addNamed(bare, s.quotedOnly(name.end+1))
	}
	from := s.skipBlanks(name.end)
	if from == name.end || oneOf(bare, "pass", "passwd", "pwd") || among(s.at(from), "=:") {
		return 0
	}
	startsLine := s.startsLine(name.start)
	if quoted := s.quotedOnly(from); !quoted.isEmpty() && (isPassword || startsLine) && !s.closesQuote(from) {
		return s.addNamed(bare, quoted)
	}
	if !isPassword && !startsLine {
		return 0
	}
	secret := s.bare(from, "")
	text := s.textOf(secret)
	isSetting := s.isLastOnLine(secret.end) && ((LooksRandom(text) || isCompound(bare)) && startsLine || looksGenerated(text))
	isRemark := strings.HasPrefix(text, "(") && strings.HasSuffix(text, ")")
	isAttribute := s.at(name.start-1) == '<' && strings.Contains(text, `="`)
	if isSetting && !isRemark && !isAttribute || s.inNetrc && bare == "password" {
		return s.addNamed(bare, secret)
	}
	return 0
}

// isCompound reports a name that is no word of a sentence, such as MYSQL_PASSWORD or BindPassword.
func isCompound(name string) bool {
	hasInnerCapital := name[1:] != strings.ToLower(name[1:])
	return hasInnerCapital && (strings.Contains(name, "_") || name != strings.ToUpper(name))
}
