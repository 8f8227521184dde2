package search_test

import (
	"testing"

	"saltgate/internal/base/search"
	"saltgate/internal/base/value"
)

func TestWordsAreFoundAsPeopleKnowThem(t *testing.T) {
	text := search.Text(
		[]any{"Nginx", int64(8080), []any{`C:\temp`, "Ärger"}},
		value.MapOf("test", true, "pillar", value.MapOf("version", "2.0", "note", `say "hi" <now>`)),
	)
	for typed, want := range map[string]bool{
		"": true, "nginx": true, "8080 NGINX": true, `c:\temp`: true, "äRGER": true, "test=True": true, "version=2.0": true,
		`"hi" <now>`: true, `pillar={"version":"2.0"`: true,
		"nginx apache": false, "nginx8080": false, "test=false": false, "%": false, "n*x": false, "null": false,
	} {
		if got := search.Parse(typed).In(text); got != want {
			t.Errorf("%q in %q: got %v, want %v", typed, text, got, want)
		}
	}
}
