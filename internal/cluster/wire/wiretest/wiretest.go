// Package wiretest freezes formats that other versions of Saltgate read.
//
// A check fills every field of each sample's type, encodes it, and compares the result with a golden
// file that has one line for each field. So a field that is renamed without a tag, is dropped, or
// changes its type fails the test. The order of fields does not matter.
//
//	wiretest.CheckPacked(t, "testdata/leader.golden", wiretest.Samples{"chat.handle": Request{}})
//
// Run the test with UPDATE_GOLDEN=1 to write the file. Only added lines are compatible.
package wiretest

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"saltgate/internal/base/value"
	"saltgate/internal/cluster/wire"
)

// Samples gives a value of each type to freeze, under a name that starts its lines in the golden file.
// Only the value's type matters, with one exception: a []error is frozen by its texts, which is how
// the errors of a [wire.Endpoint] are recognized on the other side.
type Samples map[string]any

// CheckPacked freezes the form that [wire.Pack] gives to the samples' types.
func CheckPacked(t testing.TB, goldenFile string, samples Samples) {
	t.Helper()
	check(t, goldenFile, samples, format{wire.Pack, wire.Unpack, value.DecodeMsgpack})
}

// CheckJSON freezes the form that [json.Marshal] gives to the samples' types.
func CheckJSON(t testing.TB, goldenFile string, samples Samples) {
	t.Helper()
	parse := func(text []byte) (any, error) { return value.ParseJSON(text, 100) }
	check(t, goldenFile, samples, format{json.Marshal, json.Unmarshal, parse})
}

type format struct {
	encode func(any) ([]byte, error)
	decode func(encoded []byte, into any) error
	parse  func([]byte) (any, error) // without a Go type
}

func check(t testing.TB, goldenFile string, samples Samples, f format) {
	t.Helper()
	var got []string
	for name, sample := range samples {
		lines, err := f.describe(name, sample)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		got = append(got, lines...)
	}
	CheckLines(t, goldenFile, got)
}

// CheckLines freezes lines of text, in any order. It is for a format that is more than a type's fields.
func CheckLines(t testing.TB, goldenFile string, lines []string) {
	t.Helper()
	got := slices.Sorted(slices.Values(lines))
	if os.Getenv("UPDATE_GOLDEN") != "" {
		if err := writeLines(goldenFile, got); err != nil {
			t.Fatal(err)
		}
	}
	golden, err := os.ReadFile(goldenFile)
	if err != nil {
		t.Fatalf("%v; run with UPDATE_GOLDEN=1 to write it", err)
	}
	want := strings.Split(strings.TrimSpace(string(golden)), "\n")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the format differs from %s (-frozen +now):\n%s\n"+
			"Give a renamed field a tag with its old name. For a new field, run with UPDATE_GOLDEN=1.", goldenFile, diff)
	}
}

func writeLines(path string, lines []string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o644)
}

// describe returns a sample's lines. It fails if decoding loses any of what was encoded.
func (f format) describe(name string, sample any) (lines []string, err error) {
	if known, ok := sample.([]error); ok {
		for _, e := range known {
			lines = append(lines, fmt.Sprintf("%s = error %q", name, e.Error()))
		}
		return lines, nil
	}
	filled, decoded := reflect.New(reflect.TypeOf(sample)), reflect.New(reflect.TypeOf(sample))
	fill(filled.Elem(), nil)
	encoded, err := f.encode(filled.Interface())
	if err != nil {
		return nil, fmt.Errorf("encode: %w", err)
	}
	if err := f.decode(encoded, decoded.Interface()); err != nil {
		return nil, fmt.Errorf("decode: %w", err)
	}
	again, err := f.encode(decoded.Interface())
	if err != nil {
		return nil, fmt.Errorf("encode what was decoded: %w", err)
	}
	if string(again) != string(encoded) {
		return nil, fmt.Errorf("decoding changes it from %q to %q", encoded, again)
	}
	tree, err := f.parse(encoded)
	return flatten(name, tree), err
}

// flatten returns a line for each leaf of a parsed value.
func flatten(path string, tree any) (lines []string) {
	switch tree := tree.(type) {
	case value.Map:
		for _, entry := range tree {
			lines = append(lines, flatten(path+"."+entry.Key, entry.Value)...)
		}
	case []any:
		for _, item := range tree {
			lines = append(lines, flatten(path+"[]", item)...)
		}
	case []byte:
		return []string{fmt.Sprintf("%s = bytes %q", path, tree)}
	case float64:
		return []string{fmt.Sprintf("%s = float %v", path, tree)}
	}
	if lines == nil {
		return []string{fmt.Sprintf("%s = %s", path, value.JSON(tree))}
	}
	return lines
}
