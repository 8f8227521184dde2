// Package suggest finds what a mistyped word was meant to be, for "did you mean".
package suggest

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// longestWord bounds the work that a word from a request can cause.
const longestWord = 128

// Nearest returns the known word that word most likely stands for, and false if none is
// near. Case, "_" and "-" do not count. A near word is a few typos away, or
// failing that, one of the two starts with the other. Of equals, the first wins.
func Nearest(word string, known []string) (string, bool) {
	if len(word) > longestWord {
		return "", false
	}
	word = fold(word)
	if word == "" {
		return "", false
	}
	best, bestScore := "", -1
	for _, candidate := range known {
		if score, near := distance(word, fold(candidate)); near && (bestScore < 0 || score < bestScore) {
			best, bestScore = candidate, score
		}
	}
	return best, bestScore >= 0
}

func distance(word, candidate string) (score int, near bool) {
	edits := levenshtein.ComputeDistance(word, candidate)
	if edits == 2 && isSwap(word, candidate) {
		edits = 1
	}
	if edits <= min(3, max(len(word), len(candidate))/3) {
		return edits, true
	}
	if min(len(word), len(candidate)) >= 3 && (strings.HasPrefix(candidate, word) || strings.HasPrefix(word, candidate)) {
		return longestWord + edits, true
	}
	return 0, false
}

// isSwap reports whether two neighbouring letters changed places: one typo, but two edits.
func isSwap(a, b string) bool {
	if len(a) != len(b) {
		return false
	}
	for i := range len(a) - 1 {
		if a[i] != b[i] {
			return a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:]
		}
	}
	return false
}

func fold(word string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(word))
}
