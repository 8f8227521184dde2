package scan

import "strings"

// xml reads the ways in which XML gives a name its value:
//
//	<password>x</password>
//	<entry key="password">x</entry>
//	<add key="password" value="x"/>
//	<name>password</name><value>x</value>
func (s byName) xml(name word) int {
	switch before := s.at(name.start - 1); {
	case s.opensTag(name):
		return s.xmlContent(name, name.end)
	case before == '>' && s.has(name.end, "</"):
		next := s.skip(s.wordAt(name.end+len("</")).end+len(">"), " \t\r\n+-")
		if s.at(next) == '<' && oneOf(s.wordAt(next+1).text, "value", "string", "param-value") {
			return s.xmlContent(name, next+1)
		}
	case isQuote(before) && s.at(name.end) == before && s.followsAttribute(name.start-1):
		if attribute := s.wordAt(s.skipBlanks(name.end + 1)); oneOf(attribute.text, "value") && s.at(attribute.end) == '=' {
			return s.addNamed(name.text, s.quotedOnly(attribute.end+1))
		}
		return s.xmlContent(name, name.end)
	}
	return 0
}

// followsAttribute reports that the quote at i opens an attribute that holds a setting's name.
func (s byName) followsAttribute(i int) bool {
	tail := s.text[max(i-len("name="), 0):i]
	return strings.HasSuffix(tail, "=") && endsIn(strings.TrimSuffix(tail, "="), "name", "key", "id")
}

// opensTag reports the name of an element, which may have a namespace before it.
func (s byName) opensTag(name word) bool {
	i := name.start - 1
	if s.at(i) == ':' {
		i--
		for isNameByte(s.at(i)) {
			i--
		}
	}
	return s.at(i) == '<'
}

// xmlContent reads the text of the element in whose opening tag i stands.
func (s byName) xmlContent(name word, i int) int {
	if i < s.noXMLBefore {
		return 0
	}
	for s.at(i) != '>' {
		if s.endsLine(i) || s.at(i) == '<' {
			s.noXMLBefore = i
			return 0
		}
		i++
	}
	const cdata = "<![CDATA["
	start, closer := s.skip(i+1, " \t\r\n"), "</"
	if s.has(start, cdata) {
		start, closer = start+len(cdata), "]]>"
	}
	end := start
	for !s.endsLine(end) && !s.has(end, closer) && (s.at(end) != '<' || closer != "</") {
		end++
	}
	s.noXMLBefore = end
	// Without its closing tag, <password> is a placeholder in a line of usage.
	if s.at(i-1) == '/' || !s.has(s.skip(end, " \t\r\n"), closer) {
		return 0
	}
	return s.addNamed(name.text, extent{from: start, start: start, end: end, form: anyText})
}
