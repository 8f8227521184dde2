package redact

import (
	"fmt"
	"slices"

	"saltgate/internal/base/value"
)

// mapList applies change to each item, and copies the list at the first that changes.
func mapList(items []any, change func(int, any) (any, bool)) ([]any, bool) {
	out, copied := items, false
	for i, item := range items {
		if replacement, changed := change(i, item); changed {
			if !copied {
				out, copied = slices.Clone(items), true
			}
			out[i] = replacement
		}
	}
	return out, copied
}

// mapEntries is mapList for a map.
func mapEntries(m value.Map, change func(value.Entry) (value.Entry, bool)) (value.Map, bool) {
	out, copied := m, false
	for i, entry := range m {
		if replacement, changed := change(entry); changed {
			if !copied {
				out, copied = slices.Clone(m), true
			}
			out[i] = replacement
		}
	}
	return out, copied
}

// mapLeaves applies change to each scalar in v, and rename to each key.
func mapLeaves(v any, change func(leaf any) (any, bool), rename func(string) string) (any, bool) {
	switch typed := v.(type) {
	case []any:
		return mapList(typed, func(_ int, item any) (any, bool) { return mapLeaves(item, change, rename) })
	case value.Map:
		masked, changed := mapEntries(typed, func(entry value.Entry) (value.Entry, bool) {
			leaves, changed := mapLeaves(entry.Value, change, rename)
			renamed := rename(entry.Key)
			return value.Entry{Key: renamed, Value: leaves}, changed || renamed != entry.Key
		})
		if changed {
			makeUnique(masked, typed)
		}
		return masked, changed
	}
	return change(v)
}

// leafText is the text of a scalar that could be a secret.
func leafText(leaf any) (string, bool) {
	switch leaf := leaf.(type) {
	case nil, bool:
		return "", false
	case string:
		return leaf, true
	case []byte:
		return string(leaf), true
	}
	return fmt.Sprint(leaf), true
}
