package redact

import (
	"slices"
	"strings"
	"unicode"

	"saltgate/internal/base/glob"
	"saltgate/internal/base/value"
	"saltgate/internal/rules/redact/scan"
)

// longestPlain has room for an image with its digest.
const longestPlain = 128

// Plain names the keys of an inline pillar whose values need no mask, at any depth.
type Plain struct {
	Keys  []string // the job's
	Globs []string // the operator's
}

func (p Plain) has(key string) bool {
	return slices.Contains(p.Keys, key) || glob.MatchAny(p.Globs, key)
}

// mayShow reports a short scalar that does not look like a secret, and holds none that is known.
func (p *pass) mayShow(v any) bool {
	switch v.(type) {
	case value.Map, []any, []byte:
		return false
	}
	text, ok := leafText(v)
	if !ok || len(text) > longestPlain || strings.ContainsFunc(text, unicode.IsControl) || scan.LooksLikeKey(text) {
		return false
	}
	defer p.readAs(scan.AsText)()
	return p.text(text) == text
}

// WithoutPlain masks what masked arguments still show of an inline pillar. Rights go by its
// result, so that what is plain changes none.
func WithoutPlain(args []any, kwargs value.Map) ([]any, value.Map) {
	args, _ = mapList(args, func(_ int, arg any) (any, bool) { return withoutPlain(arg) })
	kwargs, _ = mapEntries(kwargs, entryWithoutPlain)
	return args, kwargs
}

func withoutPlain(v any) (any, bool) {
	switch typed := v.(type) {
	case []any:
		return mapList(typed, func(_ int, item any) (any, bool) { return withoutPlain(item) })
	case value.Map:
		return mapEntries(typed, entryWithoutPlain)
	}
	if name, text, isKeyword := splitKeyword(v); isKeyword && isPillar(name) && text != Mask {
		return name + "=" + Mask, true
	}
	return v, false
}

func entryWithoutPlain(entry value.Entry) (_ value.Entry, changed bool) {
	if !isPillar(entry.Key) || entry.Value == nil {
		entry.Value, changed = withoutPlain(entry.Value)
		return entry, changed
	}
	hide := func(leaf any) (any, bool) { return Mask, leaf != Mask }
	entry.Value, changed = mapLeaves(entry.Value, hide, func(key string) string { return key })
	return entry, changed
}
