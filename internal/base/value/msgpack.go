package value

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

const (
	// maxMsgpackDepth is above what Python's packer produces (511, or 1024 in newer releases).
	maxMsgpackDepth = 1100
	// maxMsgpackValues bounds memory, since one byte of msgpack can take forty once it is decoded.
	maxMsgpackValues = 8_000_000

	extDateTime = 78 // text in dateTimeLayout; Salt drops the zone
	extConstant = 79 // msgpack [name, value]

	dateTimeLayout = "20060102T15:04:05.000000"
)

// DecodeMsgpack decodes one value as Salt packs it. Map keys of other types
// become their text. The result shares no memory with data.
func DecodeMsgpack(data []byte) (any, error) {
	v, err := (&decoder{data: data}).all(0)
	if err != nil {
		return nil, fmt.Errorf("decode msgpack: %w", err)
	}
	return v, nil
}

// all decodes the whole of the data.
func (d *decoder) all(depth int) (any, error) {
	d.rest, d.tokens = bytes.NewReader(d.data), msgpack.GetDecoder()
	defer msgpack.PutDecoder(d.tokens)
	d.tokens.Reset(d.rest)
	v, err := d.value(depth)
	if err == nil && d.rest.Len() > 0 {
		return nil, fmt.Errorf("%d bytes follow the value", d.rest.Len())
	}
	return v, err
}

// decoder walks tokens, because the library's own decoding into any loses key
// order and fails on Salt's extension types.
type decoder struct {
	data   []byte
	rest   *bytes.Reader
	tokens *msgpack.Decoder

	values     int // that the lists and maps so far have declared
	inKey      bool
	inConstant bool
}

func (d *decoder) value(depth int) (any, error) {
	if depth > maxMsgpackDepth {
		return nil, fmt.Errorf("it is nested more than %d levels deep", maxMsgpackDepth)
	}
	code, err := d.tokens.PeekCode()
	if err != nil {
		return nil, io.ErrUnexpectedEOF
	}
	switch {
	case msgpcode.IsString(code), msgpcode.IsBin(code):
		raw, err := d.take(d.tokens.DecodeBytesLen())
		if msgpcode.IsBin(code) || !utf8.Valid(raw) {
			return bytes.Clone(raw), err
		}
		return string(raw), err
	case msgpcode.IsFixedMap(code), code == msgpcode.Map16, code == msgpcode.Map32:
		return d.mapping(depth)
	case msgpcode.IsFixedArray(code), code == msgpcode.Array16, code == msgpcode.Array32:
		return d.list(depth)
	case msgpcode.IsExt(code):
		return d.extension(depth)
	case code == msgpcode.Nil:
		return nil, d.tokens.DecodeNil()
	case code == msgpcode.True, code == msgpcode.False:
		return d.tokens.DecodeBool()
	case code == msgpcode.Float, code == msgpcode.Double:
		return d.tokens.DecodeFloat64()
	case code == msgpcode.Uint64:
		n, err := d.tokens.DecodeUint64()
		if n > math.MaxInt64 {
			return n, err
		}
		return int64(n), err
	}
	return d.tokens.DecodeInt64()
}

// take returns the next n bytes without copying them.
func (d *decoder) take(n int, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	if n < 0 || n > d.rest.Len() {
		return nil, io.ErrUnexpectedEOF
	}
	start := len(d.data) - d.rest.Len()
	_, err = d.rest.Seek(int64(n), io.SeekCurrent)
	return d.data[start : start+n], err
}

// capacity distrusts a declared length: memory follows what really arrives.
func capacity(declared int) int { return min(declared, 64) }

// count takes the number of values that a list or a map declares.
func (d *decoder) count(values int) error {
	d.values += values
	if d.values > maxMsgpackValues {
		return fmt.Errorf("it has more than %d values", maxMsgpackValues)
	}
	return nil
}

func (d *decoder) list(depth int) (any, error) {
	n, err := d.tokens.DecodeArrayLen()
	if err != nil {
		return nil, err
	}
	if err := d.count(n); err != nil {
		return nil, err
	}
	list := make([]any, 0, capacity(n))
	for range n {
		item, err := d.value(depth + 1)
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	return list, nil
}

func (d *decoder) mapping(depth int) (any, error) {
	n, err := d.tokens.DecodeMapLen()
	if err != nil {
		return nil, err
	}
	if d.inKey { // Python has no such key
		return nil, errors.New("it has a map within a key")
	}
	if err := d.count(2 * n); err != nil {
		return nil, err
	}
	m := make(Map, 0, capacity(n))
	var converted []int
	for i := range n {
		text, isText := d.commonKey()
		if !isText {
			d.inKey = true
			key, err := d.value(depth + 1)
			d.inKey = false
			if err != nil {
				return nil, err
			}
			text, isText = key.(string)
			if !isText {
				text = keyText(key)
				converted = append(converted, i)
			}
		}
		item, err := d.value(depth + 1)
		if err != nil {
			return nil, err
		}
		m = append(m, Entry{text, item})
	}
	separateKeys(m, converted)
	return m, nil
}

// commonKey reads the next value if it is one of the keys that fill returns and state
// results, and so spares each its own copy.
func (d *decoder) commonKey() (key string, ok bool) {
	next := d.data[len(d.data)-d.rest.Len():]
	if len(next) == 0 || !msgpcode.IsFixedString(next[0]) {
		return "", false
	}
	end := 1 + int(next[0]&msgpcode.FixedStrMask)
	if end > len(next) {
		return "", false
	}
	key, ok = commonKeys[string(next[1:end])]
	if ok {
		_, _ = d.take(end, nil) // it is there
	}
	return key, ok
}

var commonKeys = func() map[string]string {
	keys := map[string]string{}
	for key := range strings.FieldsSeq(`head body cmd id success return retcode jid fun fun_args user out metadata _stamp ts tag data ret len
		name changes result comment start_time duration __sls__ __run_num__ __id__ old new pid stdout stderr`) {
		keys[key] = key
	}
	return keys
}()

func keyText(key any) string {
	switch key := key.(type) {
	case []byte:
		quoted := fmt.Sprintf("%+q", key)
		return quoted[1 : len(quoted)-1]
	case time.Time:
		return formatTime(key)
	case float64:
		return string(bytes.Trim(AppendJSON(nil, key), `"`))
	}
	return string(AppendJSON(nil, key))
}

// separateKeys renames converted keys that now equal another, as 7 and "7" do,
// so that a JSON reader keeps both values.
func separateKeys(m Map, converted []int) {
	if len(converted) == 0 {
		return
	}
	uses := make(map[string]int, len(m))
	for _, e := range m {
		uses[e.Key]++
	}
	for _, i := range slices.Backward(converted) {
		for uses[m[i].Key] > 1 {
			uses[m[i].Key]--
			m[i].Key = fmt.Sprintf("%s (key %d)", m[i].Key, i+1)
			uses[m[i].Key]++
		}
	}
}

func (d *decoder) extension(depth int) (any, error) {
	kind, n, err := d.tokens.DecodeExtHeader()
	raw, err := d.take(n, err)
	if err != nil {
		return nil, err
	}
	switch kind {
	case extDateTime:
		if t, err := time.Parse(dateTimeLayout, string(raw)); err == nil {
			return t, nil
		}
	case extConstant:
		if d.inConstant {
			break
		}
		within := decoder{data: raw, values: d.values, inKey: d.inKey, inConstant: true}
		inner, _ := within.all(depth + 1)
		d.values = within.values
		if pair, ok := inner.([]any); ok && len(pair) > 0 {
			return pair[0], nil
		}
	}
	return bytes.Clone(raw), nil
}
