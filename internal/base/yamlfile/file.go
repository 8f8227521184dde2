package yamlfile

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"

	"saltgate/internal/base/value"
)

// File is a file of settings that was read.
type File struct {
	Path     string
	Settings value.Map // keys keep their text: "on" is no boolean there

	root *yaml.Node
}

// Locate returns "PATH: line N" for a setting such as "events.grants[1].user". If the file lacks
// the setting, that is the line of the nearest section around it. With no such section, it is the path.
func (f File) Locate(setting string) string {
	lines := map[string]int{}
	if f.root != nil {
		noteLines(lines, "", f.root)
	}
	for ; setting != ""; setting = parentOf(setting) {
		if line, ok := lines[setting]; ok {
			return fmt.Sprintf("%s: line %d", f.Path, line)
		}
	}
	return f.Path
}

func parentOf(setting string) string { return setting[:max(strings.LastIndexAny(setting, ".["), 0)] }

// noteLines adds the line of each setting beneath node, whose own name is given.
func noteLines(lines map[string]int, name string, node *yaml.Node) {
	if node.Kind == yaml.SequenceNode {
		for i, item := range node.Content {
			itemName := fmt.Sprintf("%s[%d]", name, i)
			lines[itemName] = item.Line
			noteLines(lines, itemName, item)
		}
		return
	}
	for key, item := range pairs(node) {
		keyName := strings.TrimPrefix(name+"."+key.Value, ".")
		lines[keyName] = key.Line
		// A key such as "log.level" also stands for the section "log".
		for parent := parentOf(keyName); parent != "" && lines[parent] == 0; parent = parentOf(parent) {
			lines[parent] = key.Line
		}
		noteLines(lines, keyName, item)
	}
}
