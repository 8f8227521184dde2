package scan

import (
	"math"
	"regexp"
	"slices"
	"strings"
)

// A name is a secret's if it ends in one of these, whatever its case and separators. Only the end
// counts, as password_file and token_expire are about a secret without being one.
const (
	secretEndings = "password passwords passwordin passwd passphrase passcode passwordhash pass pwd pw psk " +
		"secret secrets secretid secretkeybase credentials token authtok authorization " +
		"apikey privatekey privkey secretkey accesskey accountkey authkey encryptionkey signingkey licensekey sharedkey " +
		"activationkey authsalt noncekey noncesalt loggedinkey loggedinsalt"
	innocentEndings = "nopasswd nopassword chpasswd htpasswd oldpwd nexttoken pagetoken " +
		"proxypass cgipass wsgipass grpcpass firstpass askpass getpass pgpass keepass lastpass multipass " +
		"bypass compass overpass underpass surpass trespass lowpass highpass bandpass"
)

// endings holds those that end in one letter.
type endings struct{ secret, innocent []string }

// endingsByLetter sorts the endings by their last letter.
var endingsByLetter = func() (table [256]endings) {
	for ending := range strings.FieldsSeq(secretEndings) {
		e := &table[ending[len(ending)-1]]
		e.secret = append(e.secret, ending)
	}
	for ending := range strings.FieldsSeq(innocentEndings) {
		e := &table[ending[len(ending)-1]]
		e.innocent = append(e.innocent, ending)
	}
	return table
}()

// lastLetters has, by the last two letters of each secret or doubtful ending, a bit for each byte that may stand before them.
var lastLetters = func() (table [tableRows][tableRows]uint32) {
	all := strings.Fields(secretEndings)
	for _, row := range doubtfulNames {
		all = append(all, row.ending)
	}
	for _, ending := range all {
		pair := len(ending) - 2
		before := &table[ending[pair]%tableRows][ending[pair+1]%tableRows]
		if pair == 0 {
			*before = math.MaxUint32
			continue
		}
		for _, c := range []byte{ending[pair-1], '_', '-', '.', ' '} {
			*before |= 1 << (c % tableRows)
		}
	}
	return table
}()

// withoutNumber drops the 2 of password_2.
func withoutNumber(name string) string {
	end := len(name)
	for end > 0 && (isDigit(name[end-1]) || name[end-1] == '_') {
		end--
	}
	return name[:end]
}

func mayEndName(name string) bool {
	const shortestName = 3
	name = withoutNumber(name)
	at := len(name) - shortestName
	return at >= 0 && lastLetters[name[at+1]%tableRows][name[at+2]%tableRows]>>(name[at]%tableRows)&1 != 0
}

// SecretName reports whether a key, variable or option names a secret.
func SecretName(name string) bool {
	if !mayEndName(name) {
		return false
	}
	name = withoutNumber(name)
	e := &endingsByLetter[lower(name[len(name)-1])]
	return endsIn(name, e.secret...) && !endsIn(name, e.innocent...) && !isSwitch(name)
}

// isSwitch recognises options that take no value, such as adduser's --disabled-password.
func isSwitch(name string) bool {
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
			} else if lower(c) != ending[left-1] {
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

// Harmless reports that a text under a secret name is no secret after all.
func Harmless(name, text string) bool {
	switch {
	case text == "" || oneOf(text, "0", "1", "-1", "true", "false", "yes", "no", "none", "null", "nil", "on", "off"):
		return true
	case strings.HasPrefix(strings.TrimLeft(text, "("), "rule:"), strings.HasPrefix(strings.TrimLeft(text, "("), "role:"):
		return true // a policy of OpenStack's, which says who may handle the secret
	case oneOf(name, "pwd"): // the working directory, unless ODBC's password
		return text[0] == '/' || len(text) > 2 && text[1] == ':'
	case oneOf(name, "pass"): // fstab's last column, or a count of tests
		return len(text) <= 3 && isNumber(text)
	}
	return false
}

// StockValue recognises what Salt's own functions report under the key "passwd": user.info's
// placeholder, and the versions of the packages of that name.
func StockValue(name, text string) bool {
	return (name == "passwd" || name == "base-passwd") && (text == "x" || isVersion(text))
}

// longestKnownForm keeps the patterns below away from long values, which are none of these things.
const longestKnownForm = 200

var (
	version = regexp.MustCompile(`^(\d+:|v)?\d+(\.\d+)+([-+~][\w.+~-]+|(ubuntu|build|rc)[\d.]+)?$`)
	// reference is a variable of a shell, a template or a config file, where the secret is not.
	reference = regexp.MustCompile(`^(\$([A-Z_][A-Z_]+\d?|[a-z_]+((->|\[|/).*|\$)?|\d|\{[\w.:-]+\}|\(\w+\))|` +
		`%\(\w+\)s|%[A-Z_]+%|%[a-z]|%\{.*\}|\{ ?(Ref|get_param): \w+ ?\}|@[A-Z_]+@|\{\{ .* \}\}|<%=.*%>)$`)
	path = regexp.MustCompile(`^~?(/\.?[a-z][a-z0-9._-]*){2,}/?$`)
)

func isVersion(text string) bool {
	return text != "" && (isDigit(text[0]) || text[0] == 'v') && len(text) < longestKnownForm && version.MatchString(text)
}

func isReference(text string) bool {
	return text != "" && among(text[0], "$%@{<") && len(text) < longestKnownForm && reference.MatchString(text)
}

func isPath(text string) bool {
	return text != "" && among(text[0], "/~") && len(text) < longestKnownForm && path.MatchString(text)
}

// saysWhereToLook reports a value that tells a program how to get the secret: a query, a command,
// a file with options, a key in a device, or an attribute of LDAP's.
func saysWhereToLook(text string) bool {
	end := strings.IndexAny(text, " ,")
	if end < 0 {
		isInDevice := strings.HasPrefix(text, "pkcs11:") && !strings.Contains(text, "pin-value")
		return isInDevice || slices.Contains(ldapAttributes, text)
	}
	switch first := text[:end]; first {
	case "SELECT":
		return strings.Contains(text, "FROM ")
	case "UPDATE":
		return strings.Contains(text, "SET ")
	default:
		return isPath(first) && (text[end] == ',' || strings.Contains(first, "bin/"))
	}
}

var ldapAttributes = []string{"userPassword", "clearPassword", "unicodePwd", "sambaNTPassword"}

// IsPlainWord reports a word as it stands in a sentence: a few letters, of which only the first may be a capital.
func IsPlainWord(text string) bool {
	const longestWord = 12
	if text == "" || len(text) > longestWord || !isLetter(text[0]) {
		return false
	}
	return strings.Trim(text[1:], "abcdefghijklmnopqrstuvwxyz") == ""
}

// IsWording reports a text of nothing but words, such as a phrase or the name of a function.
func IsWording(text string) bool {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(" _:,.*/()", r) }) {
		if !IsPlainWord(word) && (word != strings.ToUpper(word) || !IsPlainWord(strings.ToLower(word))) {
			return false
		}
	}
	return true
}

// IsSetting reports a value that is most likely no secret, if nothing says that it is one.
func IsSetting(text string) bool { return IsPlainWord(text) || isVersion(text) }

// LooksRandom reports a word that is unlikely to be prose.
func LooksRandom(word string) bool {
	return len(word) >= 16 || len(word) >= 6 && strings.ContainsAny(word, "0123456789!@#$%^&*+=")
}

// looksGenerated is stricter: it takes capitals or signs, beside digits and small letters.
func looksGenerated(word string) bool {
	const shortest, longEnough = 8, 20
	hasDigit := strings.ContainsAny(word, "0123456789")
	isMixed := word != strings.ToLower(word) && word != strings.ToUpper(word)
	return len(word) >= shortest && hasDigit && isMixed || len(word) >= longEnough && (hasDigit || isMixed)
}

// LooksLikeKey reports a text with a part in which capitals, small letters and digits take turns,
// unlike a commit's hash, a ticket or a name in CamelCase. The id of an AWS key counts too.
func LooksLikeKey(text string) bool {
	const shortest, awsKeyID = 10, 20
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(" -_./:,", r) }) {
		turns := 0
		for i := 1; i < len(part); i++ {
			last, c := part[i-1], part[i]
			if isDigit(last) != isDigit(c) || isLetter(last) != isLetter(c) || !isUpper(last) && isUpper(c) {
				turns++
			}
		}
		isMixed := part != strings.ToLower(part) && part != strings.ToUpper(part)
		isAWS := len(part) == awsKeyID && (strings.HasPrefix(part, "AKIA") || strings.HasPrefix(part, "ASIA"))
		if isAWS || len(part) >= shortest && isMixed && 4*turns >= len(part) {
			return true
		}
	}
	return false
}
