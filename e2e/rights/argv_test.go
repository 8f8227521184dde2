//go:build linux

package rights_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/argv"
)

var wordSeed = flag.Uint64("seed", 1, "the seed of the generated words")

// TestRandomWordsAgainstSaltsOwnParser gives each word to salt.utils.args.parse_input, as the salt command does.
func TestRandomWordsAgainstSaltsOwnParser(t *testing.T) {
	if testing.Short() {
		t.Skip("needs Salt")
	}
	words := wordMaker{rand.New(rand.NewPCG(*wordSeed, 1))}.distinct(10_000)
	answers, err := value.ParseJSON(runOracle(t, "argv_oracle.py", words), 100)
	must(t, err)
	seen := map[string]int{}
	for i, word := range words {
		answer := answers.([]any)[i].(value.Map)
		want := answer.Get("value")
		args, kwargs, err := argv.NewReader(32).Call([]string{word})
		if err != nil {
			seen["refused"]++
			if !refusable.MatchString(word) {
				t.Errorf("%q: %v, but Salt gives %s", word, err, value.JSON(want))
			}
			continue
		}
		var got value.Entry
		if len(kwargs) > 0 {
			got = kwargs[0]
		} else {
			got.Value = args[0]
		}
		c := comparison{word: word}
		if got.Key != answer.Str("keyword") || !c.agree(got.Value, want) {
			t.Errorf("%q: got %s %s, but Salt gives %s", word, got.Key, value.JSON(got.Value), value.JSON(answer))
		}
		seen[c.outcome(got.Value)]++
	}
	t.Log(seen)
	for _, kind := range []string{"<nil>", "bool", "int64", "float64", "string", "[]interface {}", "value.Map", keptAsText} {
		if seen[kind] < 30 {
			t.Errorf("only %d words gave %s", seen[kind], kind)
		}
	}
}

// refusable finds a type that JSON lacks, a list within itself, or a "?" that starts an item in brackets.
var refusable = regexp.MustCompile(`!!set|!!binary|&\w [\[{].*\*[ab]|[\[{,] *([&!]\S* )*\?`)

const keptAsText = "a number kept as text"

// comparison allows the differences that package argv states, and notes them.
type comparison struct {
	word                string
	keptNumber, keptKey bool
}

func (c *comparison) outcome(got any) string {
	switch {
	case c.keptKey:
		return "a key kept as text"
	case c.keptNumber:
		return keptAsText
	}
	return fmt.Sprintf("%T", got)
}

func (c *comparison) agree(got, want any) bool {
	switch want := want.(type) {
	case []any:
		list, isList := got.([]any)
		same := isList && len(list) == len(want)
		for i := 0; same && i < len(want); i++ {
			same = c.agree(list[i], want[i])
		}
		return same
	case value.Map:
		if want.Has("number") {
			return c.agreeOnNumber(got, want.Str("number"), want.Bool("float"))
		}
		return want.Has("pairs") && c.agreeOnMap(got, want.List("pairs"))
	}
	return string(value.JSON(got)) == string(value.JSON(want))
}

func (c *comparison) agreeOnMap(got any, pairs []any) bool {
	m, isMap := got.(value.Map)
	same := isMap && len(m) == len(pairs)
	for i := 0; same && i < len(pairs); i++ {
		pair := pairs[i].([]any)
		key, isText := pair[0].(string)
		c.keptKey = c.keptKey || !isText
		same = (m[i].Key == key || !isText && strings.Contains(c.word, m[i].Key)) && c.agree(m[i].Value, pair[1])
	}
	return same
}

// agreeOnNumber wants a number where Python prints it as it was typed, and else the typed text.
func (c *comparison) agreeOnNumber(got any, printed string, isFloat bool) bool {
	const digitsOnTheWire = 19 // Salt sends longer integers as text
	isAsTyped := strings.Contains(c.word, printed) || strings.Contains(c.word, "!!")
	switch got := got.(type) {
	case string:
		c.keptNumber = true
		return strings.Contains(c.word, strings.TrimSpace(got)) && (got != printed || !isFloat && len(got) > digitsOnTheWire)
	case float64:
		want, _ := strconv.ParseFloat(printed, 64)
		return isFloat && got == want && isAsTyped
	}
	return !isFloat && string(value.JSON(got)) == printed && isAsTyped
}

// wordMaker makes what people type, and mistype.
type wordMaker struct{ *rand.Rand }

var scalarShapes = []string{
	"true True TRUE tRue false False FALSE yes Yes YES no No NO on On ON off Off OFF y n Y N",
	"None none NONE null Null NULL nUll ~ nil",
	"0 -0 +5 007 0644 089 0o17 0x1F 0b101 1_000 _1 1e3 1.0e+3 1E3 1.10 2.0 -0.0 .5 5. 0.0001 0.00001 .inf -.INF .nan 12:30 1:2:3.5 1,000",
	"9223372036854775807 9223372036854775808 20260301101500123456 0.1234567890123456789 10000000000000000.0 1.2.3 10.0.0.1/24 ١٢",
	"2026-03-01 2026-03-01T10:15:00Z 2026-3-1 2026-13-45 10:15:00",
	`nginx web* /etc/hosts C:\temp salt://a/b.sls http://a.b/c?d=e&f#g a@b.c $HOME a,b a:b it's say"hi" 50% a=b a==b`,
	"é Ünï 日本語 🙂 ß² a\u00adb \u200b \ufeffa \x7f \x01",
	"- -- --- ... -l --all | > ! & * ? : # % @ ` = == << , ; \\ |- >+",
}

func (w wordMaker) pick(choices ...string) string { return choices[w.IntN(len(choices))] }

func (w wordMaker) bare() string {
	switch w.IntN(10) {
	case 0:
		return strconv.Itoa(w.IntN(20_000) - 2000)
	case 1:
		return fmt.Sprintf("%.*f", 1+w.IntN(3), w.Float64()*200-20)
	}
	return w.pick(strings.Fields(w.pick(scalarShapes...))...)
}

func (w wordMaker) several(most int, separator string, item func() string) string {
	items := make([]string, w.IntN(most+1))
	for i := range items {
		items[i] = item()
	}
	return strings.Join(items, separator)
}

func (w wordMaker) value(depth int) string {
	inner := func() string { return w.value(depth - 1) }
	switch shape := w.IntN(16); {
	case shape < 3 && depth > 0:
		return "[" + w.several(3, w.pick(", ", ",", " , "), inner) + "]"
	case shape < 6 && depth > 0:
		return "{" + w.several(3, w.pick(", ", ","), func() string { return w.key() + w.pick(": ", ": ", ": ", ":", " : ") + inner() }) + "}"
	case shape == 6:
		return `"` + w.bare() + w.pick("", "", " a", `\n`, `\u00e9`, `\x23`, `\"`, `\q`, `\/`, " # b") + `"`
	case shape == 7:
		return "'" + w.bare() + w.pick("", "", "''", ": a") + "'"
	case shape == 8 && w.IntN(2) == 0:
		return w.pick("&a ", "&b ", "!!str ", "!!null ", "!foo ", "! ", "!!seq ", "!!map ") + w.value(depth-1)
	case shape == 8:
		return w.pick("*a", "*b", "!!int 5", `!!int "7"`, "!!int x", "!!float 1", "!!float 1e-7", "!!bool YES", "!!bool 1", "!!binary aGk=",
			"[&a x, *a]", "[&b {k: 1}, {<<: *b, v: 2}]", "{<<: [{k: 1}, {v: 2}], k: 3}", "&a [*a]", "!!set {a}")
	}
	return w.bare()
}

func (w wordMaker) key() string {
	if w.IntN(20) == 0 {
		return w.pick("80", "on", "<<", "? q", "[a]", "")
	}
	return w.pick("version", "a", "b", "c", "app_name", `"port"`, `"a b"`, "'x'", "é")
}

func (w wordMaker) word() string {
	text := w.value(2)
	switch w.IntN(12) {
	case 0:
		text += " " + w.several(3, " ", w.bare)
	case 1:
		text += w.pick(" # note", "#note", " | wc -l", ": b", " ", "\n", "\t", "\r\n", "\nb", "\u00a0", "\u0085", "\u2028")
	case 2:
		text = w.pick(" ", "  ", "- ", "--- ", "? ", "# ", "a: ", "\t", "\n", "=", "echo ") + text
	case 3: // a slip of the finger
		letters := []rune(text)
		at := w.IntN(len(letters))
		text = string(letters[:at]) + w.pick("", "", "[", "]", "{", "}", `"`, "'", ",", ":", " ", "?", "-") + string(letters[at+w.IntN(2):])
	}
	if w.IntN(3) == 0 {
		text = w.pick("test", "pillar", "a.b-c", "_x", "é", "名", "FOO", "x1", "1x", "-x", "a b", "") + w.pick("=", "=", "=", "==", " = ") + text
	}
	return text
}

func (w wordMaker) distinct(count int) []string {
	words := []string{"", " ", "a="}
	made := map[string]bool{"": true, " ": true, "a=": true}
	for len(words) < count {
		word := w.word()
		if !made[word] {
			words, made[word] = append(words, word), true
		}
	}
	return words
}
