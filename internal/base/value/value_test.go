package value

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func TestMsgpackBecomesJSON(t *testing.T) {
	tests := []struct{ name, packed, want string }{
		{"keys keep their order", "\x82\xa1z\x01\xa1a\x02", `{"z":1,"a":2}`},
		{"a wide integer keeps its digits", "\xcf\x80\x00\x00\x00\x00\x00\x00\x01", `9223372036854775809`},
		{"a whole float stays a float", "\xcb\x3f\xf0\x00\x00\x00\x00\x00\x00", `1.0`},
		{"NaN is text", "\xcb\x7f\xf8\x00\x00\x00\x00\x00\x00", `"NaN"`},
		{"bytes are base64", "\xc4\x03\xff\xfe\x00", `{"$base64":"//4A"}`},
		{"a string that is not UTF-8 is bytes", "\xa1\xff", `{"$base64":"/w=="}`},
		{"a date is ISO 8601", "\xc7\x18\x4e20240102T03:04:05.000678", `"2024-01-02T03:04:05.000678"`},
		{"a constant is its name", "\xc7\x0a\x4f\x92\xa7NOT_SET\xc0", `"NOT_SET"`},
		{"other keys become text", "\x83\x07\x01\xc0\x02\xc4\x01\xff\x03", `{"7":1,"null":2,"\\xff":3}`},
		{"keys that collide both survive", "\x82\x07\x01\xa17\x02", `{"7 (key 1)":1,"7":2}`},
		{"line separators are escaped", "\xa6\n\xe2\x80\xa8\xc2\x85", `"\n\u2028\u0085"`},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			v, err := DecodeMsgpack([]byte(tt.packed))
			if got := string(JSON(v)); err != nil || got != tt.want {
				t.Errorf("got %s, %v; want %s", got, err, tt.want)
			}
		})
	}
}

func TestBrokenMsgpackIsRefused(t *testing.T) {
	for _, packed := range []string{
		"", "\xc1", "\xdd\xff\xff\xff\xff", "\xdb\xff\xff\xff\xffa", "\x01\x02",
		strings.Repeat("\x91", 5000) + "\x01",
	} {
		if v, err := DecodeMsgpack([]byte(packed)); err == nil {
			t.Errorf("%.20q gave %v", packed, v)
		}
	}
}

func TestJSONErrorsSayWhere(t *testing.T) {
	tests := []struct{ text, want, pointer string }{
		{"{\n \"a\": 1,\n}", "line 3, column 1", ""},
		{`{"a":{"b/c":1,"b/c":2}}`, "appears twice", "/a/b~1c"},
		{`{"a":[1e999]}`, "out of range", "/a/0"},
		{"\"caf\xe9\"", "column 5: the text is not UTF-8", ""},
		{`[[[[1]]]]`, "limit is 3 levels", "/0/0/0"},
		{`{} {}`, "after top-level value", ""},
		{``, "unexpected end", ""},
	}
	for _, tt := range tests {
		_, err := ParseJSON([]byte(tt.text), 3)
		got, ok := errors.AsType[*JSONError](err)
		if !ok || !strings.Contains(got.Error(), tt.want) || got.Pointer != tt.pointer {
			t.Errorf("%q gave %#v (%v), want %q at %q", tt.text, got, err, tt.want, tt.pointer)
		}
	}
}

func TestJSONKeepsEveryDigit(t *testing.T) {
	const text = `[123456789012345678901234567890,18446744073709551615,-9007199254740993,2.0]`
	v, err := ParseJSON([]byte(text), 2)
	if got := string(JSON(v)); err != nil || got != text {
		t.Errorf("got %s, %v", got, err)
	}
}

func anyValue(depth int) *rapid.Generator[any] {
	choices := []*rapid.Generator[any]{
		rapid.Just[any](nil), rapid.Bool().AsAny(), rapid.Int64().AsAny(), rapid.String().AsAny(),
		rapid.Uint64Min(math.MaxInt64 + 1).AsAny(), rapid.Float64().AsAny(),
	}
	if depth > 0 {
		entry := rapid.Custom(func(t *rapid.T) Entry {
			return Entry{rapid.String().Draw(t, "key"), anyValue(depth-1).Draw(t, "value")}
		})
		entries := rapid.SliceOfNDistinct(entry, 0, 4, func(e Entry) string { return e.Key })
		choices = append(choices, rapid.SliceOfN(anyValue(depth-1), 0, 4).AsAny(),
			rapid.Map(entries, func(e []Entry) any { return Map(e) }))
	}
	return rapid.OneOf(choices...)
}

func TestValuesSurviveBothEncodings(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := anyValue(3).Draw(t, "value")
		parsed, err := ParseJSON(JSON(want), 10)
		if err != nil {
			t.Fatal(err)
		}
		packed, err := EncodeMsgpack([]any{parsed, []byte{0xff}, time.Date(2024, 2, 29, 1, 2, 3, 4000, time.UTC)})
		if err != nil {
			t.Fatal(err)
		}
		got, err := DecodeMsgpack(packed)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff([]any{want, []byte{0xff}, time.Date(2024, 2, 29, 1, 2, 3, 4000, time.UTC)}, got); diff != "" {
			t.Fatal(diff)
		}
	})
}

func FuzzDecodeMsgpack(f *testing.F) {
	f.Add([]byte("\x83\x07\x01\xc0\x92\xa1a\xc3\xc4\x01\xff\xc7\x0a\x4f\x92\xa7NOT_SET\xc0"))
	f.Fuzz(func(t *testing.T, packed []byte) {
		v, err := DecodeMsgpack(packed)
		if text := JSON(v); err == nil && (!json.Valid(text) || bytes.ContainsAny(text, "\r\n")) {
			t.Errorf("%q became %q, which is not one line of JSON", packed, text)
		}
	})
}

func FuzzParseJSON(f *testing.F) {
	f.Add([]byte(`{"a":[1,2.5,"x",null,{"b":18446744073709551616}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		v, err := ParseJSON(text, 32)
		if err != nil {
			return
		}
		again, err := ParseJSON(JSON(v), 32)
		if err != nil || !cmp.Equal(v, again) {
			t.Errorf("%q changed on a round trip: %v, %v", text, again, err)
		}
	})
}

// A text of one byte is too short for the path that checks eight at a time.
func TestALongTextIsEscapedAsItsBytesAre(t *testing.T) {
	for c := range 256 {
		alone := AppendString(nil, string([]byte{byte(c)}))
		for place := range 17 {
			before, after := strings.Repeat("~", place), strings.Repeat(" ", 17-place)
			want := `"` + before + string(alone[1:len(alone)-1]) + after + `"`
			if got := string(AppendString(nil, before+string([]byte{byte(c)})+after)); got != want || !json.Valid([]byte(got)) {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
	}
}

func TestCommonKeysDecodeAsOthersDo(t *testing.T) {
	want := MapOf("id", "id", "idx", int64(1), "", nil, "__run_num__", MapOf("name", "x"), "i", true)
	packed, err := EncodeMsgpack(want)
	if got, failure := DecodeMsgpack(packed); errors.Join(err, failure) != nil || !cmp.Equal(got, any(want)) {
		t.Errorf("got %v, %v, %v", got, err, failure)
	}
	for cut := range len(packed) {
		if got, err := DecodeMsgpack(packed[:cut]); err == nil {
			t.Errorf("the first %d bytes gave %v", cut, got)
		}
	}
}
