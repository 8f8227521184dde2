package config

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func manual(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestManualHasEveryKeyWithItsDefault(t *testing.T) {
	_, tables, _ := strings.Cut(manual(t), "\n## Keys\n")
	var documented []string
	for _, row := range regexp.MustCompile("(?m)^\\| `(.+?)` \\| (.+?) \\|").FindAllStringSubmatch(tables, -1) {
		key, cell := row[1], row[2]
		documented = append(documented, key)
		if !strings.HasPrefix(cell, "`") {
			continue
		}
		got, err := load(t, key+": "+strings.Trim(cell, "`"))
		if d := diff(Default(), got); err != nil || d != "" {
			t.Errorf("%s is not the default of %s: %v\n%s", cell, key, err, d)
		}
	}

	var want []string
	for _, setting := range Default().settings() {
		want = append(want, setting.path)
		if kind := setting.value.Type(); kind.Kind() == reflect.Slice && isSection(kind.Elem()) {
			for _, key := range keysOf(kind.Elem()) {
				want = append(want, setting.path+"[]."+key)
			}
		}
	}
	if d := cmp.Diff(want, documented); d != "" {
		t.Errorf("keys (-Config +manual):\n%s", d)
	}
}

func TestManualsExampleLoads(t *testing.T) {
	_, example, _ := strings.Cut(manual(t), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	got, err := load(t, example)
	if err != nil || got.History.Retention != 90*day {
		t.Errorf("retention = %s, %v; want 90 days", got.History.Retention, err)
	}
}
