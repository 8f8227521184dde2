package jobs

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"saltgate/internal/base/value"
)

// scramble fills about half of all fields, so that it also reaches those that are added later.
func scramble(v reflect.Value, random *rand.Rand) {
	switch v.Addr().Interface().(type) {
	case *time.Time:
		v.Set(reflect.ValueOf(time.Unix(1e9, random.Int64N(3)*500_000_000+random.Int64N(2)*1000).UTC()))
		return
	case *json.RawMessage:
		v.SetBytes([]byte(`{"a":[1.0,null]}`))
		return
	case *value.Map:
		v.Set(reflect.ValueOf(value.MapOf("z", int64(1))))
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for _, field := range v.Fields() {
			if random.IntN(2) == 0 {
				scramble(field, random)
			}
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		scramble(v.Elem(), random)
	case reflect.Slice:
		length := random.IntN(3)
		v.Set(reflect.MakeSlice(v.Type(), length, length))
		for i := range length {
			scramble(v.Index(i), random)
		}
	case reflect.String:
		v.SetString("a \"wéb\"\n\\")
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Int64:
		v.SetInt(random.Int64N(3) - 1)
	case reflect.Uint8, reflect.Uint64:
		v.SetUint(255)
	case reflect.Float64:
		v.SetFloat(1.5)
	default:
		panic("cannot scramble a " + v.Type().String())
	}
}

func TestAMinionRecordIsEncodedAsEncodingJSONWould(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		var p MinionRecord
		scramble(reflect.ValueOf(&p).Elem(), random)
		if got, err := p.AppendJSON(nil); err != nil || string(got) != string(Encode(p)) {
			t.Fatalf("got  %s, %v\nwant %s", got, err, Encode(p))
		}
		if got, want := AppendEventData([]byte("x"), p.Minion), "x"+string(Encode(p.Minion.WithoutNulls())); string(got) != want {
			t.Fatalf("got  %s\nwant %s", got, want)
		}
	}
}
