package target_test

import (
	"errors"
	"flag"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"saltgate/internal/base/value"
	"saltgate/internal/salt/target"
)

var groups = value.MapOf(
	"either", "web1 or db1", "names", []any{"web1", int64(7)}, "pattern", "web[12]", "empty", []any{},
	"nested", "N@either and not N@names", "words", []any{"web*", "and", "G@site:New York"},
	"loop", "a or N@back", "back", "N@loop", "broken", "N@gone", "number", int64(1),
)

func grains() (value.Map, bool) {
	return value.MapOf("os", "Debian", "site", "New York", "roles", []any{"web"}, "ipv4", []any{"10.1.2.3"}, "ipv6", []any{"fe80::1"}), true
}

func TestValidateSaysHowToMendATarget(t *testing.T) {
	for line, want := range map[string]string{
		"glob  ": "empty", "list ,": "empty", "globe a": "use one of glob", "range %a": "no range client",
		"pcre web(": "never closed", "pcre *": "nothing to repeat", "grain_pcre os:[": "regular expression",
		"grain os": `":" between`, "pillar role": `":" between`, "ipcidr 10.0.0.1/24": "write 10.0.0.0/24",
		"ipcidr 10.0.0": "not an IP address", "ipcidr 10.0.0.0/33": "not an IP address", "ipcidr 10.0.0.0/255.0.255.0": "not an IP address",
		"compound ( a or b": "never closed", "compound (a or b )": "closes nothing", "compound a and": `ends in "and"`,
		"compound or a": "cannot begin", "compound a AND b": "lower case", "compound not not a": "needs an expression",
		"compound ( )": "needs an expression", "compound X@a": "unknown prefix X@", "compound G@ os:a": "right after the @",
		"compound R@a": "no range client", "compound G|@os:a": `"|" between`, "compound " + strings.Repeat("( ", 500): "nests more",
	} {
		targetType, expr, _ := strings.Cut(line, " ")
		if err := target.Validate(expr, targetType); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Validate(%.40s) = %v, want %q in it", line, err, want)
		}
	}
}

func TestValidateAcceptsWhatSaltDoes(t *testing.T) {
	for _, line := range []string{
		" web*", "glob [", "glob X@a", "nodegroup any", "grain os:", "grain_pcre a(:b", "grain_pcre a:(:b", "pcre (?<!x)a",
		"ipcidr 10.0.0.0/0.0.0.255", "ipcidr ::1", "compound a not b", "compound user@host", "compound N@any", "compound T@vm", "compound (a",
	} {
		targetType, expr, _ := strings.Cut(line, " ")
		if err := target.Validate(expr, targetType); err != nil {
			t.Errorf("Validate(%s) = %v", line, err)
		}
	}
}

func TestMatch(t *testing.T) {
	const no, unknown, yes = target.No, target.Unknown, target.Yes
	for _, c := range []struct {
		line                string
		withGrains, without target.Result
	}{
		{"glob web*", yes, yes}, {"glob web1,web2", no, no}, {"list db1,web1", yes, yes}, {"pcre eb", no, no},
		{"grain os:deb*", yes, unknown}, {"grain roles:db", no, unknown}, {"grain_pcre os:(deb|ubu)", yes, unknown},
		{"ipcidr 10.0.0.0/8", yes, unknown}, {"ipcidr fe80::/10", yes, unknown}, {"ipcidr 10.1.2.4", no, unknown},
		{"pillar a:b", unknown, unknown}, {"compound not I@a:b", unknown, unknown}, {"compound I@a:b or web1", yes, yes},
		{"compound I@a:b and db1", no, no}, {"compound not G@os:Debian", no, unknown}, {"compound web1 or db1 and db2", yes, yes},
		{"compound not web1,web2", unknown, unknown}, {"nodegroup words", yes, unknown}, {"compound not N@empty", yes, yes},
	} {
		targetType, expr, _ := strings.Cut(c.line, " ")
		matcher, err := target.Compile(expr, targetType, groups)
		if err != nil {
			t.Fatalf("%s: %v", c.line, err)
		}
		if with, without := matcher.Match("web1", grains), matcher.Match("web1", nil); with != c.withGrains || without != c.without {
			t.Errorf("%s = %v with grains and %v without, want %v and %v", c.line, with, without, c.withGrains, c.without)
		}
	}
}

func TestGrainsAreReadOnceAndOnlyIfNeeded(t *testing.T) {
	matcher, err := target.Compile("web* and G@os:Debian and G@roles:web", "compound", nil)
	if err != nil {
		t.Fatal(err)
	}
	for id, want := range map[string]int{"web1": 1, "db1": 0} {
		reads := 0
		matcher.Match(id, func() (value.Map, bool) { reads++; return grains() })
		if reads != want {
			t.Errorf("the grains of %s were read %d times", id, reads)
		}
	}
}

func TestExpandNodegroups(t *testing.T) {
	for line, want := range map[string]string{
		"glob N@either":          "glob N@either",
		"compound a  or b":       "compound a  or b",
		"nodegroup either":       "compound web1 or db1",
		"nodegroup names":        "compound L@web1,7",
		"nodegroup pattern":      "compound E@web[12]",
		"nodegroup nested":       "compound ( ( web1 or db1 ) and not L@web1,7 )",
		"nodegroup words":        "compound web* and G@site:New[!!-~]York",
		"compound not N@either":  "compound not ( web1 or db1 )",
		"nodegroup gone":         `unknown nodegroup "gone"`,
		"compound a or N@broken": `unknown nodegroup "gone"`,
		"nodegroup loop":         `nodegroup "loop" contains itself (loop > back > loop)`,
		"nodegroup number":       `nodegroup "number" is neither`,
	} {
		targetType, expr, _ := strings.Cut(line, " ")
		expr, targetType, err := target.ExpandNodegroups(groups, expr, targetType)
		if err == nil && targetType+" "+expr != want || err != nil && !strings.HasPrefix(err.Error(), want) ||
			errors.Is(err, target.ErrUnknownNodegroup) != strings.HasPrefix(want, "unknown") {
			t.Errorf("%s = %q, %q, %v; want %s", line, expr, targetType, err, want)
		}
	}
}

func TestARulePastesAFlatGroupInAsTheMasterDoes(t *testing.T) {
	rule, err := target.CompileRule("not N@either", groups)
	if err != nil {
		t.Fatal(err)
	}
	if got := rule.Match("db1", nil); got != target.Yes {
		t.Errorf(`"not web1 or db1" on db1 = %v`, got)
	}
}

func compound(t *rapid.T, depth int) string {
	if depth == 0 || rapid.Bool().Draw(t, "leaf") {
		return rapid.SampledFrom([]string{"*", "web*", "db1", "G@os:Debian", "G@os:Arch", "I@a:b", "N@either", "E@.*"}).Draw(t, "word")
	}
	operator := rapid.SampledFrom([]string{" and ", " or ", " not ", " or not "}).Draw(t, "operator")
	return "( " + compound(t, depth-1) + operator + compound(t, depth-1) + " )"
}

func TestMoreKnowledgeNeverChangesADefiniteAnswer(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		matcher, err := target.Compile(compound(t, 4), "compound", groups)
		if err != nil {
			t.Fatal(err)
		}
		id := rapid.SampledFrom([]string{"web1", "db1", "x"}).Draw(t, "id")
		without, with := matcher.Match(id, nil), matcher.Match(id, grains)
		if without != target.Unknown && with != without || matcher.MatchesAll() && without != target.Yes {
			t.Fatalf("%v without grains, %v with them, MatchesAll %v", without, with, matcher.MatchesAll())
		}
	})
}

func FuzzCompile(f *testing.F) {
	for i, seed := range []string{"( a or G|@os|D* ) not N@nested", "*:*:a", "10.0.0.0/8", `os:(?P<a>d)\Z`} {
		f.Add(seed, uint8(10-i))
	}
	f.Fuzz(func(t *testing.T, expr string, kind uint8) {
		targetType := target.Types()[int(kind)%len(target.Types())]
		matcher, err := target.Compile(expr, targetType, groups)
		if err != nil {
			return
		}
		if err := target.Validate(expr, targetType); err != nil && !strings.Contains(expr, "N@") {
			t.Errorf("%s %q compiles, but Validate says %v", targetType, expr, err)
		}
		if got := matcher.Match("web1", grains); matcher.MatchesAll() && got != target.Yes {
			t.Errorf("%s %q matches all, but web1 gives %v", targetType, expr, got)
		}
	})
}
