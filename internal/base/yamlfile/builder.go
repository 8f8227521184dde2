package yamlfile

import (
	"fmt"
	"iter"

	"go.yaml.in/yaml/v4"

	"saltgate/internal/base/value"
)

// maxValues bounds a document with its aliases written out, so that whoever
// walks the result is bounded too.
const maxValues = 1 << 20

// builder turns the library's nodes into values. The library's own decoder follows YAML 1.2,
// where "yes" is text and 010 is eight, and it loses the order of keys.
type builder struct {
	maxDepth int
	anchors  map[*yaml.Node]anchor // those that are built to their end

	size    int // values so far
	depth   int // lists and maps around the current node
	deepest int // the greatest depth since the innermost open anchor began
}

// anchor is a value that aliases can repeat, with what each of them adds to the document.
type anchor struct {
	value        any
	size, height int
}

func newBuilder(maxDepth int) *builder {
	return &builder{maxDepth: maxDepth, anchors: map[*yaml.Node]anchor{}}
}

func (b *builder) build(node *yaml.Node) (any, error) {
	if node.Anchor == "" {
		return b.content(node)
	}
	sizeBefore, deepestBefore := b.size, b.deepest
	b.deepest = b.depth
	v, err := b.content(node)
	b.anchors[node] = anchor{value: v, size: b.size - sizeBefore, height: b.deepest - b.depth}
	b.deepest = max(b.deepest, deepestBefore)
	return v, err
}

func (b *builder) content(node *yaml.Node) (any, error) {
	b.size++
	if node.Kind == yaml.AliasNode {
		return b.alias(node)
	}
	if node.Kind == yaml.ScalarNode {
		return scalar(node)
	}
	if node.Style&yaml.TaggedStyle != 0 && node.Tag != "!!map" && node.Tag != "!!seq" {
		return nil, errorAt(node, unknownTag)
	}
	b.depth++
	defer func() { b.depth-- }()
	if err := b.reach(node, b.depth); err != nil {
		return nil, err
	}
	if node.Kind == yaml.SequenceNode {
		return b.sequence(node)
	}
	return b.mapping(node)
}

// reach notes that node takes the document to a depth.
func (b *builder) reach(node *yaml.Node, depth int) error {
	if depth > b.maxDepth {
		return errorAt(node, tooDeep(b.maxDepth))
	}
	b.deepest = max(b.deepest, depth)
	return nil
}

func (b *builder) alias(node *yaml.Node) (any, error) {
	target, ok := b.anchors[node.Alias]
	if !ok {
		return nil, errorAt(node, "an alias cannot stand within its own anchor")
	}
	b.size += target.size
	if b.size > maxValues {
		return nil, errorAt(node, "the aliases expand to over a million values")
	}
	return target.value, b.reach(node, b.depth+target.height)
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

// pairs yields the keys and values of a mapping node, and nothing for a scalar or an alias.
func pairs(node *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, item *yaml.Node) bool) {
		for i := 0; i+1 < len(node.Content); i += 2 {
			if !yield(node.Content[i], node.Content[i+1]) {
				return
			}
		}
	}
}

// key returns a key as it is written, whatever type it would have as a value.
func (b *builder) key(node *yaml.Node) (string, error) {
	if _, err := b.build(node); err != nil {
		return "", err
	}
	written := node
	if node.Kind == yaml.AliasNode {
		written = node.Alias
	}
	if written.Kind != yaml.ScalarNode {
		return "", errorAt(node, "a key must be text")
	}
	return written.Value, nil
}

// mapping puts merged keys first. The map's own keys win, then the earlier merge.
func (b *builder) mapping(node *yaml.Node) (any, error) {
	own, merged := value.Map{}, value.Map{}
	taken := map[string]bool{}
	var inherited []value.Entry
	for keyNode, itemNode := range pairs(node) {
		key, err := b.key(keyNode)
		if err != nil {
			return nil, err
		}
		item, err := b.build(itemNode)
		if err != nil {
			return nil, err
		}
		if key == "<<" && keyNode.Style == 0 {
			entries, ok := mergeEntries(item)
			if !ok {
				return nil, errorAt(keyNode, `"<<" takes a map or a list of maps`)
			}
			inherited = append(inherited, entries...)
			continue
		}
		if taken[key] {
			return nil, errorAt(keyNode, fmt.Sprintf("the key %q is given twice", key))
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
