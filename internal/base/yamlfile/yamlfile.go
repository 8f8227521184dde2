// Package yamlfile reads configuration files the way Salt does: YAML 1.1
// scalars, anchors and merges, in whatever encoding an editor saved them.
package yamlfile

import (
	"errors"
	"fmt"
	"os"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"saltgate/internal/base/value"
)

// maxValues bounds a document with its aliases written out, so that whoever
// walks the result is bounded too.
const maxValues = 1 << 20

// Read loads the map in a file. A file that is empty or holds only comments
// gives an empty map. Keys keep their text. Errors name the file and the line.
func Read(path string) (value.Map, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	settings, err := Parse(raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return settings, nil
}

// Parse is [Read] for a file's content.
func Parse(raw []byte) (value.Map, error) {
	text, err := Text(raw)
	if err != nil {
		return nil, err
	}
	body, err := onlyDocument(text)
	if err != nil {
		return nil, err
	}
	b := builder{anchors: map[string]anchor{}}
	top, err := b.build(body)
	if err != nil {
		return nil, err
	}
	switch top := top.(type) {
	case nil:
		return value.Map{}, nil
	case value.Map:
		return top, nil
	}
	return nil, errorAt(body, `expected settings of the form "name: value"`)
}

func onlyDocument(text []byte) (ast.Node, error) {
	file, err := parser.Parse(rejoinColons(lexer.Tokenize(string(text))), 0)
	if err != nil {
		if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
			// The library's own text quotes nearby lines, which may hold secrets.
			return nil, fmt.Errorf("line %d: %s", syntax.GetToken().Position.Line, syntax.GetMessage())
		}
		return nil, fmt.Errorf("parse YAML: %w", err)
	}
	var body ast.Node
	for _, document := range file.Docs {
		if document.Body == nil || document.Body.Type() == ast.DirectiveType {
			continue
		}
		if body != nil {
			return nil, errorAt(document.Body, `a second document starts here; remove the "---" above`)
		}
		body = document.Body
	}
	return body, nil
}

func errorAt(node ast.Node, message string) error {
	return fmt.Errorf("line %d: %s", node.GetToken().Position.Line, message)
}

type anchor struct {
	value any
	size  int
}

// builder turns syntax into values. The library's own decoder follows YAML 1.2,
// where "yes" is text and 010 is eight.
type builder struct {
	anchors map[string]anchor
	size    int
}

func (b *builder) build(node ast.Node) (any, error) {
	b.size++
	switch node := node.(type) {
	case nil, *ast.NullNode:
		return nil, nil
	case *ast.MappingNode:
		return b.mapping(node.Values)
	case *ast.MappingValueNode:
		return b.mapping([]*ast.MappingValueNode{node})
	case *ast.SequenceNode:
		return b.sequence(node)
	case *ast.AnchorNode:
		before := b.size
		v, err := b.build(node.Value)
		b.anchors[node.Name.GetToken().Value] = anchor{v, b.size - before}
		return v, err
	case *ast.AliasNode:
		return b.alias(node)
	case *ast.TagNode:
		return b.tagged(node)
	case *ast.LiteralNode:
		return node.Value.Value, nil
	case ast.ScalarNode:
		scalar := node.GetToken()
		if scalar.Type == token.SingleQuoteType || scalar.Type == token.DoubleQuoteType {
			return scalar.Value, nil
		}
		return resolve(scalar.Value), nil
	}
	return nil, errorAt(node, "expected a value")
}

func (b *builder) alias(node *ast.AliasNode) (any, error) {
	name := node.Value.GetToken().Value
	target, ok := b.anchors[name]
	if !ok {
		return nil, errorAt(node, fmt.Sprintf("no anchor is named %q; quote a value that starts with *", name))
	}
	if b.size += target.size; b.size > maxValues {
		return nil, errorAt(node, "the aliases expand to over a million values")
	}
	return target.value, nil
}

func (b *builder) tagged(node *ast.TagNode) (any, error) {
	switch node.Start.Value {
	case "!!str", "!!python/unicode":
		if text, ok := scalarText(node.Value); ok {
			return text, nil
		}
	case "!!int", "!!float", "!!bool", "!!null":
		if text, ok := scalarText(node.Value); ok {
			return resolve(text), nil
		}
	case "!!map", "!!seq", "!!binary", "!!timestamp":
	default:
		return nil, errorAt(node, "unknown tag; quote a value that starts with !")
	}
	return b.build(node.Value)
}

func scalarText(node ast.Node) (string, bool) {
	switch node := node.(type) {
	case *ast.MappingKeyNode:
		return scalarText(node.Value)
	case *ast.TagNode:
		return scalarText(node.Value)
	case *ast.LiteralNode:
		return node.Value.Value, true
	case *ast.AnchorNode, *ast.AliasNode:
		return "", false
	case ast.ScalarNode:
		return node.GetToken().Value, true
	}
	return "", false
}

func (b *builder) sequence(node *ast.SequenceNode) (any, error) {
	list := make([]any, 0, len(node.Values))
	for _, child := range node.Values {
		item, err := b.build(child)
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	return list, nil
}

func (b *builder) key(node ast.Node) (string, error) {
	if text, ok := scalarText(node); ok {
		return text, nil
	}
	v, err := b.build(node)
	if text, ok := v.(string); ok || err != nil {
		return text, err
	}
	return "", errorAt(node, "a key must be text")
}

// mapping puts merged keys first. The map's own keys win, then the earlier merge.
func (b *builder) mapping(pairs []*ast.MappingValueNode) (any, error) {
	own, merged := value.Map{}, value.Map{}
	taken := map[string]bool{}
	var inherited []value.Entry
	for _, pair := range pairs {
		key, err := b.key(pair.Key)
		if err != nil {
			return nil, err
		}
		item, err := b.build(pair.Value)
		if err != nil {
			return nil, err
		}
		if pair.Key.IsMergeKey() {
			entries, ok := mergeEntries(item)
			if !ok {
				return nil, errorAt(pair.Key, `"<<" takes a map or a list of maps`)
			}
			inherited = append(inherited, entries...)
			continue
		}
		if taken[key] {
			return nil, errorAt(pair.Key, fmt.Sprintf("the key %q is given twice", key))
		}
		taken[key] = true
		own = append(own, value.Entry{Key: key, Value: item})
	}
	for _, entry := range inherited {
		if !taken[entry.Key] {
			taken[entry.Key] = true
			merged = append(merged, entry)
		}
	}
	return append(merged, own...), nil
}

func mergeEntries(source any) ([]value.Entry, bool) {
	list, isList := source.([]any)
	if !isList {
		list = []any{source}
	}
	var entries []value.Entry
	for _, item := range list {
		m, ok := item.(value.Map)
		if !ok {
			return nil, false
		}
		entries = append(entries, m...)
	}
	return entries, true
}
