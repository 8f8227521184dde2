package value

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/vmihailenco/msgpack/v5"
)

// EncodeMsgpack packs a value as Salt would. It also takes int and []string. A
// [BigInt] becomes its digits as a string, which is Salt's own rule.
func EncodeMsgpack(v any) ([]byte, error) { return AppendMsgpack(nil, v) }

// AppendMsgpack appends what [EncodeMsgpack] returns.
func AppendMsgpack(dst []byte, v any) ([]byte, error) {
	out := bytes.NewBuffer(dst)
	e := msgpack.GetEncoder()
	defer msgpack.PutEncoder(e)
	e.Reset(out)
	if err := encode(e, v); err != nil {
		return nil, fmt.Errorf("encode msgpack: %w", err)
	}
	return out.Bytes(), nil
}

func encode(e *msgpack.Encoder, v any) error {
	switch v := v.(type) {
	case string:
		return e.EncodeString(v)
	case nil, bool, float64:
		return e.Encode(v)
	case int:
		return e.EncodeInt(int64(v))
	case int64:
		return e.EncodeInt(v)
	case uint64:
		return e.EncodeUint(v)
	case BigInt:
		return e.EncodeString(string(v))
	case []byte:
		return e.EncodeBytes(append([]byte{}, v...))
	case time.Time:
		text := v.Format(dateTimeLayout)
		if err := e.EncodeExtHeader(extDateTime, len(text)); err != nil {
			return err
		}
		_, err := io.WriteString(e.Writer(), text)
		return err
	case []string:
		return encodeList(e, v)
	case []any:
		return encodeList(e, v)
	case Map:
		err := e.EncodeMapLen(len(v))
		for _, entry := range v {
			err = errors.Join(err, e.EncodeString(entry.Key), encode(e, entry.Value))
		}
		return err
	}
	return fmt.Errorf("%T is not a value", v)
}

func encodeList[T any](e *msgpack.Encoder, list []T) error {
	err := e.EncodeArrayLen(len(list))
	for _, item := range list {
		err = errors.Join(err, encode(e, item))
	}
	return err
}
