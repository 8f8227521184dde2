package diagnose

import (
	"fmt"
	"regexp"
	"strings"
)

const commaHint = `A glob is not a list: give an array of ids, or set target_type to "list". In brackets, write [12] and not [1,2].`

var (
	compoundWord = regexp.MustCompile(`(^| )([A-Z]@|not )| (and|or) `)
	gluedBracket = regexp.MustCompile(`(^| )\([^ ]`)
)

// NoMinions is the error of a job whose target matched nobody. Its hint names the likely mistake, if there is one.
func NoMinions(target, targetType string) *Finding {
	message := fmt.Sprintf("The master matched the %s target %.200q to no minion with an accepted key, so nothing ran.", targetType, target)
	f := NewFinding(NoMinionsMatched, Confirmed, No, message)
	switch {
	case targetType == "glob" && compoundWord.MatchString(target):
		f.Hint = `It reads like a compound target: set target_type to "compound".`
	case targetType == "glob" && strings.Contains(target, ","):
		f.Hint = commaHint
	case targetType == "glob" && strings.Contains(target, ":"):
		f.Hint = `It reads like a grain or a pillar key with its value: set target_type to "grain" or "pillar".`
	case targetType == "compound" && gluedBracket.MatchString(target):
		f.Hint = "Salt needs a space on each side of a parenthesis that groups."
	case strings.HasPrefix(targetType, "grain") || strings.HasPrefix(targetType, "pillar"):
		f.Hint += " The master goes by its cache, which saltutil.refresh_pillar on a minion renews."
	}
	return f
}

// mismatchFailure is for a minion that ignored the job. Unless its id settles it, the job itself may have changed what is matched.
func mismatchFailure(m *Mismatch) *Finding {
	if m.Type == "glob" {
		message := fmt.Sprintf("The master split the glob %.200q at its commas, but the minion does not, and so ignored the job.", m.Target)
		return NewFinding(NotMatched, Confirmed, No, message,
			"target", m.Target, "target_type", m.Type).WithHint(commaHint)
	}
	message := fmt.Sprintf("The master expected this minion, "+
		"but the minion says that the %s target %.200q does not match it, so it seems to have ignored the job.", m.Type, m.Target)
	return NewFinding(NotMatched, Inferred, Maybe, message,
		"target", m.Target, "target_type", m.Type)
}
