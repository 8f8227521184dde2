package diagnose

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

// renderFailure is the finding for an SLS that did not render. A fault in a file that it imports is one
// root cause, whichever SLS met it, so that root names no SLS.
func renderFailure(saltenv, sls string, e renderError) *Finding {
	message := fmt.Sprintf("Rendering SLS '%s:%s' failed: %s.", saltenv, sls, e)
	f := NewFinding(RenderFailed, Confirmed, No, message, "saltenv", saltenv, "sls", sls)
	f.Roots = []Root{{SLS: sls}}
	if e.line > 0 {
		f.With("line", e.line)
	}
	f.With("file", e.file)
	if e.isRendered {
		f.With("line_is_rendered", true)
	}
	if e.dataLine > 0 {
		f.With("data_line", e.dataLine)
	}
	f.With("source_line", e.marked)

	path := "salt://" + strings.ReplaceAll(sls, ".", "/")
	isImported := e.file != "" && e.file != path+".sls" && e.file != path+"/init.sls"
	if isImported {
		f.Roots = []Root{{Message: fmt.Sprintf("Rendering failed in saltenv '%s': %s.", saltenv, e)}}
	}
	var where string
	switch {
	case e.data != "":
		where = "Fix the data, which may come from another file than the one that loads it."
	case isImported:
		where = "Fix " + clip(e.file, messageLimit) + ", which the SLS imports."
	}
	hint := strings.TrimSpace(where + " " + cmp.Or(e.hint, yamlHint(e.problem)))
	return f.WithHint(cmp.Or(hint, f.Hint))
}

// distinctRoots gives one root for each fault among a compiler's errors, and their number.
func distinctRoots(texts []string) (roots []Root, count int) {
	seen := map[string]bool{}
	for _, text := range texts {
		one := compileError(text)
		root := Root{Message: one.Message}
		if len(one.Roots) > 0 {
			root = Root{Message: cmp.Or(one.Roots[0].Message, one.Message), SLS: one.Roots[0].SLS}
		}
		if !seen[root.Message] && len(roots) < mostRoots {
			roots = append(roots, root)
		}
		seen[root.Message] = true
	}
	return roots, len(seen)
}

// nameEnd is the text that ends a name which a template puts together, or a relative name.
var nameEnd = regexp.MustCompile(`^(?:[\w.]+\s*[~+]\s*)*['"]\.*([^'"]+)['"]$`)

// describeImport says what is sure of a file whose name a template works out.
func describeImport(expression string) string {
	if m := nameEnd.FindStringSubmatch(expression); m != nil {
		return "the file …" + m[1] + " that is imported"
	}
	return "the file that is imported"
}
