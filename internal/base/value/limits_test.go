package value

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"saltgate/internal/base/growth"
)

func listOf(count int, item string) []byte {
	header := binary.BigEndian.AppendUint32([]byte{0xdd}, uint32(count))
	return append(header, strings.Repeat(item, count)...)
}

func TestMsgpackPastALimitIsRefusedByName(t *testing.T) {
	for want, packed := range map[string][]byte{
		"1100 levels":    append(bytes.Repeat([]byte{0x91}, 5000), 0),
		"8000000 values": listOf(maxMsgpackValues+1, "\x90"),
		// Each level would escape the quotes of the one within, and so double their length.
		"within a key": append(bytes.Repeat([]byte{0x81}, 60), bytes.Repeat([]byte{0}, 61)...),
	} {
		var err error
		allocated := growth.Allocated(t, func() { _, err = DecodeMsgpack(packed) })
		if err == nil || !strings.Contains(err.Error(), want) || allocated > 1<<20 {
			t.Errorf("got %v after %d bytes, want %q", err, allocated, want)
		}
	}
}

func TestMemoryFollowsTheSizeOfWhatIsDecoded(t *testing.T) {
	for name, build := range map[string]func(size int) []byte{
		"empty maps":   func(size int) []byte { return listOf(size, "\x80") },
		"nested lists": func(size int) []byte { return append(bytes.Repeat([]byte{0x91}, size), 0) },
		"repeated keys": func(size int) []byte {
			return append([]byte{0xde, byte(size >> 8), byte(size)}, make([]byte, 2*size)...)
		},
		"nested constants": func(size int) []byte {
			packed := []byte{0}
			for range size {
				packed = append([]byte{0xc8, byte(len(packed) >> 8), byte(len(packed)), extConstant}, packed...)
			}
			return packed
		},
	} {
		growth.Linear(t, name, 100, func(size int) int {
			packed := build(size)
			return growth.Allocated(t, func() {
				v, err := DecodeMsgpack(packed)
				if err != nil {
					t.Fatalf("%s: %v", name, err)
				}
				JSON(v)
			})
		})
	}
	growth.Linear(t, "the keys of a JSON object", 1000, func(size int) int {
		text := []byte("{")
		for n := range size {
			text = fmt.Appendf(text, `"k%d":[%d],`, n, n)
		}
		text[len(text)-1] = '}'
		return growth.Allocated(t, func() {
			if _, err := ParseJSON(text, 8); err != nil {
				t.Fatal(err)
			}
		})
	})
}
