package diagnose

import (
	"fmt"
	"regexp"
	"strings"
)

const (
	notFoundText  = "\njinja2.exceptions.TemplateNotFound: "
	openBlockText = "Unexpected end of template."
	syntaxText    = "Jinja syntax error: "
)

var (
	// Each release of Salt has classes of its own for the pillar and the grains.
	missingKeyText = regexp.MustCompile(`^Jinja variable '[\w.]*(?:dict|Dict\w*|LoaderContext) object' has no attribute '([^']+)'$`)
	openBlockName  = regexp.MustCompile(`needs to be closed is '(\w+)'`)
	// A lookup is a variable with its keys, each as .key or ['key'].
	lookup    = regexp.MustCompile(`(?:^|[^\w.])(pillar|grains)((?:\.\w+|\[\s*['"][^'"]+['"]\s*\])+)`)
	lookupKey = regexp.MustCompile(`\.(\w+)|['"]([^'"]+)['"]`)
	tagStart  = regexp.MustCompile(`\{[{%]`)
)

// markedLine returns the first line that Salt marks in the source that it quotes, or nothing.
func markedLine(text string) string {
	before, _, found := strings.Cut(text, sourceMarker)
	if !found {
		return ""
	}
	return clip(strings.TrimSpace(before[strings.LastIndexByte(before, '\n')+1:]), evidenceLimit)
}

// inPlainWords rewords a problem of Jinja's, and keeps of its line what is sure. whole is all that Salt said.
func (e renderError) inPlainWords(whole string) renderError {
	isSyntax := strings.HasPrefix(e.problem, syntaxText)
	e.startsStatement = strings.HasPrefix(e.problem, "Jinja ") && !isSyntax && leavesTagOpen(e.marked)
	name, isOther := strings.CutPrefix(e.problem, "Jinja error: ")
	switch key := missingKeyText.FindStringSubmatch(e.problem); {
	case key != nil:
		e.problem = missingKey(key[1], e.marked)
		e.hint = "Correct the key's name, or supply the key: pillar.items and grains.items show what the minion has. " +
			"If it is optional, read it with a default, as pillar.get does."
	case isOther && strings.Contains(whole, notFoundText+name):
		e.problem = "the imported file " + name + " was not found"
		e.hint = "Correct the name in the import or include, or add the file. cp.list_master lists what the minion can see."
	case isSyntax && strings.Contains(e.problem, openBlockText):
		// Jinja gives the last line that it read, wherever the block began.
		e.line, e.marked = 0, ""
		if m := openBlockName.FindStringSubmatch(e.problem); m != nil {
			e.problem = fmt.Sprintf("%sa '%s' block is never closed with 'end%[2]s'", syntaxText, m[1])
		}
	}
	return e
}

// leavesTagOpen reports whether a line's first tag goes on in the next line.
func leavesTagOpen(line string) bool {
	at := tagStart.FindStringIndex(line)
	if at == nil {
		return false
	}
	end := "}}"
	if line[at[0]+1] == '%' {
		end = "%}"
	}
	return !strings.Contains(line[at[1]:], end)
}

// missingKey names the pillar or the grains only if the line has no other use of the key.
func missingKey(key, line string) string {
	if strings.Contains(line, "."+key+"(") {
		return fmt.Sprintf("a dictionary has no method or key '%s'", key)
	}
	uses := strings.Count(line, "."+key) + strings.Count(line, "['"+key+"']") + strings.Count(line, `["`+key+`"]`)
	owners := ownersOf(key, line)
	switch {
	case len(owners) == 0 || len(owners) < uses || !allAlike(owners):
		return fmt.Sprintf("a dictionary has no key '%s'", key)
	case owners[0] == "pillar":
		return fmt.Sprintf("the pillar has no key '%s'", key)
	case owners[0] == "grains":
		return fmt.Sprintf("the grains have no key '%s'", key)
	}
	return fmt.Sprintf("%s has no key '%s'", owners[0], key)
}

// ownersOf lists the parts of the pillar and the grains in which a line looks up a key.
func ownersOf(key, line string) (owners []string) {
	for _, m := range lookup.FindAllStringSubmatch(line, -1) {
		owner := m[1]
		for _, step := range lookupKey.FindAllStringSubmatch(m[2], -1) {
			name := step[1] + step[2]
			if name == key {
				owners = append(owners, owner)
			}
			owner += "['" + name + "']"
		}
	}
	return owners
}

func allAlike(texts []string) bool {
	for _, text := range texts {
		if text != texts[0] {
			return false
		}
	}
	return true
}
