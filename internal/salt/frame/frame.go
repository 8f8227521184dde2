// Package frame reads and writes the frames of Salt's event bus and of its tcp
// transport: the msgpack map {"head": ..., "body": ...}, bare or after its length.
package frame

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"saltgate/internal/base/value"
)

// Framing tells how frames are set apart. It varies by Salt release and by direction.
type Framing string

// The framings.
const (
	Bare     Framing = "bare"
	Prefixed Framing = "prefixed" // by a 4-byte big-endian length
)

// MaxSize is the largest frame that is read. Salt's max_event_size is no cap,
// as it only trims long strings.
const MaxSize = 256 << 20

const (
	mapOfTwo   = 0x82 // as the first byte of a length it would mean over 2 GiB
	prefixSize = 4
	keptBytes  = 256 << 10 // of the buffer, between frames
	opensHead  = "\x82\xa4head"
	opensBody  = "\x82\xa4body"
)

var (
	// ErrCorrupt is a frame that was skipped. The next can be read.
	ErrCorrupt = errors.New("corrupt frame")
	// ErrOutOfStep means that the next frame cannot be found. Only a new connection helps.
	ErrOutOfStep = errors.New("the stream is out of step")
)

// Frame is one decoded frame.
type Frame struct {
	Head    value.Map
	Body    any
	Size    int // in bytes, without a prefix
	Framing Framing
}

// Encode returns a frame's bytes.
func Encode(framing Framing, head value.Map, body any) ([]byte, error) {
	packed, err := value.EncodeMsgpack(value.MapOf("head", head, "body", body))
	if err != nil {
		return nil, err
	}
	size := len(packed)
	if size > MaxSize {
		return nil, fmt.Errorf("a frame of %d bytes is over the limit of %d", size, MaxSize)
	}
	if framing == Bare {
		return packed, nil
	}
	return append(binary.BigEndian.AppendUint32(nil, uint32(size)), packed...), nil
}

// Reader reads frames of either framing. Its memory follows the bytes that
// arrive, never a length that they declare.
type Reader struct {
	in  *bufio.Reader
	raw bytes.Buffer // the frame being read
}

// NewReader returns a Reader that may read ahead in r.
func NewReader(r io.Reader) *Reader {
	return &Reader{in: bufio.NewReaderSize(r, 32<<10)}
}

// Next returns the next frame. After any error but [ErrCorrupt] the reader is spent.
func (r *Reader) Next() (Frame, error) {
	first, err := r.in.Peek(1)
	if err != nil {
		return Frame{}, err
	}
	framing, read := Prefixed, r.prefixed
	if first[0] == mapOfTwo {
		framing, read = Bare, r.bare
	}
	raw := &r.raw
	defer func() {
		raw.Reset()
		if raw.Cap() > keptBytes {
			*raw = bytes.Buffer{}
		}
	}()
	if err := read(raw); errors.Is(err, io.EOF) {
		return Frame{}, io.ErrUnexpectedEOF
	} else if err != nil {
		return Frame{}, err
	}
	decoded, err := value.DecodeMsgpack(raw.Bytes())
	if err != nil {
		return Frame{}, fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	fields, _ := decoded.(value.Map)
	body, ok := fields.Lookup("body")
	if !ok {
		return Frame{}, fmt.Errorf("%w: it has no body", ErrCorrupt)
	}
	return Frame{Head: fields.Map("head"), Body: body, Size: raw.Len(), Framing: framing}, nil
}

// expectOpening keeps stray bytes from being taken for a length, which would
// swallow the good frames behind them in silence.
func (r *Reader) expectOpening() error {
	opening, err := r.in.Peek(len(opensHead))
	if err != nil {
		return err
	}
	if string(opening) != opensHead && string(opening) != opensBody {
		return fmt.Errorf("%w: no frame starts here", ErrOutOfStep)
	}
	return nil
}

func (r *Reader) prefixed(raw *bytes.Buffer) error {
	var prefix [prefixSize]byte
	if _, err := io.ReadFull(r.in, prefix[:]); err != nil {
		return err
	}
	if err := r.expectOpening(); err != nil {
		return err
	}
	return r.take(raw, int64(binary.BigEndian.Uint32(prefix[:])))
}

// take appends the next n bytes to raw.
func (r *Reader) take(raw *bytes.Buffer, n int64) error {
	if int64(raw.Len())+n > MaxSize {
		return fmt.Errorf("%w: a frame declares more than %d bytes", ErrOutOfStep, MaxSize)
	}
	for n > 0 {
		chunk, err := r.in.Peek(int(min(n, int64(r.in.Size()))))
		if err != nil {
			return err
		}
		raw.Write(chunk)
		n -= int64(len(chunk))
		if _, err := r.in.Discard(len(chunk)); err != nil {
			return err
		}
	}
	return nil
}
