package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// Text returns a text file as UTF-8 with "\n" line ends and no byte order mark.
// It takes UTF-8, and UTF-16 of either byte order with or without a mark. Other
// encodings are refused, as a guess could silently change a password.
func Text(raw []byte) ([]byte, error) {
	text, err := fromUTF16(raw)
	if err != nil {
		return nil, err
	}
	text = bytes.TrimLeft(text, "\ufeff")
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, fmt.Errorf("line %d: this is not UTF-8 or UTF-16 text; save the file as UTF-8", number)
		}
	}
	return text, nil
}

func fromUTF16(raw []byte) ([]byte, error) {
	if len(raw) < 2 {
		return raw, nil
	}
	var order unicode.Endianness
	switch first, second := raw[0], raw[1]; {
	case first == 0xff && second == 0xfe, first != 0 && second == 0:
		order = unicode.LittleEndian
	case first == 0xfe && second == 0xff, first == 0 && second != 0:
		order = unicode.BigEndian
	default:
		return raw, nil
	}
	if len(raw)%2 != 0 {
		return nil, errors.New("the UTF-16 text ends in half a character; save the file as UTF-8")
	}
	text, err := unicode.UTF16(order, unicode.IgnoreBOM).NewDecoder().Bytes(raw)
	if err != nil {
		return nil, fmt.Errorf("decode UTF-16: %w", err)
	}
	return text, nil
}
