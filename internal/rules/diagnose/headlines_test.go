package diagnose

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"saltgate/internal/base/value"
)

var headlineReleases = []string{"3006.29", "3008.4"}

// recordedRun returns the job and facts of an SLS that [TestRecordHeadlines] applied.
func recordedRun(t *testing.T, release, name string) (*Job, *Facts) {
	t.Helper()
	return recordedIn(t, "headlines", release, name)
}

func recordedIn(t *testing.T, folder, release, name string) (*Job, *Facts) {
	t.Helper()
	text, err := os.ReadFile("testdata/" + folder + "/" + release + ".jsonl")
	must(t, err)
	for line := range bytes.Lines(text) {
		var entry value.Map
		must(t, json.Unmarshal(line, &entry))
		if entry.Str("name") == name {
			return returned(entry.Map("data"))
		}
	}
	t.Fatalf("there is no recording %q", name)
	return nil, nil
}

func TestAHeadlineEndsWithTheTrueReasonAndPlace(t *testing.T) {
	const indent = "failed: did not find expected key"
	for name, want := range map[string]string{
		"twelve":            `State "f0" failed: Failure! 11 other states failed independently.`,
		"import_yaml":       indent + "; line 4 of salt://lib/defaults.yaml, counted after Jinja.",
		"import_yaml_here":  indent + "; line 4 of salt://lib/defaults.yaml, counted after Jinja.",
		"import_shifted":    indent + "; line 15 of salt://lib/shifted.yaml, counted after Jinja.",
		"import_scanner":    "failed: mapping values are not allowed in this context; line 3 of salt://lib/scanner.yaml, counted after Jinja.",
		"import_json":       "JSON that is not valid; in salt://lib/bad.json.",
		"load_yaml":         indent + "; line 5, counted after Jinja, of the data that is loaded at line 3.",
		"jinja_include":     "'nosuch' is undefined; line 3 of salt://lib/undefined.j2.",
		"jinja_syntax":      "; line 4 of salt://lib/syntax.j2.",
		"macro":             "; line 4 of salt://lib/macro.j2.",
		"own_macro":         "'nosuch' is undefined; line 3.",
		"include_yaml":      "'base:lib.bad_yaml' " + indent + "; line 4, counted after Jinja.",
		"include_jinja":     "'base:lib.bad_jinja' failed: Jinja variable 'nosuch' is undefined; line 2.",
		"include_two":       "line 4, counted after Jinja. Salt found 1 more error.",
		"include_missing":   "SLS lib.nosuch in saltenv base is not available on the salt master or through a configured fileserver.",
		"shifted":           indent + "; line 15, counted after Jinja.",
		"scanner":           "failed: mapping values are not allowed in this context.",
		"open_quote":        "failed: found unexpected end of stream.",
		"no_colon":          "failed: could not find expected ':'.",
		"template":          "'nosuch' is undefined; line 3 of its template.",
		"check_cmd":         "check_cmd execution failed: unknown directive lisen.",
		"notice":            "code 2: ls: cannot access '/nosuch': No such file or directory.",
		"module_false":      "test.false returned False, and gave no reason. The minion's log may have one.",
		"conflicting_ids":   "The ID 'app-conf' is declared in both SLS 'base:case.conflicting_ids' and SLS 'base:lib.conf'.",
		"illegal_requisite": "please check your syntax.",
		"stdout":            "code 1: ERROR: no such table.",
	} {
		for _, release := range headlineReleases {
			job, facts := recordedRun(t, release, name)
			if got := Judge(job, facts, start).Error.Message; !strings.HasSuffix(got, want) {
				t.Errorf("%s %s:\ngot  %s\nwant %s", release, name, got, want)
			}
		}
	}
}

func TestAMissingRequisiteIsNamed(t *testing.T) {
	for _, c := range []struct{ release, name, want string }{
		{"3006.29", "requisite", "not found: pkg: nginxx (require)."},
		{"3006.29", "requisites", "pkg: nginxx (require), sls: other (require), file: /etc/nosuch (watch)."},
		{"3008.4", "requisite", "pkg: nginxx"},
	} {
		job, facts := recordedRun(t, c.release, c.name)
		if got := Judge(job, facts, start).Error.Message; !strings.Contains(got, c.want) {
			t.Errorf("%s %s: got %s", c.release, c.name, got)
		}
	}
}

func TestEveryIndependentFailureIsARootCause(t *testing.T) {
	for _, c := range []struct {
		name       string
		handled    []int
		want, says string
	}{
		{"twelve", nil, "f0 f1 f2 f3 f4 f5 f6 f7 f8 f9 f10 f11", "11 other states"},
		{"include_two", nil, "lib.bad_yaml lib.bad_jinja", "1 more error"},
		{"handled", nil, "try other", "1 other state failed"},
		{"handled", []int{0}, "other", `no quorum. The failure of "try" was handled by an onfail state.`},
		{"only_handled", []int{0}, "try", "Each failure was handled"},
	} {
		for _, release := range headlineReleases {
			job, facts := recordedRun(t, release, c.name)
			facts.Handled = c.handled
			found := Judge(job, facts, start).Error
			var names, fingerprints []string
			for _, root := range found.RootsOn("web1") {
				name := root.State
				if name == "" {
					name = root.SLS
				}
				names, fingerprints = append(names, name), append(fingerprints, root.Fingerprint)
			}
			distinct := len(slices.Compact(slices.Sorted(slices.Values(fingerprints))))
			if strings.Join(names, " ") != c.want || distinct != len(names) || !strings.Contains(found.Message, c.says) {
				t.Errorf("%s %s: got %v, %v and %s", release, c.name, names, fingerprints, found.Message)
			}
		}
	}
}

func TestTheErrorIsFoundAboveWhatFollowsIt(t *testing.T) {
	for _, c := range []struct{ before, want, after string }{
		{"", "ERROR: No matching distribution found for x", "\n[notice] A new release of pip is available\n[notice] To update, run: pip"},
		{"", "ls: unrecognized option '--x'", "\nTry 'ls --help' for more information."},
		{"", "a.c:1:1: error: expected ';'", "\n    1 | int a\nmake: *** [Makefile:2: all] Error 1"},
		{"", `nginx: [emerg] "lisen" is no directive`, "\nnginx: configuration file /etc/nginx/nginx.conf test failed"},
		{"W: cannot read a list\n", "no quorum", "\nwarning: could not remove the lock"},
		{"error: busy, retrying\n", "fatal: gave up", "\nCleaning up"},
		{tracebackText + ":\n  File \"a\", line 1\n    fail()\n", "KeyboardInterrupt", "\nbye"},
		{"Unknown request.\n", "Too few parameters", "\nCommand failed with error code 104"},
		{"", "npm ERR! code E404", "\ndone\nbye"},
		{"", "ValueError: no port", "\ndone\nbye"},
		{"", "exit status 3", "\ndone\nbye"},
		{"one\n", "two", ""},
		{"note: one\n", "note: two", ""},
	} {
		if got := reasonIn(c.before + c.want + c.after); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestAFailedFunctionsOwnReasonIsInTheHeadline(t *testing.T) {
	result := value.MapOf("released", int64(0), "reason", "the pool is locked")
	found := exitFailure(&Job{Function: "pool.release"}, &Return{Value: result, Retcode: 1})
	if !strings.HasSuffix(found.Message, "a failure: the pool is locked.") {
		t.Errorf("got %s", found.Message)
	}
}

func TestACommandInModuleRunFailsWhereItsExitCodeShows(t *testing.T) {
	for name, want := range map[string]Code{
		"module_retcode": NonzeroExit, "module_script_rc": NonzeroExit, "module_old_rc": NonzeroExit,
		"module_run_all": StateFailed, "module_script": StateFailed, "module_no_script": StateFailed, "module_old_all": StateFailed,
		"module_retcode_0": "", "module_run": "",
	} {
		for _, release := range headlineReleases {
			job, facts := recordedRun(t, release, name)
			var got Code
			if found := Judge(job, facts, start).Error; found != nil {
				got = found.Code
			}
			if got != want {
				t.Errorf("%s %s: got %q, want %q", release, name, got, want)
			}
		}
	}
}

func TestAMalformedListPointsToTheSLS(t *testing.T) {
	for _, release := range headlineReleases {
		job, facts := recordedRun(t, release, "names_colon")
		if f := Judge(job, facts, start).Error; f.Code != Exception || !strings.HasPrefix(f.Hint, malformedHint) {
			t.Errorf("%s: got %+v", release, f)
		}
		job, facts = recordedRun(t, release, "names_requisite")
		if f := Judge(job, facts, start).Error; f.Code != RenderFailed || f.Executed != No || f.Hint != malformedHint {
			t.Errorf("%s: got %+v", release, f)
		}
		traceback, _ := facts.Return.Value.(string)
		for _, change := range [][2]string{{"in call_high", "in call_listen"}, {"ValueError", "SaltReqTimeoutError"}} {
			if f := compilerCrash(job, strings.ReplaceAll(traceback, change[0], change[1])); f != nil {
				t.Errorf("%s, %s: got %+v", release, change[1], f)
			}
		}
	}
}

func TestAPillarErrorIsToldOnce(t *testing.T) {
	const reason = "Rendering SLS 'hostdb.netb' failed. Please see master log for details."
	found := compileFailure([]any{"Pillar failed to render with the following messages:", reason, reason})
	if strings.Count(found.Message, reason) != 1 {
		t.Errorf("got %s", found.Message)
	}
}
