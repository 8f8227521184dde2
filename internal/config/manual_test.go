package config

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func manual(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestManualHasEveryKeyWithItsDefault(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	var tables string
	for _, page := range pages {
		_, keys, _ := strings.Cut(manual(t, page), "\n## Keys\n")
		keys, _, _ = strings.Cut(keys, "\n## ")
		tables += keys + "\n"
	}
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
	if d := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(documented))); d != "" {
		t.Errorf("keys (-Config +manual):\n%s", d)
	}
}

func TestManualsExampleLoads(t *testing.T) {
	_, example, _ := strings.Cut(manual(t, "../../docs/configuration.md"), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	got, err := load(t, example)
	if err != nil || got.History.Retention != 90*day {
		t.Errorf("retention = %s, %v; want 90 days", got.History.Retention, err)
	}
}

func TestTheClustersExamplesLoad(t *testing.T) {
	examples := strings.Split(manual(t, "../../docs/cluster.md"), "```yaml\n")[1:]
	for _, example := range examples {
		example, _, _ = strings.Cut(example, "```")
		if got, err := load(t, example); err != nil || !slices.Equal(got.Cluster.NATS.URLs, []string{"tls://nats.example.com:4222"}) {
			t.Errorf("got %q, %v of\n%s", got.Cluster.NATS.URLs, err, example)
		}
	}
	if len(examples) != 2 {
		t.Errorf("found %d examples, want a gateway's and a connector's", len(examples))
	}
}
