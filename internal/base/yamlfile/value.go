package yamlfile

import (
	"fmt"
	"slices"

	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"

	"saltgate/internal/base/value"
)

// ParseValue reads a document of UTF-8 that may hold any value, and may come from a stranger.
func ParseValue(text []byte, maxDepth int) (any, error) {
	errDeep := fmt.Errorf("it is nested more than %d deep", maxDepth)
	if opened(text) > maxDepth {
		return nil, errDeep
	}
	body, err := onlyDocument(text)
	if err != nil {
		return nil, err
	}
	v, err := (&builder{anchors: map[string]anchor{}}).build(body)
	if err == nil && deeper(v, maxDepth) {
		return nil, errDeep
	}
	return v, err
}

// opened returns the most collections that brackets, or the indicators of one line, hold open at
// once. The parser's memory grows with the square of that, so it must be known beforehand.
func opened(text []byte) (most int) {
	var brackets, onLine, line int
	for _, t := range lexer.Tokenize(string(text)) {
		if t.Position.Line != line {
			line, onLine = t.Position.Line, 0
		}
		switch kind := t.Type; {
		case kind == token.SequenceStartType, kind == token.MappingStartType:
			brackets++
		case kind == token.SequenceEndType, kind == token.MappingEndType:
			brackets = max(brackets-1, 0)
		case brackets == 0 && (kind == token.SequenceEntryType || kind == token.MappingKeyType):
			onLine++
		}
		most = max(most, brackets+onLine)
	}
	return most
}

func deeper(v any, depth int) bool {
	switch v := v.(type) {
	case []any:
		return depth == 0 || slices.ContainsFunc(v, func(item any) bool { return deeper(item, depth-1) })
	case value.Map:
		return depth == 0 || slices.ContainsFunc(v, func(e value.Entry) bool { return deeper(e.Value, depth-1) })
	}
	return false
}
