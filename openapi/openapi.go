// Package openapi holds the description of Saltgate's API.
package openapi

import (
	"embed"
	"fmt"
	"io/fs"
	"slices"

	"saltgate/internal/base/value"
	"saltgate/internal/base/yamlfile"
)

// main is the file that the others are added to. Each other file adds the paths and schemas of one resource.
const main = "openapi.yaml"

//go:embed *.yaml
var files embed.FS

// JSON returns the description, with its keys in the order in which they are written.
func JSON() ([]byte, error) {
	names, _ := fs.Glob(files, "*.yaml") // embedded files cannot fail
	names = slices.DeleteFunc(names, func(name string) bool { return name == main })
	var whole value.Map
	for _, name := range append([]string{main}, names...) {
		text, _ := files.ReadFile(name)
		part, err := yamlfile.Parse(text)
		if err == nil {
			whole, err = merge(whole, part, 0)
		}
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", name, err)
		}
	}
	return append(value.JSON(whole), '\n'), nil
}

// merge joins maps down to a path's methods and the names of components, which must not repeat.
func merge(into, from value.Map, depth int) (value.Map, error) {
	for _, e := range from {
		if into.Has(e.Key) {
			added, isMap := e.Value.(value.Map)
			if !isMap || depth == 2 {
				return nil, fmt.Errorf("%s is described twice", e.Key)
			}
			var err error
			e.Value, err = merge(into.Map(e.Key), added, depth+1)
			if err != nil {
				return nil, err
			}
		}
		into = into.With(e.Key, e.Value)
	}
	return into, nil
}
