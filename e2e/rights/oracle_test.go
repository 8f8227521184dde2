//go:build linux

package rights_test

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"saltgate/internal/base/value"
	"saltgate/internal/lab"
	"saltgate/internal/salt/target"
)

// TestRandomTargetsAgainstSaltsOwnCode needs no master, so it can afford thousands of cases.
// Its regular expressions leave out what Python added in 3.11, as the lab's may be older.
func TestRandomTargetsAgainstSaltsOwnCode(t *testing.T) {
	if testing.Short() {
		t.Skip("needs Salt")
	}
	random := rand.New(rand.NewPCG(1, 1))
	compose := func(pieces, separator string, least, most int) string {
		choices := strings.Fields(pieces)
		parts := make([]string, least+random.IntN(most-least+1))
		for i := range parts {
			parts[i] = choices[random.IntN(len(choices))]
		}
		return strings.Join(parts, separator)
	}
	grains := value.MapOf("a", value.MapOf("b", "c", "d", []any{"e", value.MapOf("b", true)}, "b:c", 1.0),
		"b", []any{"A", int64(1), nil}, "c", "a:b", "e", value.Map{})

	var questions []any
	for range 20_000 {
		pattern := compose(`a b a b 1 - _ . * a+ ? | ( ) ( ) [ ] [^ ^ $ { } {,2} {2}
			\d \w \Z \b \. \_ \x61 \z (?: (?= (?! (?<=a) [[:alpha:]]`, "", 1, 6)
		questions = append(questions, []any{"pcre", pattern, compose("a b a 1 - _ [ {", "", 0, 4) + strings.Repeat("\n", random.IntN(5)/4)})
	}
	for range 5_000 {
		questions = append(questions,
			[]any{"grain", compose("a b c d e * * 0 1 -1 true none 1.0 ? [ab]", ":", 2, 4), grains},
			[]any{"grain_pcre", compose("a b c d", "", 1, 1) + ":" + compose("a b c d 1 .* t [ab] .$", ":", 1, 3), grains})
	}

	seen := tally{}
	for i, want := range askSalt(t, questions) {
		question := questions[i].([]any)
		id, _ := question[2].(string)
		matcher, err := target.Compile(question[1].(string), question[0].(string), nil)
		if (err != nil) != (want == nil) {
			t.Errorf("%s %q: Compile gives %v, but valid in Salt is %v", question[0], question[1], err, want != nil)
		} else if want != nil {
			seen[*want]++
			if got := matcher.Match(id, func() (value.Map, bool) { return grains, true }); got == target.Unknown || (got == target.Yes) != *want {
				t.Errorf("%s %q on %q: got %v, but Salt says %v", question[0], question[1], id, got, *want)
			}
		}
	}
	seen.check(t)
}

func askSalt(t *testing.T, questions []any) (answers []*bool) {
	t.Helper()
	must(t, json.Unmarshal(runOracle(t, "oracle.py", questions), &answers))
	if len(answers) != len(questions) {
		t.Fatalf("%d answers to %d questions", len(answers), len(questions))
	}
	return answers
}

// runOracle gives a script in testdata its input as JSON, in a Python that has Salt.
func runOracle(t *testing.T, script string, input any) []byte {
	t.Helper()
	environment, err := lab.Install(t.Context(), lab.Salt3008, nil)
	must(t, err)
	oracle := exec.CommandContext(t.Context(), filepath.Join(environment, "bin", "python"), filepath.Join("testdata", script))
	oracle.Stdin, oracle.Stderr = bytes.NewReader(value.JSON(input)), t.Output()
	output, err := oracle.Output()
	must(t, err)
	return output
}
