// Package value holds Salt's dynamic data and converts it between msgpack and
// JSON without losing key order or digits.
//
// A value is an any that holds nil, bool, int64, uint64 (only above MaxInt64),
// [BigInt], float64, string, []byte, time.Time, []any or [Map]. Values are shared
// between goroutines, so nothing modifies one in place.
package value

import "slices"

// BigInt is the decimal text of an integer wider than 64 bits.
type BigInt string

// Entry is one key of a [Map] with its value.
type Entry struct {
	Key   string
	Value any
}

// Map is a map that keeps its keys in order. The typed getters return the zero
// value for a missing key or another type, so lookups can be chained.
type Map []Entry

// MapOf builds a map from alternating keys and values. It panics if a key is
// not a string.
func MapOf(pairs ...any) Map {
	m := make(Map, 0, len(pairs)/2)
	for i := 0; i < len(pairs); i += 2 {
		m = append(m, Entry{pairs[i].(string), pairs[i+1]})
	}
	return m
}

// Lookup returns the value of key and whether the key is there.
func (m Map) Lookup(key string) (any, bool) {
	for i := range m {
		if m[i].Key == key {
			return m[i].Value, true
		}
	}
	return nil, false
}

// Get returns the value of key, or nil.
func (m Map) Get(key string) any {
	v, _ := m.Lookup(key)
	return v
}

// Has reports whether key is there.
func (m Map) Has(key string) bool {
	_, ok := m.Lookup(key)
	return ok
}

// Str returns the string at key.
func (m Map) Str(key string) string {
	s, _ := m.Get(key).(string)
	return s
}

// Int returns the integer at key.
func (m Map) Int(key string) (int64, bool) {
	switch n := m.Get(key).(type) {
	case int64:
		return n, true
	case int:
		return int64(n), true
	}
	return 0, false
}

// Float returns the number at key, which may be an integer.
func (m Map) Float(key string) float64 {
	if f, ok := m.Get(key).(float64); ok {
		return f
	}
	n, _ := m.Int(key)
	return float64(n)
}

// Bool reports whether key holds true.
func (m Map) Bool(key string) bool {
	b, _ := m.Get(key).(bool)
	return b
}

// Map returns the map at key.
func (m Map) Map(key string) Map {
	inner, _ := m.Get(key).(Map)
	return inner
}

// List returns the list at key.
func (m Map) List(key string) []any {
	list, _ := m.Get(key).([]any)
	return list
}

// Strings returns the strings in the list at key.
func (m Map) Strings(key string) []string {
	if texts, ok := m.Get(key).([]string); ok {
		return texts
	}
	var texts []string
	for _, item := range m.List(key) {
		if s, ok := item.(string); ok {
			texts = append(texts, s)
		}
	}
	return texts
}

// With returns a copy in which key holds v. A new key goes last.
func (m Map) With(key string, v any) Map {
	out := append(make(Map, 0, len(m)+1), m...)
	for i := range out {
		if out[i].Key == key {
			out[i].Value = v
			return out
		}
	}
	return append(out, Entry{key, v})
}

// Without returns a copy that lacks the keys.
func (m Map) Without(keys ...string) Map {
	return slices.DeleteFunc(slices.Clone(m), func(e Entry) bool { return slices.Contains(keys, e.Key) })
}
