package diagnose

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// fingerprintVersion starts each fingerprint. It must change with anything that gives a message another one.
const fingerprintVersion = "f1_"

const (
	fingerprintBytes = 8
	// varying stands for what differs between minions that have the same fault.
	varying = "\x00"
	digits  = "0123456789"
)

var (
	fingerprintForm = regexp.MustCompile(`^f\d+_[0-9a-f]{16}$`)
	number          = regexp.MustCompile(`^([(\[]?)\d+(?:\.\d+)?(\W*)$`)
	// varyingText is what varies wherever it stands.
	varyingText = regexp.MustCompile(strings.Join([]string{
		`\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b`, // a UUID
		`\d{4}[-/]\d\d[-/]\d\d`,
		`\d\d:\d\d:\d\d([.,]\d+)?(Z|[+-]\d\d:?\d\d)?`,
		`\b1[6-9]\d{8}(\d{3}|\.\d+)?\b`, // Unix time
		`\b20\d{18}\b`,                  // a jid
		`\b\d+(\.\d+)?m?s\b`,
		`\b\d{1,3}(\.\d{1,3}){3}\b`,
		`\b0x[0-9a-f]{9,}\b`, // an address in memory; Windows' error codes have eight digits
		`(?i:\bp?pid[=:]\d+)`,
		`\[\d{3,}\]:`, // a pid, as syslog writes it
		`/proc/\d+`,
		`__salt\.tmp\.\w+`, `[/\\]tmp(\w{8}|\.\w{10})\b`, // Salt's, Python's and mktemp's temporary names
	}, "|"))

	wordsBeforePID  = []string{"pid", "ppid", "process"}
	wordsBeforeCode = []string{"code", "retcode", "status", "errno", "error", "http", "signal"}
	timeUnits       = []string{"ms", "s", "sec", "second", "seconds", "milliseconds", "min", "minute", "minutes", "h", "hour", "hours"}
)

// IsFingerprint reports whether a text has the form of a fingerprint, of any version.
func IsFingerprint(text string) bool { return fingerprintForm.MatchString(text) }

// fingerprint names a fault. To join two faults is worse than to split one, so only what is known to vary is left out.
func fingerprint(code Code, r Root, message, minion string) string {
	if r.State != "" { // which counts as it is, even if a minion has the same name
		message = strings.Replace(message, strconv.Quote(r.State), "", 1)
	}
	host, _, _ := strings.Cut(minion, ".")
	words := strings.Fields(withoutName(withoutName(message, minion), host))
	steady := make([]string, len(words))
	for i := range words {
		steady[i] = steadyWord(words, i)
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %q %q %s", code, r.SLS, r.State, strings.Join(steady, " ")))
	return fingerprintVersion + hex.EncodeToString(sum[:fingerprintBytes])
}

// withoutName replaces a name where it is no part of a longer word. A name that is a number could be an exit code.
func withoutName(text, name string) string {
	if strings.Trim(name, digits) == "" || !strings.Contains(text, name) {
		return text
	}
	var rest strings.Builder
	for at := 0; at < len(text); {
		end := at + len(name)
		if strings.HasPrefix(text[at:], name) && !isAlphanumeric(text, at-1) && !isAlphanumeric(text, end) {
			rest.WriteString(varying)
			at = end
		} else {
			rest.WriteByte(text[at])
			at++
		}
	}
	return rest.String()
}

func isAlphanumeric(text string, at int) bool {
	if at < 0 || at >= len(text) {
		return false
	}
	c := text[at]
	return '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

// steadyWord gives a word of a message without what varies in it. Its neighbours say what a bare number is.
func steadyWord(words []string, i int) string {
	const punctuation = `.,:;()[]'"`
	word := words[i]
	if !strings.ContainsAny(word, digits) && !strings.Contains(word, "tmp") {
		return word
	}
	isOneOf := func(at int, list []string) bool {
		return at >= 0 && at < len(words) && slices.Contains(list, strings.ToLower(strings.Trim(words[at], punctuation)))
	}
	if m := number.FindStringSubmatch(word); m != nil {
		switch {
		case isOneOf(i-1, wordsBeforeCode):
			return word
		case isOneOf(i-1, wordsBeforePID), m[2] == "" && isOneOf(i+1, timeUnits):
			return m[1] + varying + m[2]
		}
	}
	if strings.Count(word, ":") > 1 {
		address, _, _ := strings.Cut(strings.Trim(word, `.,;()['"`), "]")
		if _, err := netip.ParseAddr(address); err == nil {
			return strings.Replace(word, address, varying, 1)
		}
	}
	return varyingText.ReplaceAllLiteralString(word, varying)
}
