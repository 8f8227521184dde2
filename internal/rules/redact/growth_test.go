package redact

import (
	"fmt"
	"strings"
	"testing"

	"saltgate/internal/base/growth"
	"saltgate/internal/base/value"
)

func nested(depth int, wrap func(inner any) any) any {
	var v any = "token=abcd1234"
	for range depth {
		v = wrap(v)
	}
	return v
}

func many(count int, item func(n int) any) (items []any) {
	for n := range count {
		items = append(items, item(n))
	}
	return items
}

func TestMemoryFollowsTheSizeOfAValue(t *testing.T) {
	for name, build := range map[string]func(size int) any{
		"headers":          func(size int) any { return strings.Repeat(`"authorization:x`, size) },
		"distinct secrets": func(size int) any { return many(size, func(n int) any { return fmt.Sprintf("token=a/b+%d", n) }) },
		"a pillar as text": func(size int) any { return "pillar={" + strings.Repeat(`a: "b c d e 1", `, size) },
		"nested pillars":   func(size int) any { return nested(size, func(v any) any { return value.MapOf("pillar", v, "a", "b") }) },
		"nested secrets":   func(size int) any { return nested(size, func(v any) any { return value.MapOf("secret", v) }) },
		"nested calls": func(size int) any {
			return nested(size, func(v any) any { return value.MapOf("fun", "cmd.run", "arg", []any{v}) })
		},
		"keys that become equal": func(size int) any {
			var m value.Map
			for n := range size {
				m = append(m, value.Entry{Key: fmt.Sprint("token=", n)})
			}
			return m
		},
	} {
		growth.Linear(t, name, 100, func(size int) int {
			v := build(size)
			return growth.Allocated(t, func() {
				masker := New("cmd.run", []any{v}, nil)
				masker.BusArguments([]any{v})
				masker.Value(v)
			})
		})
	}
}

func TestAResultDoesNotPayForTheSecretsOfItsRequest(t *testing.T) {
	cost := func(count int) int {
		masker := New("x.y", many(count, func(n int) any { return fmt.Sprint("token=secret-", n) }), nil)
		return growth.Allocated(t, func() { masker.Text("password=another1") })
	}
	if few, lots := cost(10), cost(10_000); lots > 2*few {
		t.Errorf("a result costs %d bytes after 10 secrets, and %d after 10,000", few, lots)
	}
}

func TestTextsThatResembleManySecretsHaveABoundedCost(t *testing.T) {
	masker := New("x.y", many(500, func(n int) any { return "token=" + strings.Repeat("a", 4+n) + "b" }), nil)
	const texts, length = 200, 300
	p := pass{known: masker.known}
	for range texts {
		p.text(strings.Repeat("a", length))
	}
	if got := p.search.hashed; got > 2*(spareHashed+hashedPerByte*texts*length) {
		t.Errorf("%d bytes were hashed", got)
	}
	if secret := strings.Repeat("a", 400) + "b"; strings.Contains(p.text(secret), "aab") {
		t.Error("a secret got through once the search had given up")
	}
}
