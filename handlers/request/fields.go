package request

import (
	"fmt"
	"slices"
	"strings"

	"saltgate/handlers/problem"
	"saltgate/internal/base/suggest"
	"saltgate/internal/base/validation"
	"saltgate/internal/base/value"
)

// maxFaults bounds the reply to a request that is wrong throughout.
const maxFaults = 20

// Fields reads the fields of an object and collects every fault. A null field
// counts as absent.
type Fields struct {
	object value.Map
	faults []validation.FieldError
}

// NewFields starts with a fault for each field that is not among the known.
func NewFields(object value.Map, known ...string) *Fields {
	f := &Fields{object: object}
	for _, e := range object {
		if !slices.Contains(known, e.Key) && len(f.faults) < maxFaults {
			f.Fault("/"+value.PointerToken(e.Key), fmt.Sprintf("Unknown field %.60q. %s", e.Key, Advice(e.Key, known)))
		}
	}
	return f
}

// Advice is a sentence that names the known word nearest to a wrong one, or else all.
func Advice(wrong string, known []string) string {
	if near, ok := suggest.Nearest(wrong, known); ok {
		return fmt.Sprintf("Did you mean %q?", near)
	}
	if len(known) == 0 {
		return "None is taken here."
	}
	return "Known: " + strings.Join(known, ", ") + "."
}

// Fault records a fault of the caller's own finding.
func (f *Fields) Fault(pointer, detail string) {
	if len(f.faults) < maxFaults {
		f.faults = append(f.faults, validation.InBody(pointer, detail))
	}
}

// Err returns the faults as one problem, or nil.
func (f *Fields) Err() error {
	if f.faults == nil {
		return nil
	}
	return problem.Of(problem.InvalidRequest, f.faults...)
}

func typed[T any](f *Fields, name, wanted string) T {
	raw := f.object.Get(name)
	v, ok := raw.(T)
	if !ok && raw != nil {
		f.Fault("/"+name, name+" must be "+wanted+".")
	}
	return v
}

// Require records a fault for each of the fields that is absent or an empty string.
func (f *Fields) Require(names ...string) {
	for _, name := range names {
		if raw := f.object.Get(name); raw == nil || raw == "" {
			f.Fault("/"+name, name+" is required.")
		}
	}
}

// String returns a string field, or "".
func (f *Fields) String(name string) string { return typed[string](f, name, "a string") }

// Bool returns a boolean field, or false.
func (f *Fields) Bool(name string) bool {
	return typed[bool](f, name, "true or false, without quotes")
}

// Object returns an object field, or nil.
func (f *Fields) Object(name string) value.Map { return typed[value.Map](f, name, "an object") }

// Strings returns a field that is one string or an array of them.
func (f *Fields) Strings(name string) []string {
	if one, ok := f.object.Get(name).(string); ok {
		return []string{one}
	}
	var all []string
	for i, item := range typed[[]any](f, name, "a string or an array of strings") {
		text, ok := item.(string)
		if !ok {
			f.Fault(fmt.Sprintf("/%s/%d", name, i), "Each item of "+name+" must be a string.")
		}
		all = append(all, text)
	}
	return all
}
