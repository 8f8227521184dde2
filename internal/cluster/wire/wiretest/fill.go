package wiretest

import (
	"encoding/json"
	"reflect"
	"slices"
	"time"

	"saltgate/internal/base/value"
)

// examples are the values of the types that are not filled part by part.
var examples = map[reflect.Type]any{
	reflect.TypeFor[time.Time]():       time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC),
	reflect.TypeFor[time.Duration]():   time.Minute,
	reflect.TypeFor[json.RawMessage](): json.RawMessage(`"raw"`),
	reflect.TypeFor[value.Map]():       value.MapOf("key", "any"),
	reflect.TypeFor[any]():             "any",
}

// fill sets everything in v to a value that is not zero, and that depends on its type alone.
// enclosing lists the structs that v is part of: one that holds itself is filled only once.
func fill(v reflect.Value, enclosing []reflect.Type) {
	if example, ok := examples[v.Type()]; ok && v.CanSet() {
		v.Set(reflect.ValueOf(example))
		return
	}
	switch kind := v.Kind(); {
	case kind == reflect.Struct: // JSON also has the fields of an embedded struct that is not exported
		fillStruct(v, enclosing)
	case !v.CanSet():
	case kind == reflect.Bool:
		v.SetBool(true)
	case kind == reflect.String:
		v.SetString("text")
	case v.CanInt():
		v.SetInt(1)
	case v.CanUint():
		v.SetUint(1)
	case v.CanFloat():
		v.SetFloat(1.5)
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), enclosing)
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), enclosing)
	case kind == reflect.Array:
		for i := range v.Len() {
			fill(v.Index(i), enclosing)
		}
	case kind == reflect.Map:
		key, item := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(key, enclosing)
		fill(item, enclosing)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, item)
	}
}

func fillStruct(v reflect.Value, enclosing []reflect.Type) {
	if slices.Contains(enclosing, v.Type()) {
		return
	}
	for _, field := range v.Fields() {
		fill(field, append(enclosing, v.Type()))
	}
}
