package target

import (
	"fmt"
	"strings"
	"time"

	"golang.org/x/time/rate"
)

// These bound a target's text. Lists of ids do not count, as a lookup in one takes no longer for its size.
const (
	// maxPatternBytes is for one pattern, and for all the regular expressions of a target together.
	maxPatternBytes  = 32 << 10
	maxCompoundBytes = 256 << 10
)

const useAList = "to name many minions, use a list"

// checkSize comes before any pattern is compiled.
func checkSize(expr, targetType string) error {
	switch targetType {
	case "list":
		return nil
	case "compound":
		return checkCompoundSize(expr)
	}
	return checkPatternSize(expr)
}

func checkPatternSize(pattern string) error {
	if len(pattern) > maxPatternBytes {
		return fmt.Errorf("a pattern can have at most %d bytes, and this one has %d; %s", maxPatternBytes, len(pattern), useAList)
	}
	return nil
}

func checkCompoundSize(expr string) error {
	total, inRegexps := 0, 0
	for word := range strings.FieldsSeq(expr) {
		if strings.HasPrefix(word, "L@") {
			total += len("L@ ")
			continue
		}
		if err := checkPatternSize(word); err != nil {
			return err
		}
		total += len(word) + len(" ")
		if isRegexpWord(word) {
			inRegexps += len(word)
		}
	}
	switch {
	case total > maxCompoundBytes:
		return fmt.Errorf("a compound target can have at most %d bytes beside its lists; %s (L@)", maxCompoundBytes, useAList)
	case inRegexps > maxPatternBytes:
		return fmt.Errorf("the regular expressions of a target can have at most %d bytes in all; %s (L@)", maxPatternBytes, useAList)
	}
	return nil
}

func isRegexpWord(word string) bool {
	if !strings.ContainsAny(word[:1], "EPJ") {
		return false
	}
	return engineWord.MatchString(word)
}

// A short regular expression can backtrack for long, and does so again for each minion. So a
// user's target has an allowance of time for its searches, over all minions. An ordinary search
// takes microseconds.
const (
	allowanceAtOnce = 5 * time.Second
	allowanceRefill = 100 * time.Millisecond // each second
)

// allowance counts microseconds. A nil one has no end.
type allowance struct{ left *rate.Limiter }

func newAllowance() *allowance {
	return &allowance{rate.NewLimiter(rate.Limit(allowanceRefill.Microseconds()), int(allowanceAtOnce.Microseconds()))}
}

// spend runs a search, or answers Unknown while the allowance is used up.
func (a *allowance) spend(search func() Result) Result {
	if a == nil {
		return search()
	}
	began := time.Now()
	if a.left.TokensAt(began) <= 0 {
		return Unknown
	}
	result := search()
	took := min(time.Since(began), allowanceAtOnce)
	a.left.ReserveN(began, int(took.Microseconds()))
	return result
}
