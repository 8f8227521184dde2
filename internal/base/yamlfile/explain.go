package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Blanks that look like spaces, where YAML needs a space.
var (
	tabIndent    = regexp.MustCompile(`^ *\t\s*\S`)
	noBreakSpace = regexp.MustCompile(`^[ -]*\x{a0}|:\x{a0}`)
)

// explain puts the library's error about text as "line N: what is wrong".
func explain(err error, text []byte) error {
	syntax, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return err
	}
	line, start, message := syntax.Mark.Line, syntax.ContextMark.Line, syntax.Message
	switch {
	case syntax.Stage == yaml.ReaderStage: // it counts bytes, not lines
		line = 1 + bytes.Count(text[:min(syntax.Mark.Index, len(text))], []byte("\n"))
	case tabIndent.Match(lineOf(text, line)):
		message = "a tab cannot indent YAML; use spaces"
	case noBreakSpace.Match(lineOf(text, line)):
		message = retypeSpace
	case noBreakSpace.Match(lineOf(text, line-1)): // that line passed for text, so the next one failed
		line, message = line-1, retypeSpace
	case bytes.HasPrefix(lineOf(text, line), []byte("```")):
		message = "this line is Markdown, not YAML; remove each line that starts with ```"
	case strings.Contains(message, "incompatible YAML document"):
		message = "only YAML 1.1 is read; remove this %YAML line"
	case strings.Contains(syntax.ContextMsg, "alias"), strings.HasPrefix(message, "unknown anchor"):
		message = "no anchor has this name; quote a value that starts with *"
	case strings.Contains(message, "cannot start any token"):
		message = "a value that starts with a sign such as @, % or ` needs quotes"
	case start == 0 || start == line:
	case syntax.Stage == yaml.ScannerStage: // such as an open quote, which is noticed only later
		line = start
		message += " " + syntax.ContextMsg
	default:
		message += fmt.Sprintf(" %s that starts on line %d", syntax.ContextMsg, start)
	}
	return fmt.Errorf("line %d: %s", line, message)
}

const retypeSpace = "a no-break space stands where YAML needs a space; type the spaces of this line again"

// lineOf returns a line by its number, counted from 1, or nil.
func lineOf(text []byte, number int) []byte {
	for line := range bytes.Lines(text) {
		if number == 1 {
			return line
		}
		number--
	}
	return nil
}
