package wire

import (
	"encoding/json"
	"math"
	"reflect"
	"testing"
	"time"

	"saltgate/internal/base/value"
)

type sample struct {
	Text     string
	Number   int
	Unsigned uint64
	Float    float64
	Flag     bool
	Duration time.Duration
	Time     time.Time
	Bytes    []byte
	Raw      json.RawMessage
	Texts    []string
	Args     []any
	Data     value.Map
	Anything any
	ByName   map[string]sample
	List     []sample
	Pointer  *sample
	Optional *bool
}

func TestWhatIsPackedComesBackTheSame(t *testing.T) {
	at := time.Date(2026, 3, 1, 12, 0, 0, 123456789, time.UTC)
	saltValue := value.MapOf("z", int64(1), "a", []byte{0xff}, "list", []any{nil, false, 1.5, ""}, "empty", value.Map{})
	for name, sent := range map[string]sample{
		"nothing":                {},
		"plain":                  {Text: "é\x00", Number: -7, Unsigned: 7, Float: 2, Flag: true, Duration: time.Minute, Time: at},
		"extreme numbers":        {Number: math.MinInt64, Unsigned: math.MaxUint64},
		"text that is no UTF-8":  {Text: "\xff", Texts: []string{"\xfe"}},
		"bytes":                  {Bytes: []byte{0, 0xff}, Raw: json.RawMessage(`{"a":1}`)},
		"Salt's values":          {Args: []any{saltValue, nil, int64(0)}, Data: saltValue, Anything: saltValue},
		"a result that is false": {Anything: false},
		"a result that is 0":     {Anything: int64(0)},
		"empty is not absent":    {Texts: []string{}, Args: []any{}, Data: value.Map{}, List: []sample{}, ByName: map[string]sample{}},
		"pointers to zero":       {Optional: new(false), Pointer: &sample{}},
		"nested": {
			ByName: map[string]sample{"a": {Time: at}, "b": {}}, List: []sample{{Texts: []string{"x"}}}, Pointer: &sample{Number: 1},
		},
	} {
		var got sample
		packed, err := Pack(sent)
		if err == nil {
			err = Unpack(packed, &got)
		}
		if err != nil || !reflect.DeepEqual(got, sent) {
			t.Errorf("%s: got %#v (%v), want %#v", name, got, err, sent)
		}
	}
}

func TestFieldsGoByName(t *testing.T) {
	packed, _ := Pack(struct {
		Newer, Text string
		Work        func()
		hidden      int
	}{"new", "kept", func() {}, 1})
	var got sample
	if err := Unpack(packed, &got); err != nil || !reflect.DeepEqual(got, sample{Text: "kept"}) {
		t.Errorf("got %+v (%v)", got, err)
	}
	for _, wrong := range []any{struct{ Text int }{65}, struct{ Number string }{"1"}, struct{ List bool }{true}} {
		packed, _ = Pack(wrong)
		if Unpack(packed, &got) == nil {
			t.Errorf("%+v was taken", wrong)
		}
	}
}

func TestATagWinsOverTheNameInGo(t *testing.T) {
	type renamed struct {
		Label  string `wire:"Text"`
		Number int    `wire:"-"`
	}
	packed, _ := Pack(renamed{Label: "sent", Number: 1})
	var old sample
	if err := Unpack(packed, &old); err != nil || !reflect.DeepEqual(old, sample{Text: "sent"}) {
		t.Errorf("the old type got %+v (%v)", old, err)
	}
	packed, _ = Pack(sample{Text: "answered", Number: 2})
	var got renamed
	if err := Unpack(packed, &got); err != nil || got != (renamed{Label: "answered"}) {
		t.Errorf("the renamed type got %+v (%v)", got, err)
	}
}
