package frame

import (
	"bytes"
	"fmt"

	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// bare copies one msgpack value to raw. It counts the values still to come, where
// the library's Skip would recurse without limit and read without a size cap.
func (r *Reader) bare(raw *bytes.Buffer) error {
	if err := r.expectOpening(); err != nil {
		return err
	}
	for remaining := int64(1); remaining > 0; remaining-- {
		code, err := r.number(raw, 1)
		if err != nil {
			return err
		}
		s, ok := shapeOf(byte(code & 0xff))
		if !ok {
			return fmt.Errorf("%w: %#x is no msgpack code", ErrOutOfStep, code)
		}
		length, err := r.number(raw, s.lengthBytes)
		if err != nil {
			return err
		}
		length += s.fixedLength
		if s.valuesPerItem == 0 {
			err = r.take(raw, length)
		} else {
			remaining += length * s.valuesPerItem
			if remaining > MaxSize {
				err = fmt.Errorf("%w: a frame declares more than %d values", ErrOutOfStep, MaxSize)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// number copies a big-endian number of the given width, and returns it.
func (r *Reader) number(raw *bytes.Buffer, width int) (int64, error) {
	if err := r.take(raw, int64(width)); err != nil {
		return 0, err
	}
	var n int64
	for _, b := range raw.Bytes()[raw.Len()-width:] {
		n = n<<8 | int64(b)
	}
	return n, nil
}

// shape says what follows a msgpack code.
type shape struct {
	lengthBytes   int   // width of the length field
	fixedLength   int64 // added to that length
	valuesPerItem int64 // 1 in a list, 2 in a map; 0 if the length counts bytes
}

func shapeOf(code byte) (shape, bool) {
	within := func(first, last byte) bool { return first <= code && code <= last }
	switch {
	case msgpcode.IsFixedNum(code), code == msgpcode.Nil, within(msgpcode.False, msgpcode.True):
		return shape{}, true
	case msgpcode.IsFixedMap(code):
		return shape{fixedLength: int64(code & msgpcode.FixedMapMask), valuesPerItem: 2}, true
	case msgpcode.IsFixedArray(code):
		return shape{fixedLength: int64(code & msgpcode.FixedArrayMask), valuesPerItem: 1}, true
	case msgpcode.IsFixedString(code):
		return shape{fixedLength: int64(code & msgpcode.FixedStrMask)}, true
	case within(msgpcode.Bin8, msgpcode.Bin32):
		return shape{lengthBytes: 1 << (code - msgpcode.Bin8)}, true
	case within(msgpcode.Ext8, msgpcode.Ext32):
		return shape{lengthBytes: 1 << (code - msgpcode.Ext8), fixedLength: 1}, true
	case within(msgpcode.Float, msgpcode.Double):
		return shape{fixedLength: 4 << (code - msgpcode.Float)}, true
	case within(msgpcode.Uint8, msgpcode.Uint64):
		return shape{fixedLength: 1 << (code - msgpcode.Uint8)}, true
	case within(msgpcode.Int8, msgpcode.Int64):
		return shape{fixedLength: 1 << (code - msgpcode.Int8)}, true
	case within(msgpcode.FixExt1, msgpcode.FixExt16):
		return shape{fixedLength: 1 + 1<<(code-msgpcode.FixExt1)}, true
	case within(msgpcode.Str8, msgpcode.Str32):
		return shape{lengthBytes: 1 << (code - msgpcode.Str8)}, true
	case within(msgpcode.Array16, msgpcode.Array32):
		return shape{lengthBytes: 2 << (code - msgpcode.Array16), valuesPerItem: 1}, true
	case within(msgpcode.Map16, msgpcode.Map32):
		return shape{lengthBytes: 2 << (code - msgpcode.Map16), valuesPerItem: 2}, true
	}
	return shape{}, false
}
