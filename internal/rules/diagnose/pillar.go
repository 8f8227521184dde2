package diagnose

import (
	"cmp"
	"regexp"
	"strings"

	"saltgate/internal/base/value"
)

// hiddenPillarErrors stands for those that Salt 3008 has replaced with stars.
const hiddenPillarErrors = "the pillar did not render"

var withheldPillarError = regexp.MustCompile(`Rendering SLS '([^'\n]+)' failed\. Please see master log`)

// WithheldPillarErrors reports whether a finding is of pillar files whose errors Salt keeps in the
// master's log, and names those that Salt did. The finding may be nil.
func WithheldPillarErrors(f *Finding) (sls []string, withheld bool) {
	if f == nil || f.Code != PillarFailed {
		return nil, false
	}
	for _, m := range withheldPillarError.FindAllStringSubmatch(f.Message+"\n"+f.Evidence.Str("errors"), -1) {
		sls = append(sls, m[1])
	}
	return sls, sls != nil || strings.Contains(f.Message, hiddenPillarErrors)
}

// ReadPillarError turns the master's logged error for an SLS into evidence, without the source that
// it quotes. file is the SLS's own, or empty. mask hides the secrets in a text.
func ReadPillarError(sls, file, text string, mask func(string) string) value.Map {
	e := readRenderError(anyPillarenv, text)
	if e.data != "" { // the line is that of the tag which loads it
		e.problem += ", in " + e.data
	}
	found := new(Finding).With("sls", sls, "file", cmp.Or(strings.TrimPrefix(e.file, "salt://"), e.unnamed, file))
	if e.line > 0 {
		found.With("line", e.line)
	}
	if e.startsStatement {
		e.problem += ", in the statement that starts at this line"
	}
	if e.isRendered {
		found.With("line_is_rendered", true)
	}
	return found.With("error", clip(mask(e.problem), messageLimit)).Evidence
}

// anyPillarenv matches no folder: a pillar's files are read where they are, and not from a minion's cache.
const anyPillarenv = "\x00"
