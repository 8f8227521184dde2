package scan

import "strings"

// This file has the secrets whose name is the value of a neighbouring field, as in Kubernetes:
//
//	- name: DB_PASSWORD
//	  value: x

// IsNameField reports a field that holds the name of a setting.
func IsNameField(field string) bool {
	return oneOf(field, "name", "key", "ParameterKey", "ParameterName")
}

// IsValueField reports the field that holds that setting's value.
func IsValueField(field string) bool {
	return field == "value" || field == "Value" || field == "ParameterValue"
}

// valueField reads the field after the name's. A diff may have it twice, as it was and as it is.
func (s byName) valueField(name word) (next int) {
	if !s.isInNameField(name) {
		return 0
	}
	for i := name.end; ; {
		field := s.wordAt(s.skip(i, "\\\"', \t\r\n+-"))
		if !IsValueField(field.text) {
			return next
		}
		next = max(next, s.assignment(word{name.text, field.start, field.end}))
		if s.reading == AsCommand || !s.startsLine(s.skipBack(field.start, `"'`)) {
			return next
		}
		i = max(next, field.end)
		for !s.endsLine(i) {
			i++
		}
	}
}

func (s byName) isInNameField(name word) bool {
	const padding, longestField = "\\\"' \t", len("ParameterName")
	sign := s.skipBack(name.start, padding) - 1
	if !among(s.at(sign), ":=") {
		return false
	}
	end := s.skipBack(sign, padding)
	start := end
	for end-start <= longestField && isNameByte(s.at(start-1)) {
		start--
	}
	return IsNameField(strings.TrimPrefix(s.text[start:end], "-"))
}
