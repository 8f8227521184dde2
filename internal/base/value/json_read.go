package value

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// StoredDepth is a nesting limit for [ParseJSON] that admits whatever
// [DecodeMsgpack] can produce.
const StoredDepth = 2 * maxMsgpackDepth

// ErrTooDeep is wrapped by a [JSONError] for a text that is nested past the limit.
var ErrTooDeep = errors.New("nested too deeply")

// JSONError says where and why a text is not acceptable JSON.
type JSONError struct {
	Line, Column int    // both count from 1
	Pointer      string // RFC 6901; empty for a syntax error
	Err          error
}

func (e *JSONError) Error() string {
	return fmt.Sprintf("line %d, column %d: %v", e.Line, e.Column, e.Err)
}

func (e *JSONError) Unwrap() error { return e.Err }

// ParseJSON reads one JSON value, keeping key order and every digit of an
// integer. It refuses what would lose data silently: a repeated key, bytes that
// are not UTF-8, or a float out of range. Errors are of type [*JSONError].
func ParseJSON(text []byte, maxDepth int) (any, error) {
	p := parser{text: text, maxDepth: maxDepth}
	if err := p.checkSyntax(); err != nil {
		return nil, err
	}
	p.tokens = json.NewDecoder(bytes.NewReader(text))
	p.tokens.UseNumber()
	return p.value()
}

// UnmarshalJSON reads an object, keeping its keys in order.
func (m *Map) UnmarshalJSON(text []byte) error {
	v, err := ParseJSON(text, StoredDepth)
	if err != nil {
		return err
	}
	object, ok := v.(Map)
	if !ok && v != nil {
		return errors.New("expected a JSON object")
	}
	*m = object
	return nil
}

// PointerToken escapes a key for use in an RFC 6901 pointer.
func PointerToken(key string) string {
	return strings.ReplaceAll(strings.ReplaceAll(key, "~", "~0"), "/", "~1")
}

type parser struct {
	text     []byte
	tokens   *json.Decoder
	maxDepth int
	path     []string
}

// checkSyntax runs first because the token stream gives poorer positions.
func (p *parser) checkSyntax() error {
	if !utf8.Valid(p.text) {
		offset := 0
		for {
			r, size := utf8.DecodeRune(p.text[offset:])
			if r == utf8.RuneError && size == 1 {
				return p.errorAt(offset, errors.New("the text is not UTF-8"))
			}
			offset += size
		}
	}
	if json.Valid(p.text) {
		return nil
	}
	err := json.Unmarshal(p.text, new(json.RawMessage))
	offset := 0
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = max(int(syntax.Offset)-1, 0)
		if strings.Contains(syntax.Error(), "exceeded max depth") {
			err = ErrTooDeep
		}
	}
	return p.errorAt(offset, err)
}

func (p *parser) errorAt(offset int, err error) error {
	before := p.text[:min(offset, len(p.text))]
	var pointer strings.Builder
	for _, key := range p.path {
		pointer.WriteString("/" + PointerToken(key))
	}
	return &JSONError{
		Line:    bytes.Count(before, []byte("\n")) + 1,
		Column:  utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1,
		Pointer: pointer.String(),
		Err:     err,
	}
}

func (p *parser) fail(err error) error { return p.errorAt(int(p.tokens.InputOffset())-1, err) }

func (p *parser) value() (any, error) {
	token, err := p.tokens.Token()
	if err != nil {
		return nil, p.fail(err)
	}
	switch token := token.(type) {
	case json.Number:
		return p.number(string(token))
	case json.Delim:
		if len(p.path) >= p.maxDepth {
			return nil, p.fail(fmt.Errorf("%w: the limit is %d levels", ErrTooDeep, p.maxDepth))
		}
		if token == '{' {
			return p.object()
		}
		return p.array()
	}
	return token, nil
}

func (p *parser) member(key string) (any, error) {
	p.path = append(p.path, key)
	defer func() { p.path = p.path[:len(p.path)-1] }()
	return p.value()
}

func (p *parser) array() (any, error) {
	list := []any{}
	for p.tokens.More() {
		item, err := p.member(strconv.Itoa(len(list)))
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	_, err := p.tokens.Token()
	return list, err
}

func (p *parser) object() (any, error) {
	m := Map{}
	seen := map[string]bool{}
	for p.tokens.More() {
		token, err := p.tokens.Token()
		if err != nil {
			return nil, p.fail(err)
		}
		key, _ := token.(string)
		if seen[key] {
			p.path = append(p.path, key)
			return nil, p.fail(fmt.Errorf("the key %q appears twice", key))
		}
		seen[key] = true
		item, err := p.member(key)
		if err != nil {
			return nil, err
		}
		m = append(m, Entry{key, item})
	}
	_, err := p.tokens.Token()
	return m, err
}

func (p *parser) number(text string) (any, error) {
	if strings.ContainsAny(text, ".eE") {
		f, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return nil, p.fail(errors.New("the number is out of range"))
		}
		return f, nil
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n, nil
	}
	if n, err := strconv.ParseUint(text, 10, 64); err == nil {
		return n, nil
	}
	return BigInt(text), nil
}
