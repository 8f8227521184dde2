// Package textfile turns bytes into UTF-8 text, however an editor or a shell saved them.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxSize is far above that of any real file of settings.
const maxSize = 16 << 20

// ErrDamaged means that some bytes are no character in their encoding.
var ErrDamaged = errors.New("the text holds a damaged character")

// Decode converts raw to UTF-8 and drops its byte order mark. The mark says whether raw is UTF-8
// or UTF-16. Without one, unmarked does, and [encoding.Nop] leaves the bytes as they are.
// With [ErrDamaged] it also returns the text, which has U+FFFD at the damage.
func Decode(raw []byte, unmarked encoding.Encoding) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(unmarked.NewDecoder()), raw)
	// A decoder replaces what it cannot read, which would change a password silently.
	if err != nil || !utf8.Valid(raw) && bytes.Contains(text, []byte("\ufffd")) {
		return text, ErrDamaged
	}
	return text, nil
}

// IsUTF8 reports whether data is UTF-8 text. UTF-16 without a mark is not, as it has zero bytes.
func IsUTF8(data []byte) bool { return utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 }

// Read returns a file as UTF-8 with "\n" line ends. It takes UTF-8, and UTF-16 with its mark.
// For anything else, the error names the file and the line.
func Read(path string) ([]byte, error) {
	raw, err := readBytes(path)
	if err != nil {
		return nil, err
	}
	text, err := Clean(raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// Clean is [Read] for a file's content.
func Clean(raw []byte) ([]byte, error) {
	text, err := Decode(raw, encoding.Nop)
	text = withUnixLineEnds(text)
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if !IsUTF8(line) || err != nil && bytes.Contains(line, []byte("\ufffd")) {
			return nil, fmt.Errorf("line %d: this is not UTF-8 text; save the file as UTF-8", number)
		}
	}
	return text, err
}

// ReadPEM is [Read] for certificates and keys. It lets any bytes pass, because tools write
// names in other encodings between the blocks, where they do no harm.
func ReadPEM(path string) ([]byte, error) {
	raw, err := readBytes(path)
	text, _ := Decode(raw, encoding.Nop) // damage within a block fails when that is parsed
	return withUnixLineEnds(text), err
}

func readBytes(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, maxSize+1))
	if len(raw) > maxSize {
		return nil, fmt.Errorf("%s: the file is larger than %d MiB", path, maxSize>>20)
	}
	return raw, err
}

func withUnixLineEnds(text []byte) []byte {
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	return bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
}
