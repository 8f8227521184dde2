package diagnose

import (
	"strings"
	"testing"

	"saltgate/internal/base/value"
)

func renderFinding(t *testing.T, release, name string) *Finding {
	t.Helper()
	job, facts := recordedIn(t, "renders", release, name)
	found := Judge(job, facts, start).Error
	if found == nil {
		t.Fatalf("%s %s did not fail", release, name)
	}
	return found
}

func TestARenderErrorSaysOnlyWhatIsSure(t *testing.T) {
	const mapping = "mapping values are not allowed in this context; line 3, counted after Jinja, of "
	for name, want := range map[string]string{
		"template_pillar":  `"conf" failed: the pillar has no key 'site'; line 3 of its template.`,
		"template_filter":  `"conf" failed: Jinja syntax error: No filter named 'srot'; line 2 of its template.`,
		"template_imports": `"conf" failed: Jinja variable 'nosuch' is undefined; line 3 of salt://lib/macro.jinja.`,
		"template_lost":    `"conf" failed: the imported file lib/nosuch.conf was not found; line 2 of its template.`,
		"shared":           "the imported file lib/nosuch.yaml was not found; line 2 of salt://lib/lost.jinja.",
		"named":            mapping + "the file …/bad.yaml that is imported at line 2 of salt://lib/named.jinja.",
		"loader":           mapping + "the data that is loaded at line 2 of salt://lib/loader.jinja.",
		"long":             "a dictionary has no key 'site'; in the statement that starts at line 2 of salt://lib/long.jinja.",
		"open_block":       "a 'for' block is never closed with 'endfor'.",
		"pillar":           "the pillar has no key 'site'; line 2.",
		"grain":            "the grains have no key 'rack'; line 1.",
		"nested":           "grains['locale_info'] has no key 'rack'; line 1.",
		"method":           "a dictionary has no method or key 'itmes'; line 2.",
		"other_map":        "a dictionary has no key 'site'; line 2.",
		"watch_in":         "'daemon' in an extend or in a requisite such as watch_in or require_in, but no single state has that module and ID.",
		"extend_lost":      "but no single state has that module and ID.",
	} {
		names := []string{name}
		if strings.HasPrefix(name, "template_") {
			names = append(names, "dry_"+name)
		}
		for _, release := range headlineReleases {
			for _, name := range names {
				if got := renderFinding(t, release, name).Message; !strings.HasSuffix(got, want) {
					t.Errorf("%s %s:\ngot  %s\nwant %s", release, name, got, want)
				}
			}
		}
	}
}

func TestARenderErrorLeadsToItsFile(t *testing.T) {
	for _, c := range []struct{ name, hint, evidence string }{
		{"dry_template_pillar", `state.show_sls with the argument "dry.template_pillar"`, `"template_line":3`},
		{"template_pillar", "pillar.items", `"source_line":"owner {{ pillar['site']['owner'] }}"`},
		{"template_imports", "Fix salt://lib/macro.jinja", `"file":"salt://lib/macro.jinja"`},
		{"dry_sources", "state.show_sls", `"sls":"dry.sources"`},
		{"sources", "state.show_sls", `"sls":"dry.sources"`},
		{"named", "Fix the data", `"line":2,"file":"salt://lib/named.jinja","data_line":3`},
		{"extended", "by extend", `"sls":"lib.service"`},
		{"watch_in", "Check the module", `"sls":"case.watch_in"`},
	} {
		for _, release := range headlineReleases {
			found := renderFinding(t, release, c.name)
			if evidence := string(value.JSON(found.Evidence)); !strings.Contains(found.Hint, c.hint) || !strings.Contains(evidence, c.evidence) {
				t.Errorf("%s %s: got %s and %s", release, c.name, found.Hint, evidence)
			}
		}
	}
}

func TestAFaultInAnImportedFileIsOneRootCause(t *testing.T) {
	for _, release := range headlineReleases {
		for name, want := range map[string]int{"shared": 1, "named": 1, "alike": 2} {
			if roots := renderFinding(t, release, name).RootsOn("web1"); len(roots) != want {
				t.Errorf("%s %s: got %v", release, name, roots)
			}
		}
		job, facts := recordedIn(t, "renders", release, "shared")
		both := Judge(job, facts, start).Error.RootsOn("web1")
		facts.Return.Value = facts.Return.Value.([]any)[1:]
		if second := Judge(job, facts, start).Error.RootsOn("web2"); second[0] != both[0] {
			t.Errorf("%s: the importer counts: %v and %v", release, both, second)
		}
	}
}

// The manual states this limit.
func TestSaltGivesNoSignOfAnIgnoredKeyword(t *testing.T) {
	for _, release := range headlineReleases {
		_, facts := recordedIn(t, "renders", release, "requires")
		states := ReadStates(facts.Return.Value)
		if len(states) != 3 || states[1].Failed() || states[1].Data.Has("warnings") {
			t.Errorf("%s: got %v", release, states)
		}
	}
}
