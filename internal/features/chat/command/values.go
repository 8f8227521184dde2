package command

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"saltgate/internal/base/value"
	"saltgate/internal/base/yamlfile"
)

const maxDepth = 32

// number leaves out what would not read back as typed, such as the mode 0644 or the version 1.10.
var number = regexp.MustCompile(`^-?(0|[1-9]\d{0,17})(\.(\d{0,8}[1-9]|0))?$`)

// typed gives a word the type that Salt's CLI would, except that quotes keep a scalar text.
func (w word) typed() (any, error) {
	if strings.HasPrefix(w.text, "{") || strings.HasPrefix(w.text, "[") {
		return w.structure()
	}
	if w.quoted {
		return w.text, nil
	}
	switch strings.ToLower(w.text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	switch {
	case w.text == "None" || w.text == "null":
		return nil, nil
	case !number.MatchString(w.text):
		return w.text, nil
	case strings.Contains(w.text, "."):
		return strconv.ParseFloat(w.text, 64)
	}
	return strconv.ParseInt(w.text, 10, 64)
}

// structure reads JSON, or YAML on one line. A positional argument in quotes must be JSON, since
// "[ -f x ]" is a shell's command.
func (w word) structure() (any, error) {
	if parsed, err := value.ParseJSON([]byte(w.text), maxDepth); err == nil {
		return parsed, nil
	}
	if w.quoted && w.name == "" || !strings.HasSuffix(w.text, "}") && !strings.HasSuffix(w.text, "]") {
		return w.text, nil
	}
	if strings.Count(w.text, "{")+strings.Count(w.text, "[") <= maxDepth {
		if document, err := yamlfile.Parse([]byte("v: " + strings.ReplaceAll(w.text, "\n", " "))); err == nil && len(document) == 1 {
			return document[0].Value, nil
		}
	}
	if w.quoted {
		return w.text, nil
	}
	return nil, fmt.Errorf(`a value in brackets is not valid; write it like %s, or in quotes if it is text`, `pillar={"version": 2}`)
}
