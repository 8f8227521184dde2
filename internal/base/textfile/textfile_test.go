package textfile_test

import (
	"bytes"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"saltgate/internal/base/textfile"
)

func TestEveryWayOfSavingReadsAlike(t *testing.T) {
	const want = "# café\nname: Zoë 🔑\n"
	for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
		for _, saved := range []encoding.Encoding{
			unicode.UTF8, unicode.UTF8BOM,
			unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		} {
			raw, _ := saved.NewEncoder().Bytes([]byte(strings.ReplaceAll(want, "\n", lineEnd)))
			if got, err := textfile.Clean(raw); err != nil || string(got) != want {
				t.Errorf("Clean(%q) = %q, %v", raw, got, err)
			}
		}
	}
}

func TestOtherBytesAreRefusedWithTheirLine(t *testing.T) {
	for name, c := range map[string]struct{ raw, want string }{
		"Latin-1":                       {"a\r\ncaf\xe9\r\n", "line 2: "},
		"Latin-1 after a UTF-8 mark":    {"\ufeffa\ncaf\xe9", "line 2: "},
		"UTF-16 without its mark":       {"a\x00\n\x00", "line 1: "},
		"UTF-32":                        {"\xff\xfe\x00\x00a\x00\x00\x00", "line 1: "},
		"half a UTF-16 pair":            {"\xff\xfea\x00\n\x00\x00\xd8b\x00", "line 2: "},
		"UTF-16 with a line end of one": {"\xff\xfea\x00\n\x00b\x00\n", "line 2: "},
	} {
		if got, err := textfile.Clean([]byte(c.raw)); err == nil || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%s: got %q, %v; want an error at %s", name, got, err, c.want)
		}
	}
}

func FuzzClean(f *testing.F) {
	for _, seed := range []string{"a\r\n", "\xff\xfea\x00:\x00", "\xfe\xff\xd8", "\ufeff\ufffd"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		if text, err := textfile.Clean(raw); err == nil && (!textfile.IsUTF8(text) || bytes.ContainsRune(text, '\r')) {
			t.Errorf("Clean(%q) = %q", raw, text)
		}
	})
}
