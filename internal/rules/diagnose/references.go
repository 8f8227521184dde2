package diagnose

import (
	"fmt"
	"regexp"
)

const requisiteHint = "Correct the requisite's module and ID, or include the SLS that has that state. " +
	"If the state does not list the requisite, another SLS adds it, by extend or by a requisite that ends in _in."

var (
	requisiteText = regexp.MustCompile(
		`^Referenced state does not exist for requisite \[(\w+): \((.*)\)\] in state \[(.*)\] in SLS \[(.*)\]`)
	extendText   = regexp.MustCompile(`^Cannot extend ID '(.*)' in '([^:']*):([^']+)'\. It is not part of the high state`)
	conflictText = regexp.MustCompile(
		`^Detected conflicting IDs.*\s+The conflicting ID is '(?s:(.*))' and is found in SLS '([^']+)' and SLS '([^']+)'`)
)

// referenceError reads a compiler's error about a name that matches no state, or two. It returns nil for any other.
func referenceError(text string) *Finding {
	text = clip(text, evidenceLimit)
	if m := requisiteText.FindStringSubmatch(text); m != nil {
		// Salt names the SLS that declares the state, wherever the requisite was written.
		state, sls := clip(m[3], messageLimit), clip(m[4], messageLimit)
		message := fmt.Sprintf("The requisite [%s: %s] matches no state. It is written in the state %q of SLS '%s', or in an extend of it.",
			m[1], clip(m[2], messageLimit), state, sls)
		return inSLS(message, sls).WithHint(requisiteHint)
	}
	if m := extendText.FindStringSubmatch(text); m != nil {
		// Salt turns each _in requisite into an extend, and gives the same error for a wrong module as for a wrong ID.
		id, sls := clip(m[1], messageLimit), clip(m[3], messageLimit)
		message := fmt.Sprintf("SLS '%s:%s' names the state '%s' in an extend or in a requisite such as watch_in or require_in, "+
			"but no single state has that module and ID.", clip(m[2], messageLimit), sls, id)
		return inSLS(message, sls).WithHint("Check the module before the ID, as in 'service: ID', then the ID, " +
			"and that its SLS is included. If several SLS files name this ID so, Salt reports only one of them.")
	}
	if m := conflictText.FindStringSubmatch(text); m != nil {
		id, first, second := clip(m[1], messageLimit), clip(m[2], messageLimit), clip(m[3], messageLimit)
		message := fmt.Sprintf("The ID '%s' is declared in both SLS '%s' and SLS '%s'.", id, first, second)
		return NewFinding(RenderFailed, Confirmed, No, message, "state", id, "declared_in", []string{first, second}).
			WithHint("An ID must be unique in the whole run. Rename one, or use extend to change the other's state.")
	}
	return nil
}

func inSLS(message, sls string) *Finding {
	f := NewFinding(RenderFailed, Confirmed, No, message, "sls", sls)
	f.Roots = []Root{{SLS: sls}}
	return f
}
