package glob

import (
	"strings"
	"testing"
)

// The expected values are those of Python's fnmatch.fnmatchcase.
func TestMatch(t *testing.T) {
	tests := []struct {
		pattern, name string
		want          bool
	}{
		{"", "", true},
		{"*", "", true},
		{"web*", "web1", true},
		{"web*", "Web1", false},
		{"web", "web1", false},
		{"salt/*/ret/*", "salt/job/1/ret/web1", true},
		{"*a*b", "xaxbxb", true},
		{"*a*b", "xaxbxc", false},
		{"caf?", "café", true},
		{"web[1-3]", "web2", true},
		{"web[!1-3]", "web2", false},
		{"web[!1-3]", "web4", true},
		{"[]]", "]", true},
		{"[!]]", "a", true},
		{"[a-]", "-", true},
		{"[^a]", "b", false},
		{"web[1", "web[1", true},
		{"[", "[", true},
		{"[]", "[]", true},
		{`a\*`, `a\b`, true},
		{strings.Repeat("*a", 50) + "b", strings.Repeat("a", 5000), false},
	}
	for _, tt := range tests {
		if got := Match(tt.pattern, tt.name); got != tt.want {
			t.Errorf("Match(%.40q, %.40q) = %v, want %v", tt.pattern, tt.name, got, tt.want)
		}
	}
}

func FuzzMatch(f *testing.F) {
	f.Add("web[!1-3]*", "web4x")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		if Match(pattern, name) && !Match("*"+pattern+"*", name) {
			t.Errorf("stars around %q lost the match of %q", pattern, name)
		}
	})
}
