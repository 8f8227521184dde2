package diagnose

import (
	"regexp"
	"strings"
)

const cycleText = "Recursive requisites were found: "

// cycleMember is a state in Salt 3008's list of a cycle's edges, which is Python's repr.
var cycleMember = regexp.MustCompile(`\{'SLS': '([^']*)', 'ID': ('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")`)

// cycleMessage names the states of a requisite cycle, or returns nothing if the text names none.
func cycleMessage(text string) string {
	var names []string
	seen := map[string]bool{}
	for _, m := range cycleMember.FindAllStringSubmatch(text, -1) {
		name := `"` + m[2][1:len(m[2])-1] + `" in ` + m[1]
		if !seen[name] {
			seen[name], names = true, append(names, name)
		}
	}
	if names == nil {
		return ""
	}
	return "The requisites of these states form a cycle: " + someNames(names) + "."
}

func isCycle(text string) bool { return strings.HasPrefix(text, cycleText) }
