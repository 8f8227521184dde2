package python_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"saltgate/internal/base/value"
	"saltgate/internal/salt/target/python"
)

func TestMatchIsPythons(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		want          bool
	}{
		{"web", "web1", true}, {"eb", "web1", false}, {"a|b", "xb", false},
		{"a$", "a\n", true}, {`a\Z`, "a\n", false}, {`\d$`, "٣", true}, {`(?a)\d`, "٣", false},
		{"a{,2}b", "aab", true}, {"a{x", "a{x", true}, {"[[:alpha:]]", "a", false}, {"[]a]", "]", true},
		{`(?P<x>a)(b)(?P=x)\2`, "abab", true}, {`a\_b`, "a_b", true}, {`\U0001F600`, "😀", true},
		{"(?i)WEB", "web", true}, {"(?x) a b # note", "ab", true}, {"a(?#note)b", "ab", true},
		{"a*+a", "aaa", false}, {"a++b", "aab", true}, {"(?>a*)a", "aa", false}, {"(a)?(?(1)b|c)", "c", true},
	} {
		compiled, err := python.Compile(c.pattern)
		if err != nil {
			t.Errorf("Compile(%q): %v", c.pattern, err)
		} else if got, err := compiled.Match(c.text); got != c.want || err != nil {
			t.Errorf("%q on %q = %v, %v", c.pattern, c.text, got, err)
		}
	}
}

func TestCompileRefusesWhatPythonDoes(t *testing.T) {
	for _, pattern := range []string{
		"*", "^*", "a**", "(", "a)(b", "[a", `a\`, `\p{L}`, `\z`, "(?<n>a)", "a(?i)", "(?<=a*)b", `\xZ`, "[z-a]",
	} {
		if _, err := python.Compile(pattern); err == nil {
			t.Errorf("Compile(%q) succeeded", pattern)
		}
	}
}

func TestEndlessBacktrackingIsAnErrorThatHidesTheText(t *testing.T) {
	compiled, err := python.Compile(`(\w+\s?)*(?=!)`)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := compiled.Match(strings.Repeat("secret", 20)); !errors.Is(err, python.ErrTimeout) || strings.Contains(err.Error(), "secret") {
		t.Errorf("Match gave %v", err)
	}
}

func TestStrIsPythons(t *testing.T) {
	got := python.Str([]any{
		nil, true, int64(-3), 1.0, 0.5, 1e16, 1e-5, math.Inf(-1), "it's", "a\"'\n\x00é", []byte("\xffa"), value.MapOf("k", []any{}),
	})
	want := `[None, True, -3, 1.0, 0.5, 1e+16, 1e-05, -inf, "it's", 'a"\'\n\x00é', b'\xffa', {'k': []}]`
	if got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func FuzzCompile(f *testing.F) {
	f.Add(`(?i)(?P<a>[^]x]{,2})\Z`, "ab")
	f.Add(`a|b$`, "b\n")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		compiled, err := python.Compile(pattern)
		if err != nil {
			return
		}
		// A comment changes no meaning, but takes the pattern off the linear engine.
		commented, err := python.Compile(pattern + "(?#)")
		if err != nil {
			t.Fatalf("%q is valid only without a comment: %v", pattern, err)
		}
		first, firstErr := compiled.Match(text)
		second, secondErr := commented.Match(text)
		if firstErr == nil && secondErr == nil && first != second {
			t.Errorf("the engines disagree about %q on %q", pattern, text)
		}
	})
}
