// Package openapi holds the description of Saltgate's API.
package openapi

import (
	_ "embed" // for the description
	"fmt"

	"github.com/goccy/go-yaml"

	"saltgate/internal/value"
)

//go:embed openapi.yaml
var description []byte

// JSON returns the description, with its keys in the order in which they are written.
func JSON() ([]byte, error) {
	var document any
	if err := yaml.UnmarshalWithOptions(description, &document, yaml.UseOrderedMap()); err != nil {
		return nil, fmt.Errorf("read openapi.yaml: %w", err)
	}
	return append(value.JSON(ordered(document)), '\n'), nil
}

func ordered(node any) any {
	switch node := node.(type) {
	case yaml.MapSlice:
		object := make(value.Map, len(node))
		for i, item := range node {
			object[i] = value.Entry{Key: fmt.Sprint(item.Key), Value: ordered(item.Value)}
		}
		return object
	case []any:
		list := make([]any, len(node))
		for i, item := range node {
			list[i] = ordered(item)
		}
		return list
	}
	return node
}
