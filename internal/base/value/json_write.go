package value

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"time"
	"unicode/utf8"
)

// Encoded is the result of [JSON], which [AppendJSON] copies as it is.
type Encoded []byte

// JSON returns v as one line of JSON. See [AppendJSON].
func JSON(v any) json.RawMessage { return AppendJSON(nil, v) }

// AppendJSON appends v as one line of JSON, and cannot fail. Dates become ISO
// 8601 text, bytes {"$base64": "..."}, and NaN and the infinities text. Other Go
// types go through encoding/json.
func AppendJSON(dst []byte, v any) []byte {
	switch v := v.(type) {
	case nil:
		return append(dst, "null"...)
	case bool:
		return strconv.AppendBool(dst, v)
	case string:
		return AppendString(dst, v)
	case int:
		return strconv.AppendInt(dst, int64(v), 10)
	case int64:
		return strconv.AppendInt(dst, v, 10)
	case uint64:
		return strconv.AppendUint(dst, v, 10)
	case Encoded:
		return append(dst, v...)
	case BigInt:
		return append(dst, v...)
	case float64:
		return appendFloat(dst, v)
	case []byte:
		dst = base64.StdEncoding.AppendEncode(append(dst, `{"$base64":"`...), v)
		return append(dst, `"}`...)
	case time.Time:
		return AppendString(dst, formatTime(v))
	case []any:
		dst = append(dst, '[')
		for i, item := range v {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = AppendJSON(dst, item)
		}
		return append(dst, ']')
	case Map:
		dst = append(dst, '{')
		for i, e := range v {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = AppendJSON(append(AppendString(dst, e.Key), ':'), e.Value)
		}
		return append(dst, '}')
	}
	text, err := json.Marshal(v)
	if err != nil {
		return AppendString(dst, fmt.Sprintf("<%T: %v>", v, err))
	}
	return append(dst, text...)
}

// MarshalJSON writes the keys in order. A nil map is {}.
func (m Map) MarshalJSON() ([]byte, error) { return AppendJSON(nil, m), nil }

// formatTime names no zone, because Salt has dropped it.
func formatTime(t time.Time) string {
	if t.Nanosecond() == 0 {
		return t.Format("2006-01-02T15:04:05")
	}
	return t.Format("2006-01-02T15:04:05.000000")
}

func appendFloat(dst []byte, f float64) []byte {
	switch {
	case math.IsNaN(f):
		return append(dst, `"NaN"`...)
	case math.IsInf(f, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(dst, `"-Infinity"`...)
	}
	format := byte('f')
	if size := math.Abs(f); size != 0 && (size < 1e-6 || size >= 1e21) {
		format = 'e'
	}
	start := len(dst)
	dst = strconv.AppendFloat(dst, f, format, -1, 64)
	if !bytes.ContainsAny(dst[start:], ".e") {
		dst = append(dst, ".0"...) // 1.0 stays a float
	}
	return dst
}

// AppendString appends s as a JSON string. It escapes everything that some
// reader takes for a line end, and replaces bytes that are not UTF-8.
func AppendString(dst []byte, s string) []byte {
	dst = append(dst, '"')
	start := 0
	for i := 0; i < len(s); {
		if i+8 <= len(s) && plainWord(s[i:]) {
			i += 8
			continue
		}
		for i < len(s) && plain(s[i]) {
			i++
		}
		if i == len(s) {
			break
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		if r > 0x9f && r != '\u2028' && r != '\u2029' && size > 1 {
			i += size
			continue
		}
		dst = appendEscape(append(dst, s[start:i]...), r)
		i += size
		start = i
	}
	return append(append(dst, s[start:]...), '"')
}

func plain(c byte) bool { return c >= ' ' && c < 0x7f && c != '"' && c != '\\' }

// plainWord reports whether the first eight bytes are all plain. Each term sets a byte's
// top bit for one reason why it is not.
func plainWord(s string) bool {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	w := binary.LittleEndian.Uint64([]byte(s[:8]))
	return (w|(w+ones)|(w-' '*ones)|((w^'"'*ones)-ones)|((w^'\\'*ones)-ones))&tops == 0
}

func appendEscape(dst []byte, r rune) []byte {
	switch r {
	case '"', '\\':
		return append(dst, '\\', byte(r))
	case '\n':
		return append(dst, `\n`...)
	case '\r':
		return append(dst, `\r`...)
	case '\t':
		return append(dst, `\t`...)
	}
	const hex = "0123456789abcdef"
	return append(dst, '\\', 'u', hex[r>>12&15], hex[r>>8&15], hex[r>>4&15], hex[r&15])
}
