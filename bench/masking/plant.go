package main

import (
	"crypto/sha256"
	_ "embed"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// Nothing here comes from the masker's tables. A line is a password setting if it has the form of a
// setting, its name has one of a few words anywhere, and its example value could be a password.
// The password in a URL or in SQL counts too.
var (
	forms = []*regexp.Regexp{
		regexp.MustCompile(`^[\s#;/]*(?:- |export )?["']?([$\w][\w.\-\[\]'"$>]*?)["']?(?:\s*(?:=>|=|:)\s*|\s+)` +
			`(?:"([^"]*)"|'([^']*)'|([^\s"';,=]+))[;,]?(?:\s+(?:#|//).*|\s*)$`),
		regexp.MustCompile(`^[\s#;]*([\w.-]+) ?= ?()$`),
		regexp.MustCompile(`<([\w.-]+)>([^<]*)</`),
		regexp.MustCompile(`<\w.*\s([\w.-]*(?i:password|secret))="([^"]*)"`),
		regexp.MustCompile(`([\w.-]*(?i:password|secret))(?:\s*:?=\s*| )(?:"([^"]+)"|'([^']+)')`),
		regexp.MustCompile(`\s((?i:password))=([^\s"',;]+)`),
		regexp.MustCompile(`((?i:identified by|password\()) ?'([^']+)'`),
		regexp.MustCompile(`(://)[^\s/:@]+:([^\s/@]+)@`),
		regexp.MustCompile(`define\(\s*['"](\w+)['"],\s*['"]([^'"]*)['"]`),
	}
	passwordName = regexp.MustCompile(`(?i)pass|secret|pw|psk|credential|identified by|://`)
	otherValue   = regexp.MustCompile(`(?i)^(yes|no|true|false|on|off|-?\d{1,3}[a-z]?|[/$%@{\[(|].*|array\(.*)$`)
)

// notPasswords has the names, or whole lines, that pass those tests and hold no password. It is model-labelled.
//
//go:embed not-passwords.txt
var notPasswords string

// passwordIn finds the value of a password setting, which may be commented out.
func passwordIn(line string) (start, end int, found bool) {
	if !passwordName.MatchString(line) {
		return 0, 0, false
	}
	labelled := strings.Split(notPasswords, "\n")
	for _, form := range forms {
		at := form.FindStringSubmatchIndex(line)
		if at == nil {
			continue
		}
		name, value := line[at[2]:at[3]], slices.DeleteFunc(at[4:], func(i int) bool { return i < 0 })
		isOther := slices.Contains(labelled, name) || slices.Contains(labelled, strings.Join(strings.Fields(line), " "))
		if passwordName.MatchString(name) && !isOther && !otherValue.MatchString(line[value[0]:value[1]]) {
			return value[0], value[1], true
		}
	}
	return 0, 0, false
}

// newSecret gives a setting the same secret on each run, of one of five kinds.
func newSecret(setting string) string {
	const small, capitals, digits = "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789"
	random := rand.New(rand.NewChaCha8(sha256.Sum256([]byte(setting))))
	draw := func(alphabet string, length int) string {
		text := make([]byte, length)
		for i := range text {
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(text)
	}
	kinds := []string{
		draw(small+capitals+digits, 20), draw(digits+"abcdef", 32), draw(small, 8) + draw(digits, 2), draw(small, 12),
		draw(small+capitals, 5) + draw("!@%^*+&$", 2) + draw(small+digits, 7),
	}
	return kinds[random.IntN(len(kinds))]
}
