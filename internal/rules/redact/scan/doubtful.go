package scan

import (
	"encoding/base64"
	"strings"
)

// doubtfulNames end the names that hold a secret only if the value has a certain form. Each row's
// function says where in the value the secret begins: at len(text) if none does.
var doubtfulNames = [...]struct {
	ending   string
	secretAt func(name, text string) int
}{
	{"auth", passwordOfLogin}, // wsrep_sst_auth = sst:x
	{"encrypt", gossipKey},    // Consul, Nomad and Serf
}

// doubtfulRow returns -1 for any other name.
func doubtfulRow(name string) int {
	for i := range doubtfulNames {
		ending := doubtfulNames[i].ending
		if at := len(name) - len(ending); at >= 0 && lower(name[at]) == ending[0] && strings.EqualFold(name[at:], ending) {
			return i
		}
	}
	return -1
}

// SecretAt says where a secret begins in the value of a key that is no [SecretName]: at len(text) if none does.
func SecretAt(name, text string) int {
	if !mayEndName(name) {
		return len(text)
	}
	if row := doubtfulRow(name); row >= 0 {
		return doubtfulNames[row].secretAt(name, text)
	}
	return len(text)
}

// doubtful reads the value of such a name, in a setting or as an option.
func (s byName) doubtful(name word) int {
	closing := len(s.quoteAt(name.end))
	sign := s.skipBlanks(name.end + closing)
	from := s.skipBlanks(sign + 1)
	var value extent
	switch {
	case s.at(sign) == '=' && sign == name.end && from > sign+1 && s.reading == AsCommand: // a command follows an empty variable
		return 0
	case s.at(sign) == '=', s.at(sign) == ':' && (from > sign+1 || closing > 0):
		value = s.quotedOnly(from)
		if value.isEmpty() {
			value = s.shortWord(from)
		}
	case name.text[0] == '-':
		value = s.nextArgument(name.end)
	}
	text := s.textOf(value)
	return s.addNamed("", value.without(SecretAt(name.text, text)))
}

// shortWord is [scanner.bare] for a value that is often none, and so must not be read again for each name in it.
func (s byName) shortWord(start int) extent {
	if start < s.noWordBefore {
		return extent{}
	}
	e := s.bare(start, "")
	s.noWordBefore = e.end
	return e
}

// passwordOfLogin tells user:password from host:port, a URL, and a method with its argument.
func passwordOfLogin(name, text string) int {
	const longestPort = 5
	user, password, _ := strings.Cut(text, ":")
	local, _, _ := strings.Cut(user, "@")
	switch {
	case !IsName(local), password == "", password[0] == '/', isNumber(password) && len(password) <= longestPort, isReference(password):
	case oneOf(user, "rule", "role", "file", "env", "egg", "unix", "inet", "tcp", "pam", "ldap", "sasl", "arn", "urn"):
	case IsWording(password) && (strings.Contains(user, ".") && user == local || oneOf(name, "auth")): // Python's module:function
	default:
		return len(user) + len(":")
	}
	return len(text)
}

// gossipKey takes a key for AES in base64.
func gossipKey(_, text string) int {
	const aes128, aes192, aes256 = 24, 32, 44
	if len(text) != aes128 && len(text) != aes192 && len(text) != aes256 || !strings.HasSuffix(text, "=") && !LooksLikeKey(text) {
		return len(text)
	}
	if _, err := base64.StdEncoding.DecodeString(text); err != nil {
		return len(text)
	}
	return 0
}
