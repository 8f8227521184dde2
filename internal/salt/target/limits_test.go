package target

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"saltgate/internal/base/growth"
	"saltgate/internal/base/value"
)

func TestALongTargetIsRefusedBeforeItIsCompiled(t *testing.T) {
	optional := strings.Repeat("(a|b)?", 16_000)
	for _, c := range []struct{ kind, expr, limit string }{
		{"pcre", optional, "32768 bytes"},
		{"grain_pcre", "os:" + optional, "32768 bytes"},
		{"pillar_pcre", "role:" + optional, "32768 bytes"},
		{"glob", strings.Repeat("[ab]*", 16_000), "32768 bytes"},
		{"compound", "a or E@" + optional, "32768 bytes"},
		{"compound", strings.Repeat("P|@os|(a|b)? or ", 4_000) + "a", "32768 bytes in all"},
		{"compound", strings.Repeat("a or ", 100_000) + "a", "262144 bytes"},
	} {
		var err error
		allocated := growth.Allocated(t, func() { _, err = Compile(c.expr, c.kind, nil) })
		if err == nil || !strings.Contains(err.Error(), c.limit) || len(err.Error()) > 200 || allocated > 20*len(c.expr) {
			t.Errorf("%s %.30s: %d bytes were allocated for the error %.300v", c.kind, c.expr, allocated, err)
		}
	}
}

func TestAListHasNoLimit(t *testing.T) {
	ids := strings.Repeat("web1.example.com,", 60_000) + "db1"
	for kind, expr := range map[string]string{"list": ids, "compound": "L@" + ids + " and not web*"} {
		matcher, err := Compile(expr, kind, nil)
		if err != nil || matcher.Match("db1", nil) != Yes {
			t.Errorf("%s: %v", kind, err)
		}
	}
}

func TestMemoryFollowsTheLengthOfATarget(t *testing.T) {
	grains := func() (value.Map, bool) { return value.MapOf("os", "Debian", "a", value.MapOf("a", "b")), true }
	for _, c := range []struct{ kind, start, piece, end string }{
		{"pcre", "", "(a|b)?", ""},
		{"pcre", "", `(\d|b)?`, ""},
		{"pcre", "", "(a*)*", "c"},
		{"pcre", "", "[(]?", ""},
		{"pcre", "", "(?=a)", ""},
		{"pcre", "", "a{999}", ""},
		{"grain_pcre", "os:", "(a|b)?", ""},
		{"grain_pcre", "", "a:", "b"},
		{"grain", "", "*:", "b"},
		{"glob", "*[", "a-b", "]x"},
		{"compound", "", "G@os:x or ", "a"},
		{"compound", "", "E@(a|b)?c or ", "a"},
	} {
		growth.Linear(t, c.kind+" "+c.piece, 200, func(size int) int {
			expr := c.start + strings.Repeat(c.piece, size) + c.end
			return growth.Allocated(t, func() {
				matcher, err := Compile(expr, c.kind, nil)
				if err != nil {
					t.Fatalf("%s: %.200v", c.piece, err)
				}
				matcher.Match("abababab.example.com", grains)
			})
		})
	}
}

func TestAShortPatternCannotAskForMuchMemory(t *testing.T) {
	for _, pattern := range []string{`a{1000000000}`, `(?:(?:(a?){9999}){9999}){9999}`, `((((ab){999}){999}){999}){999}`} {
		allocated := growth.Allocated(t, func() {
			if matcher, err := Compile(pattern, "pcre", nil); err == nil {
				matcher.Match("ababab", nil)
			}
		})
		if allocated > 16<<20 {
			t.Errorf("%s allocated %d bytes", pattern, allocated)
		}
	}
}

func TestSlowSearchesEndInUnknownUntilTimeHasPassed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, searches := newAllowance(), 0
		slow := func() Result {
			searches++
			time.Sleep(200 * time.Millisecond)
			return No
		}
		for range 10_000 {
			a.spend(slow)
		}
		if searches < 25 || searches > 30 || a.spend(slow) != Unknown {
			t.Errorf("%d slow searches ran", searches)
		}
		time.Sleep(10 * time.Second)
		if a.spend(slow) != No {
			t.Error("the allowance did not come back")
		}
	})
}
