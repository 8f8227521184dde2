package argv_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"saltgate/internal/base/growth"
	"saltgate/internal/base/value"
	"saltgate/internal/rules/argv"
)

const depth = 8

// e2e/rights compares generated words with Salt's own parser.
func TestWordsGetTheirTypes(t *testing.T) {
	for word, want := range map[string]string{
		"False": `false`, "no": `false`, "None": `null`, "~": `null`, "-2": `-2`, "2.0": `2.0`, "tRue": `"tRue"`,
		"1.10": `"1.10"`, "0644": `"0644"`, "12:30": `"12:30"`, "0x1F": `"0x1F"`, ".inf": `".inf"`, "+5": `"+5"`,
		"10000000000000000000": `"10000000000000000000"`, "2026-03-01": `"2026-03-01"`, "!!float 1e-7": `1e-07`,
		"[a, 1.10, no]": `["a","1.10",false]`, "{b: 2, a: 0644, 80: x}": `{"b":2,"a":"0644","80":"x"}`, "[&a x, *a]": `["x","x"]`,
		`"5"`: `"5"`, "a: b": `"a: b"`, "- a": `"- a"`, "ls # all": `"ls # all"`, "{a: 1": `"{a: 1"`, "{a: 1, a: 2}": `"{a: 1, a: 2}"`,
		"[cat, -]": `["cat","-"]`, "[a]#b": `["a"]`, "[:a]": `"[:a]"`, "{: a}": `"{: a}"`, "{a:}": `"{a:}"`,
		"": `""`, "a==b": `"a==b"`, "a=1\nb": `"a=1\nb"`, "|": `"|"`, "&x!y": `"&x!y"`,
	} {
		args, kwargs, err := argv.NewReader(depth).Call([]string{word})
		if got := string(value.JSON(args)); got != "["+want+"]" || kwargs != nil || err != nil {
			t.Errorf("%q: got %s, %v, %v; want %s", word, got, kwargs, err, want)
		}
	}
}

func TestKeywordsKeepTheirOrder(t *testing.T) {
	args, kwargs, err := argv.NewReader(depth).Call([]string{"z=False", "nginx", "a=", "é.x-1=b=c", "1x=2"})
	if got := string(value.JSON([]any{args, kwargs})); got != `[["nginx","1x=2"],{"z":false,"a":"","é.x-1":"b=c"}]` || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestWhatIsUnclearOrCostlyIsRefusedCheaply(t *testing.T) {
	bomb := "[&a0 [secret, secret]"
	for i := 1; i < 7; i++ {
		bomb += fmt.Sprintf(", &a%d [%s]", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 40))
	}
	for _, c := range []struct {
		want  string
		words []string
	}{
		{"given twice", []string{"test=secret", "test=False"}},
		{"nested more than 8", []string{"a", strings.Repeat("[", 200_000)}},
		{"nested more than 8", []string{"a", strings.Repeat("- ", 100_000)}},
		{"nested more than 8", []string{"a", "[&a [[[[[secret]]]]], [[[[*a]]]]]"}},
		{"nested more than 8", []string{"a", "[&a [*a]]"}},
		{"aliases repeat", []string{"a", bomb + "]"}},
		{"aliases repeat", []string{"a", "[&a " + strings.Repeat("secret", 10_000) + ", *a, *a]"}},
		{"bytes of YAML", []string{"a", "[" + strings.Repeat("secret,", 100_000) + "]"}},
		{"in quotes", []string{"a", "[?secret]"}},
		{"JSON lacks", []string{"a", "[!!binary secret]"}},
		{"at most 10000 words", slices.Repeat([]string{"secret"}, argv.MaxWords+1)},
	} {
		var err error
		read := func() { _, _, err = argv.NewReader(depth).Call(c.words) }
		read()
		fault, ok := errors.AsType[*argv.Error](err)
		if !ok || fault.Word != len(c.words)-1 || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%.40q: got %v, want %q", c.words[1], err, c.want)
		}
		t.Run(c.want, func(t *testing.T) {
			if bytes := growth.Allocated(t, read); bytes > 8<<20 {
				t.Errorf("the refusal took %d bytes", bytes)
			}
		})
	}
}

func TestACommandCanHaveAnyLength(t *testing.T) {
	command := "echo " + strings.Repeat("[a] ", 1<<18) + "end"
	if got, err := argv.NewReader(depth).Value(command); got != command || err != nil {
		t.Errorf("got %.40q, %v", got, err)
	}
}

func FuzzCall(f *testing.F) {
	for _, seed := range []string{"a={b: [1, &c d, *c], <<: {e: f}}", "--- !!int 5 # g", "? a", "%YAML 1.1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, word string) {
		args, kwargs, err := argv.NewReader(depth).Call([]string{word})
		if err != nil {
			return
		}
		if _, err := value.EncodeMsgpack([]any{args, kwargs}); err != nil || len(args)+len(kwargs) != 1 {
			t.Errorf("got %v and %v, which encode with %v", args, kwargs, err)
		}
	})
}
