package wire

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"saltgate/internal/base/value"
)

// Pack encodes a struct whose fields may hold Salt's values, which keep their key order, bytes
// and dates. Fields go by name, so two versions understand each other. The name is that of the
// field's tag, as in `wire:"Name"`, or else its name in Go. Functions, unexported fields, fields
// tagged `wire:"-"` and zero values are left out. Package wiretest freezes a type's packed form.
func Pack(v any) ([]byte, error) { return value.EncodeMsgpack(toValue(reflect.ValueOf(v))) }

// Unpack reverses [Pack]. into is a pointer.
func Unpack(packed []byte, into any) error {
	decoded, err := value.DecodeMsgpack(packed)
	if err != nil {
		return err
	}
	return fromValue(decoded, reflect.ValueOf(into).Elem())
}

func toValue(v reflect.Value) any {
	if !v.IsValid() {
		return nil
	}
	switch given := v.Interface().(type) {
	case value.Map, []any, []byte, []string:
		return given
	case time.Time:
		if v.Kind() == reflect.Struct {
			return given.UnixNano()
		}
	}
	switch {
	case v.CanInt():
		return v.Int()
	case v.CanUint():
		return v.Uint()
	case v.CanFloat():
		return v.Float()
	}
	switch v.Kind() {
	case reflect.String:
		return v.String()
	case reflect.Pointer:
		return toValue(v.Elem())
	case reflect.Slice:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			return v.Bytes()
		}
		list := make([]any, v.Len())
		for i := range list {
			list[i] = toValue(v.Index(i))
		}
		return list
	case reflect.Map:
		entries := map[string]any{}
		for key, item := range v.Seq2() {
			entries[key.String()] = toValue(item)
		}
		object := value.Map{}
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			object = append(object, value.Entry{Key: key, Value: entries[key]})
		}
		return object
	case reflect.Struct:
		object := make(value.Map, 0, v.NumField())
		for field, item := range v.Fields() {
			if name, travels := wireName(field); travels && !item.IsZero() {
				object = append(object, value.Entry{Key: name, Value: toValue(item)})
			}
		}
		return object
	}
	return v.Interface()
}

// wireName returns the name under which a field travels, if it does.
func wireName(field reflect.StructField) (name string, travels bool) {
	name = cmp.Or(field.Tag.Get("wire"), field.Name)
	return name, name != "-" && field.IsExported() && field.Type.Kind() != reflect.Func
}

func fromValue(given any, into reflect.Value) error {
	if given == nil {
		return nil
	}
	source, kind := reflect.ValueOf(given), into.Kind()
	number, isNumber := given.(int64)
	list, isList := given.([]any)
	object, isObject := given.(value.Map)
	switch {
	case source.Type().AssignableTo(into.Type()):
		into.Set(source)
	case isNumber && into.Type() == reflect.TypeFor[time.Time]():
		into.Set(reflect.ValueOf(time.Unix(0, number).UTC()))
	case kind == reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		return fromValue(given, into.Elem())
	case isList && kind == reflect.Slice:
		into.Set(reflect.MakeSlice(into.Type(), len(list), len(list)))
		for i, item := range list {
			if err := fromValue(item, into.Index(i)); err != nil {
				return err
			}
		}
	case isObject && kind == reflect.Struct:
		return fillStruct(object, into)
	case isObject && kind == reflect.Map:
		return fillMap(object, into)
	case source.CanConvert(into.Type()) && (!isNumber || kind != reflect.String):
		into.Set(source.Convert(into.Type()))
	default:
		return fmt.Errorf("a %T is no %v", given, into.Type())
	}
	return nil
}

// fillStruct skips the entries that the struct has no field for, as those of a newer version.
func fillStruct(object value.Map, into reflect.Value) error {
	for field, item := range into.Fields() {
		name, travels := wireName(field)
		if !travels {
			continue
		}
		if err := fromValue(object.Get(name), item); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func fillMap(object value.Map, into reflect.Value) error {
	into.Set(reflect.MakeMapWithSize(into.Type(), len(object)))
	for _, entry := range object {
		item := reflect.New(into.Type().Elem()).Elem()
		if err := fromValue(entry.Value, item); err != nil {
			return fmt.Errorf("%s: %w", entry.Key, err)
		}
		into.SetMapIndex(reflect.ValueOf(entry.Key).Convert(into.Type().Key()), item)
	}
	return nil
}
