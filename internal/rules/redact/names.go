package redact

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// packageVersion tells the package "passwd" at 1:4.13+dfsg1-1 from a password.
var packageVersion = regexp.MustCompile(`^(\d+:)?\d+(\.\d+)+([-+~][\w.+~-]+|(ubuntu|build)[\d.]+)?$`)

// secretName reports whether a key, variable or flag names a secret. Only its end counts, as
// password_file and token_expire are about a secret without being one.
func secretName(name string) bool {
	for name != "" && (isDigit(name[len(name)-1]) || name[len(name)-1] == '_') {
		name = name[:len(name)-1]
	}
	return len(name) >= 3 && secretEnding(name) && !switchName(name)
}

func secretEnding(name string) bool {
	switch name[len(name)-1] | 0x20 { // the last letter rules out most names at once
	case 'd':
		return endsIn(name, "password", "passwd", "secretid") && !endsIn(name, "nopasswd", "chpasswd", "htpasswd") ||
			lastWord(name, "pwd")
	case 'e':
		return endsIn(name, "passphrase", "passcode", "secretkeybase")
	case 'h':
		return endsIn(name, "passwordhash")
	case 'k':
		return lastWord(name, "psk")
	case 'n':
		return endsIn(name, "token", "authorization") && !endsIn(name, "nexttoken", "pagetoken")
	case 's':
		return endsIn(name, "passwords", "secrets", "credentials", "sshpass", "dbpass") ||
			lastWord(name, "pass") && !endsIn(name, "proxypass", "cgipass", "wsgipass", "grpcpass", "firstpass")
	case 't':
		return endsIn(name, "secret")
	case 'w':
		return endsIn(name, "bindpw", "rootpw")
	case 'y':
		return endsIn(name, "apikey", "privatekey", "privkey", "secretkey", "accesskey", "accountkey",
			"authkey", "encryptionkey", "signingkey", "licensekey", "sharedkey")
	}
	return false
}

// switchName recognises options that take no value, such as adduser's --disabled-password.
func switchName(name string) bool {
	first, _, compound := strings.Cut(strings.TrimLeft(name, "-"), "-")
	return compound && oneOf(first, "no", "ask", "disabled", "with", "without", "skip", "show", "prompt")
}

// endsIn ignores case and separators, so "apikey" is the end of X-Api-Key and of API_KEY.
func endsIn(name string, endings ...string) bool {
	for _, ending := range endings {
		left := len(ending)
		for i := len(name) - 1; i >= 0 && left > 0; i-- {
			if c := name[i]; c == '_' || c == '-' || c == '.' || c == ' ' {
				continue
			} else if c|0x20 != ending[left-1] {
				break
			}
			left--
		}
		if left == 0 {
			return true
		}
	}
	return false
}

// lastWord finds "pass" in db_pass and dbPass, but not in bypass.
func lastWord(name, word string) bool {
	start := len(name) - len(word)
	if start < 0 || !strings.EqualFold(name[start:], word) {
		return false
	}
	return start == 0 || !isLetter(name[start-1]) || isUpper(name[start]) && !isUpper(name[start-1])
}

// harmless reports that a text under a secret name is no secret after all.
func harmless(name, text string) bool {
	switch {
	case text == "" || oneOf(text, "true", "false", "yes", "no", "none", "null", "nil", "on", "off"):
		return true
	case strings.EqualFold(name, "pwd"): // the working directory, unless ODBC's password
		return text[0] == '/' || len(text) > 2 && text[1] == ':'
	case strings.EqualFold(name, "pass"): // fstab's last column, or a count of tests
		return len(text) <= 3 && strings.Trim(text, "0123456789") == ""
	}
	return false
}

// stockValue recognises what Salt's own functions report under the key "passwd": user.info's
// placeholder, and the versions of the packages of that name.
func stockValue(name, text string) bool {
	return (name == "passwd" || name == "base-passwd") && (text == "x" || packageVersion.MatchString(text))
}

// oneOf ignores case.
func oneOf(word string, choices ...string) bool {
	for _, choice := range choices {
		if len(word) == len(choice) && strings.EqualFold(word, choice) {
			return true
		}
	}
	return false
}

// nameBytes is a table, since each byte of each result is looked up.
var nameBytes = func() (table [256]bool) {
	for c := range byte(utf8.RuneSelf) {
		table[c] = isAlphanumeric(c) || among(c, "_-.")
	}
	return table
}()

func isDigit(c byte) bool        { return '0' <= c && c <= '9' }
func isUpper(c byte) bool        { return 'A' <= c && c <= 'Z' }
func isLetter(c byte) bool       { return isUpper(c &^ 0x20) }
func isAlphanumeric(c byte) bool { return isLetter(c) || isDigit(c) }
func isNameByte(c byte) bool     { return nameBytes[c] }
func isBlank(c byte) bool        { return c == ' ' || c == '\t' }
func isSpace(c byte) bool        { return isBlank(c) || c == '\n' || c == '\r' }
func isQuote(c byte) bool        { return c == '"' || c == '\'' }
func among(c byte, set string) bool {
	return strings.IndexByte(set, c) >= 0
}
