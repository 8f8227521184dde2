package diagnose

import (
	"cmp"
	"fmt"
	"strings"
)

const (
	unmanagedText    = "Unable to manage file: "
	raisedText       = "An exception occurred in this state: "
	renderRaisedText = "\nsalt.exceptions.SaltRenderError: "
)

// templateError reads the comment of a state whose template did not render. A dry run gives it as a traceback.
func templateError(comment string) (e renderError, found bool) {
	text, found := strings.CutPrefix(comment, unmanagedText)
	if strings.HasPrefix(comment, raisedText) {
		_, text, found = strings.Cut(comment, renderRaisedText)
	}
	if !found || !strings.HasPrefix(text, "Jinja ") {
		return renderError{}, false
	}
	e = readRenderError(anySaltenv, text)
	e.unnamed = "its template"
	return e, true
}

// withSourceAdvice adds the next step for a state that failed over its source or a requisite.
// Salt's result never names a state's source.
func (f *Finding) withSourceAdvice(s State) *Finding {
	comment := s.Comment()
	showSource := fmt.Sprintf("state.show_sls with the argument %q shows the state's source", clip(s.SLS, messageLimit))
	if s.SLS == "" {
		showSource = "The call's arguments have the state's source"
	}
	if e, found := templateError(comment); found {
		where := "The fault is in the template, not in the SLS. " + showSource + "."
		if e.file != "" {
			where = "Fix " + clip(e.file, messageLimit) + ", which the state's template imports."
		}
		f.With("file", e.file, "source_line", e.marked).WithHint(strings.TrimSpace(where + " " + e.hint))
		if e.line > 0 {
			f.With("template_line", e.line)
		}
		return f
	}
	var hint string
	switch {
	case strings.HasSuffix(strings.TrimSpace(comment), "none of the specified sources were found"):
		hint = "Salt does not say which it tried. " + showSource + " list, and cp.list_master the files that the minion can see."
	case strings.HasPrefix(comment, "The following requisites were not found:"):
		hint = requisiteHint
	}
	return f.WithHint(cmp.Or(hint, f.Hint))
}
