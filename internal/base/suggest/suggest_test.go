package suggest

import (
	"strings"
	"testing"
)

func TestNearest(t *testing.T) {
	known := []string{"target", "target_type", "function", "args", "kwargs", "timeout", "on_timeout", "tls"}
	tests := []struct{ name, word, want string }{
		{"a missing letter is fixed", "fuction", "function"},
		{"swapped letters are one typo", "tsl", "tls"},
		{"case and separators do not count", "Target-Type", "target_type"},
		{"the nearer of two wins", "kwarg", "kwargs"},
		{"a short form finds the long one", "fun", "function"},
		{"a typo beats a shared beginning", "targettyp", "target_type"},
		{"an unrelated word has no match", "colour", ""},
		{"short words are not all alike", "id", ""},
		{"an empty word has no match", "", ""},
		{"a huge word has no match", "target" + strings.Repeat("x", 1<<20), ""},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			if got, ok := Nearest(test.word, known); got != test.want || ok != (test.want != "") {
				t.Errorf("Nearest = %q, %t; want %q", got, ok, test.want)
			}
		})
	}
}
