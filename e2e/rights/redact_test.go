//go:build linux

package rights_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/redact"
)

const leakyStates = `
sync:
  cmd.run:
    - name: echo --p4Passwd hunter2-p4 && echo "bad login for hunter2-p4" >&2
"echo mysql -phunter2-db":
  cmd.run
deploy:
  cmd.run:
    - name: echo {{ pillar["licence"] }} {{ pillar["role"] }}
`

// run returns what web1 really answers.
func (w *world) run(t *testing.T, args ...string) value.Map {
	t.Helper()
	output, err := w.lab.Run(t.Context(), "salt", append([]string{"--out=json", "--static", "--timeout=120", "web1"}, args...)...)
	must(t, err)
	parsed, err := value.ParseJSON(output, 64)
	must(t, err)
	result := parsed.(value.Map).Map("web1")
	if len(result) == 0 {
		t.Fatalf("%v gave %s", args, output)
	}
	return result
}

func (w *world) testRedaction(t *testing.T) {
	const pillar = `pillar={"licence": "hunter2-pillar", "role": "web"}`
	must(t, w.lab.WriteFile("leaky.sls", leakyStates))
	result := w.run(t, "state.apply", "leaky", pillar)
	masked := redact.New("state.apply", []any{"leaky", pillar}, nil).Value(result)
	want := strings.NewReplacer("hunter2-p4", redact.Mask, "hunter2-db", redact.Mask, "hunter2-pillar", redact.Mask).
		Replace(string(value.JSON(result)))
	if diff := cmp.Diff(want, string(value.JSON(masked))); diff != "" || strings.Count(want, redact.Mask) < 12 {
		t.Errorf("the secrets, and nothing else, should be masked in %s\n%s", want, diff)
	}

	ordinary := w.run(t, "grains.items,test.versions_information,sys.list_functions,sys.argspec,user.getent", ",", ",", ",", ",")
	for _, entry := range ordinary {
		if diff := cmp.Diff(entry.Value, redact.New(entry.Key, nil, nil).Value(entry.Value)); diff != "" {
			t.Errorf("the result of %s was changed:\n%s", entry.Key, diff)
		}
	}
}
