package frame

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"saltgate/internal/base/value"
)

func captures(t testing.TB) map[string][]byte {
	paths, _ := filepath.Glob("../testdata/frames/*.bin")
	if len(paths) == 0 {
		t.Fatal("no captures")
	}
	all := map[string][]byte{}
	for _, path := range paths {
		raw, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all[filepath.Base(path)] = raw
	}
	return all
}

// reencode reads to the end, and writes each frame again.
func reencode(r io.Reader) ([]byte, error) {
	var out []byte
	for frames := NewReader(r); ; {
		f, err := frames.Next()
		if err != nil {
			return out, err
		}
		encoded, _ := Encode(f.Framing, f.Head, f.Body)
		out = append(out, encoded...)
	}
}

func TestCapturesSurviveASplitAtEveryByte(t *testing.T) {
	for name, raw := range captures(t) {
		readers := []io.Reader{iotest.OneByteReader(bytes.NewReader(raw))}
		for at := range raw {
			readers = append(readers, io.MultiReader(bytes.NewReader(raw[:at]), bytes.NewReader(raw[at:])))
		}
		for i, r := range readers {
			if got, err := reencode(r); !errors.Is(err, io.EOF) || !bytes.Equal(got, raw) {
				t.Fatalf("%s, reader %d: %d of %d bytes came back, then %v", name, i, len(got), len(raw), err)
			}
		}
	}
}

func TestACutFrameIsNeverDelivered(t *testing.T) {
	for name, raw := range captures(t) {
		for at := range raw {
			got, err := reencode(bytes.NewReader(raw[:at]))
			want := io.ErrUnexpectedEOF
			if len(got) == at {
				want = io.EOF
			}
			if !bytes.HasPrefix(raw[:at], got) || !errors.Is(err, want) {
				t.Fatalf("%s cut at %d: %d bytes came back, then %v", name, at, len(got), err)
			}
		}
	}
}

func TestABareFrameMayHoldAnyValue(t *testing.T) {
	body := []any{nil, true, false, 1.5, int64(-1), int64(-100), int64(-1000), int64(-1 << 20), int64(-1 << 40), time.Unix(0, 0).UTC()}
	for _, n := range []int{0, 15, 200, 300, 70_000} {
		m := make(value.Map, n)
		body = append(body, int64(n), int64(n)<<32, strings.Repeat("s", n), make([]byte, n), make([]any, n), m)
	}
	raw, err := Encode(Bare, nil, body)
	if err != nil {
		t.Fatal(err)
	}
	raw = slices.Concat(raw, raw)
	if got, err := reencode(bytes.NewReader(raw)); !errors.Is(err, io.EOF) || !bytes.Equal(got, raw) {
		t.Errorf("%d of %d bytes came back, then %v", len(got), len(raw), err)
	}
}

func TestDamage(t *testing.T) {
	const opening = "\x82\xa4head\x80\xa4body"
	good := captures(t)["3006.29-job.bin"]
	for _, c := range []struct {
		name, raw string
		want      error
	}{
		{"a frame without a body is skipped", "\x82\xa4head\x80\xa4else\x01", ErrCorrupt},
		{"bad msgpack of a known length is skipped", "\x00\x00\x00\x0d" + opening + "\xc1", ErrCorrupt},
		{"endless nesting is skipped", opening + strings.Repeat("\x91", 100_000) + "\x01", ErrCorrupt},
		{"bad msgpack of no known length ends the stream", opening + "\xc1", ErrOutOfStep},
		{"stray bytes are not taken for a length", "\x00\x01\x02\x03junk", ErrOutOfStep},
		{"a huge prefix is refused", "\x7f\xff\xff\xff" + opening, ErrOutOfStep},
		{"a huge body is refused", opening + "\xc6\xff\xff\xff\xff", ErrOutOfStep},
		{"a huge list is refused", opening + "\xdd\xff\xff\xff\xff", ErrOutOfStep},
		{"a large prefix is not allocated", "\x0f\x00\x00\x00" + opening, io.ErrUnexpectedEOF},
		{"a large body is not allocated", opening + "\xc6\x0f\x00\x00\x00", io.ErrUnexpectedEOF},
	} {
		t.Run(c.name, func(t *testing.T) {
			frames := NewReader(bytes.NewReader(append([]byte(c.raw), good...)))
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := frames.Next()
			runtime.ReadMemStats(&after)
			if allocated := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, c.want) || allocated > 4<<20 {
				t.Fatalf("got %v with %d bytes allocated, want %v", err, allocated, c.want)
			}
			if errors.Is(err, ErrCorrupt) {
				if _, err := frames.Next(); err != nil {
					t.Errorf("the next frame: %v", err)
				}
			}
		})
	}
}

func FuzzReader(f *testing.F) {
	for _, raw := range captures(f) {
		f.Add(raw)
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		frames, total := NewReader(bytes.NewReader(raw)), 0
		for range len(raw) + 1 {
			next, err := frames.Next()
			total += next.Size
			if total > len(raw) {
				t.Fatalf("%d bytes of frames from %d", total, len(raw))
			}
			if err != nil && !errors.Is(err, ErrCorrupt) {
				return
			}
		}
		t.Fatal("the reader makes no progress")
	})
}
