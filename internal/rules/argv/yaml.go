package argv

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"

	"saltgate/internal/base/value"
)

var (
	// errMalformed stands for whatever Salt's loader fails on, which leaves the word as text.
	errMalformed = errors.New("not valid YAML")
	errNoJSON    = errors.New("it has a YAML tag for a type that JSON lacks")
)

func ignoreMalformed(err error) error {
	if errors.Is(err, errMalformed) {
		return nil
	}
	return err
}

func (r *Reader) tooDeep() error { return fmt.Errorf("it is nested more than %d deep", r.maxDepth) }

// load is [Reader.parse] in the library's own dialect.
func (r *Reader) load(text string) (root *yaml.Node, refusal error) {
	r.yamlLeft -= len(text)
	if r.yamlLeft < 0 {
		return nil, fmt.Errorf("a call can have at most %d bytes of YAML; give large values in args and kwargs", maxYAMLBytes)
	}
	// This stops the parser early. The builder has the exact count, which includes aliases.
	limit := loaderlimits.DepthFunc(func(depth int, _ *yaml.DepthContext) error {
		if depth > r.maxDepth {
			refusal = r.tooDeep()
		}
		return refusal
	})
	loader, err := yaml.NewLoader(strings.NewReader(text), yaml.WithPlugin(loaderlimits.New(limit)))
	if err != nil {
		return nil, err
	}
	var document, second yaml.Node
	if loader.Load(&document) != nil || !errors.Is(loader.Load(&second), io.EOF) {
		return nil, refusal
	}
	return document.Content[0], nil
}

// isBracketed is false for a list or a map whose word does not start with its bracket, such as "- a" or "a: b".
func isBracketed(root *yaml.Node, text string) bool {
	return root.Kind == yaml.ScalarNode || root.Kind == yaml.SequenceNode && text[0] == '[' || root.Kind == yaml.MappingNode && text[0] == '{'
}

// builder turns the nodes of one word into a value. The library's own decoder follows YAML 1.2, and loses the order of keys.
type builder struct {
	*Reader
	anchors map[string]*yaml.Node
	depth   int // lists and maps around the current node
	aliases int // aliases around it
}

func newBuilder(r *Reader) *builder { return &builder{Reader: r, anchors: map[string]*yaml.Node{}} }

// build writes each alias out, so that it pays for all that it repeats.
func (b *builder) build(node *yaml.Node) (any, error) {
	if err := b.enter(node); err != nil {
		return nil, err
	}
	switch node.Kind {
	case yaml.ScalarNode:
		return b.scalar(node)
	case yaml.AliasNode:
		b.aliases++
		defer func() { b.aliases-- }()
		return b.build(node.Alias)
	}
	b.depth++
	defer func() { b.depth-- }()
	tag := explicitTag(node)
	switch {
	case b.depth > b.maxDepth:
		return nil, b.tooDeep()
	case node.Kind == yaml.SequenceNode && (tag == "" || tag == "!!seq"):
		return b.sequence(node)
	case node.Kind == yaml.MappingNode && (tag == "" || tag == "!!map"):
		return b.mapping(node)
	case slices.Contains([]string{"!!set", "!!omap", "!!pairs"}, tag):
		return nil, errNoJSON
	}
	return nil, errMalformed
}

// enter charges a node that an alias repeats, and fails on an anchor whose name is taken.
func (b *builder) enter(node *yaml.Node) error {
	if b.aliases > 0 {
		b.aliasLeft -= 1 + len(node.Value)
	}
	if b.aliasLeft < 0 {
		return fmt.Errorf("its aliases repeat more than %d bytes", maxAliasBytes)
	}
	if node.Anchor == "" {
		return nil
	}
	if first, taken := b.anchors[node.Anchor]; taken && first != node {
		return errMalformed
	}
	b.anchors[node.Anchor] = node
	return nil
}

func explicitTag(node *yaml.Node) string {
	if node.Style&yaml.TaggedStyle == 0 {
		return ""
	}
	return node.Tag
}

func (b *builder) sequence(node *yaml.Node) (any, error) {
	list := make([]any, 0, len(node.Content))
	for _, child := range node.Content {
		item, err := b.build(child)
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	return list, nil
}

// mapping puts merged keys first. The map's own keys win; any other key that comes twice is a fault to Salt.
func (b *builder) mapping(node *yaml.Node) (any, error) {
	var own, merged value.Map
	isOwn := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, err := b.key(pair[0])
		if err != nil {
			return nil, err
		}
		item, err := b.build(pair[1])
		if err != nil {
			return nil, err
		}
		if key != mergeKey || pair[0].Style != 0 {
			own, isOwn[key] = append(own, value.Entry{Key: key, Value: item}), true
			continue
		}
		merged, err = appendMerged(merged, item)
		if err != nil {
			return nil, err
		}
	}
	merged = slices.DeleteFunc(merged, func(e value.Entry) bool { return isOwn[e.Key] })
	all := append(append(value.Map{}, merged...), own...)
	seen := make(map[string]bool, len(all))
	for _, e := range all {
		if seen[e.Key] {
			return nil, errMalformed
		}
		seen[e.Key] = true
	}
	return all, nil
}

// key returns a key as it is written, whatever type it would have as a value.
func (b *builder) key(node *yaml.Node) (string, error) {
	if node.Kind == yaml.ScalarNode && node.Style == 0 {
		return node.Value, b.enter(node)
	}
	if _, err := b.build(node); err != nil {
		return "", err
	}
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node.Kind != yaml.ScalarNode {
		return "", errMalformed
	}
	return node.Value, nil
}

// appendMerged takes a map, or a list of maps.
func appendMerged(merged value.Map, source any) (value.Map, error) {
	list, isList := source.([]any)
	if !isList {
		list = []any{source}
	}
	for _, item := range slices.Backward(list) {
		m, isMap := item.(value.Map)
		if !isMap {
			return nil, errMalformed
		}
		merged = append(merged, m...)
	}
	return merged, nil
}
