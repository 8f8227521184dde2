package diagnose

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/salt"
)

// recordings returns the data of real return events, by release and name.
func recordings(t testing.TB) map[string]map[string]value.Map { return recordingsIn(t, "testdata") }

func recordingsIn(t testing.TB, folder string) map[string]map[string]value.Map {
	all := map[string]map[string]value.Map{}
	paths, _ := filepath.Glob(folder + "/*.jsonl")
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		byName := map[string]value.Map{}
		for line := range bytes.Lines(text) {
			var entry value.Map
			if err := json.Unmarshal(line, &entry); err != nil {
				t.Fatal(err)
			}
			byName[entry.Str("name")] = entry.Map("data")
		}
		all[strings.TrimSuffix(filepath.Base(path), ".jsonl")] = byName
	}
	if len(all) < 2 {
		t.Fatal("testdata lacks a release")
	}
	return all
}

// returned gives the job and the facts that a return event amounts to.
func returned(data value.Map) (*Job, *Facts) {
	job := newJob()
	job.Function, job.Args = cmp.Or(data.Str("fun"), strings.Join(data.Strings("fun"), ",")), data.List("fun_args")
	if client, name, _ := strings.Cut(job.Function, "."); client == "runner" || client == "wheel" {
		job.Client, job.Function = client, name
	}
	ret := &Return{Value: data.Get("return"), Success: data.Get("success") != false, Nested: data.Str("out") == "nested"}
	ret.Retcode, ret.Retcodes = salt.ReadRetcode(data)
	return job, &Facts{Return: ret}
}

// summary is "status code certainty executed +warning", with a last "!" if the job may be running.
func summary(v Verdict) string {
	words := []string{string(v.Status)}
	if e := v.Error; e != nil {
		words = append(words, string(e.Code), string(e.Certainty), string(e.Executed))
	}
	for _, w := range v.Warnings {
		words = append(words, "+"+string(w.Code))
	}
	if v.MayBeRunning {
		words = append(words, "!")
	}
	return strings.Join(words, " ")
}

// check compares a verdict's summary, and looks for a text in its messages and evidence.
func check(t *testing.T, v Verdict, want, says string) {
	t.Helper()
	var said strings.Builder
	for _, f := range append(slices.Clone(v.Warnings), v.Error) {
		if f != nil {
			said.WriteString(f.Message + " " + string(value.JSON(f.Evidence)) + "\n")
		}
	}
	if got := summary(v); got != want || !strings.Contains(said.String(), says) {
		t.Errorf("got  %s\nwant %s, saying %s\nit says %s", got, want, says, &said)
	}
}

func TestWhatRealSaltReturned(t *testing.T) {
	cases := []struct{ name, recording, want, says string }{
		{"false is a value", "false", "succeeded", ""},
		{"an absent file is no failure", "file_absent", "succeeded", ""},
		{"a dry run's null is no failure", "dry_run", "succeeded", ""},
		{"text like an error is a value", "echoes_error", "succeeded", ""},
		{"a healthy state run succeeds", "baseline", "succeeded", ""},
		{"an onfail state alone excuses no failure", "onfail", "failed state_failed confirmed yes", `State "try" failed`},
		{"a trimmed result succeeds with a warning", "large", "succeeded +result_trimmed", `"paths":["blob"]`},
		{"empty output with retcode 3 fails", "exit_3", "failed nonzero_exit confirmed yes", "exited with code 3."},
		{"a command that prints ERROR raised nothing", "prints_error", "failed nonzero_exit confirmed yes", "ERROR: disk full"},
		{"an unknown function did not run", "unknown", "failed function_unavailable confirmed no", "nosuch.fn"},
		{"a missing argument is named", "no_argument", "failed invalid_arguments confirmed no", "'text'"},
		{"an unknown keyword is named", "bad_keyword", "failed invalid_arguments confirmed no", "txt"},
		{"a TypeError inside is not blamed on the arguments", "type_error", "failed exception inferred unknown", "TypeError: inside."},
		{"an exception is quoted", "exception", "failed exception confirmed yes", "raised Exception: Test Exception."},
		{"a module's own error is quoted", "execution_error", "failed exception confirmed yes", "no disk"},
		{"a render error has its file and line", "bad_render", "failed render_failed confirmed no", `"sls":"bad_render","line":3`},
		{"a second id is found where it is", "twice", "failed render_failed confirmed no", "failed: found conflicting ID 'a'; line 3, counted"},
		{"YAML's problem is named, not what it was reading", "open_list", "failed render_failed confirmed no", "expected ',' or ']'; line 4,"},
		{
			"a line of Salt's own code is not the template's", "jinja_raises", "failed render_failed confirmed no",
			`"sls":"broken.jinja_raises","line":4,"source_line"`,
		},
		{"an imported template is named", "jinja_import", "failed render_failed confirmed no", `"line":3,"file":"salt://map.jinja"`},
		{
			"a missing template is called that", "no_template", "failed render_failed confirmed no",
			"the imported file nosuch.jinja was not found; line 2.",
		},
		{
			"an SLS in Python gives its exception", "python", "failed render_failed confirmed no",
			"failed: ValueError: boom; line 3 of salt://broken/python.sls.",
		},
		{"an empty SLS is told from a failed state", "empty", "failed state_failed confirmed no", "no state to run"},
		{
			"a missing state module gives its reason", "no_module", "failed state_failed confirmed yes",
			"'broken.no_module': 'nosuch.thing' is not available.",
		},
		{
			"a state's traceback gives its exception", "state_raises", "failed state_failed confirmed yes",
			"in this state: ValueError: no such widget.",
		},
		{
			"a package manager's last words are quoted", "detailed", "failed state_failed confirmed yes",
			"package(s): E: Unable to locate package nosuch.",
		},
		{
			"a state's command that timed out did not exit", "slow_command", "failed state_failed confirmed yes",
			"killed at its own timeout of 1 s.",
		},
		{"nor did a script that is missing", "lost_script", "failed state_failed confirmed yes", "failed: Unable to cache script"},
		{"a command that timed out fails despite Salt's retcode", "slow_run", "failed timeout confirmed yes", "own timeout of 1 s"},
		{"also with run_all", "slow_run_all", "failed timeout confirmed yes", "own timeout of 1 s"},
		{"and with only its code to show", "slow_retcode", "failed nonzero_exit confirmed unknown", "timed out"},
		{"the same words from a command with no timeout are a value", "prints_timeout", "succeeded", ""},
		{"an ignored code is a value", "ignored_retcode", "succeeded", ""},
		{
			"a script that is missing fails despite Salt's retcode", "no_script", "failed invalid_arguments confirmed no",
			"could not fetch the script",
		},
		{"each of several functions is read", "several", "failed state_failed confirmed yes", `In state.apply: State "root-cause" failed`},
		{"a missing SLS ran nothing", "no_sls", "failed render_failed confirmed no", "No matching sls found for 'nosuch'"},
		{
			"the first cause is named, not its dependant", "failing", "failed state_failed confirmed yes",
			`State "root-cause" failed: its command exited with code 3: disk full.`,
		},
		{
			"invalid arguments from state.apply can mean that the states ran", "encode_sls",
			"failed encode_failure confirmed yes", "a Handle object",
		},
		{"a busy minion names the other job", "busy", "failed state_busy confirmed no", `"blocking_jid":"20`},
		{"a broken pillar is no render error", "pillar_failed", "failed pillar_failed confirmed no", "Rendering SLS 'web1' failed"},
		{"a blackout ran nothing", "blackout", "failed minion_blackout confirmed no", "state.apply"},
		{"a healthy orchestration succeeds", "orch_ok", "succeeded", ""},
		{"a failed step fails its orchestration", "orch_step_fails", "failed state_failed confirmed yes", `"apply" failed`},
		{"so does the state of orchestrate_single", "orch_single", "failed state_failed confirmed yes", `State "x" failed`},
		{"an orchestration can fail to render", "orch_bad_render", "failed render_failed confirmed no", `"sls":"reactor.orch.bad_render"`},
		{"a runner's TypeError fails whatever its success flag says", "runner_raises", "failed exception inferred unknown", "TypeError"},
	}
	for release, recorded := range recordings(t) {
		for _, c := range cases {
			t.Run(release+"/"+c.name, func(t *testing.T) {
				job, facts := returned(recorded[c.recording])
				if job.Function == "" {
					t.Fatalf("there is no recording %q", c.recording)
				}
				check(t, Judge(job, facts, start), c.want, c.says)
			})
		}
	}
}

func TestATargetThatMatchesNobodyGetsAHintForItsSlip(t *testing.T) {
	for _, c := range []struct{ kind, target, hint string }{
		{"glob", "web1 or db1", "compound"}, {"glob", "G@os:Debian", "compound"}, {"glob", "not web1", "compound"},
		{"glob", "web[1,2]", "[12]"}, {"glob", "os:Debian", `"grain"`}, {"compound", "(web1 or db1)", "a space"},
		{"glob", "nosuch*", "preview"}, {"compound", "( a or b )", "preview"}, {"compound", "E@web(1|2)", "preview"},
		{"grain", "os:a,b", "preview"},
	} {
		if hint := NoMinions(c.target, c.kind).Hint; !strings.Contains(hint, c.hint) {
			t.Errorf("the %s target %s has the hint %q, want one with %q", c.kind, c.target, hint, c.hint)
		}
	}
}

func TestOnlyChangesCountAsChanged(t *testing.T) {
	for release, recorded := range recordings(t) {
		for name, want := range map[string]bool{"baseline": false, "dry_run": true, "failing": true, "false": false} {
			if job, facts := returned(recorded[name]); Judge(job, facts, start).Changed != want {
				t.Errorf("%s %s: Changed is not %v", release, name, want)
			}
		}
	}
}

func TestTheFirstCauseIsFoundInAnyOrderOfKeys(t *testing.T) {
	job, facts := returned(recordings(t)["3008.4"]["failing"])
	slices.Reverse(facts.Return.Value.(value.Map))
	check(t, Judge(job, facts, start), "failed state_failed confirmed yes", `"state":"root-cause"`)
}

func TestStatesInTheResultOfAnotherModuleAreOnlyData(t *testing.T) {
	job, facts := returned(recordings(t)["3008.4"]["failing"].With("fun", "test.arg").With("retcode", 0).With("success", true))
	check(t, Judge(job, facts, start), "succeeded", "")
}

func TestABadValueDoesNotHideAFailedState(t *testing.T) {
	job, facts := returned(recordings(t)["3008.4"]["failing"])
	facts.BadValues = []BadValue{{Path: []any{"a_|-b_|-c_|-d", "changes", "items", int64(1)}, Type: "decimal.Decimal", State: "b"}}
	check(t, Judge(job, facts, start), "failed encode_failure confirmed yes",
		`a Decimal object at changes.items[1], which Salt cannot send. Also: State "root-cause" failed`)
}

func TestAMissingProgressEventIsBlamedOnlyIfItIsAlone(t *testing.T) {
	job, facts := returned(recordings(t)["3008.4"]["encode_sls"])
	facts.Gaps = []Gap{{Number: 1, After: "first", Before: "last"}}
	check(t, Judge(job, facts, start), "failed encode_failure confirmed yes", `state number 2, which ran after "first"`)
	facts.Gaps = append(facts.Gaps, Gap{Number: 3})
	if e := Judge(job, facts, start).Error; e.Evidence.Has("suspect_state_number") {
		t.Errorf("one of two gaps is blamed: %s", e.Message)
	}
}

func TestTheLogTellsWhatCouldNotBeEncoded(t *testing.T) {
	for release, recorded := range recordings(t) {
		for name, says := range map[string]string{
			"log_unencodable": "a Handle object", "log_a_decimal": "Decimal object",
			"log_surrogate": "text that is not UTF-8",
		} {
			t.Run(release+"/"+name, func(t *testing.T) {
				lines, jid := recorded[name].Map("return").Str("stdout"), recorded[name].Str("asked_for")
				other := recorded["log_unencodable"].Map("return").Str("stdout")
				other = strings.ReplaceAll(strings.ReplaceAll(other, "jid=", "jid=9"), "Handle", "Other")
				for _, log := range []string{lines, other + "\n" + lines + "\n" + other, strings.ReplaceAll(lines, "\n", "\r\n")} {
					check(t, Judge(newJob(), &Facts{Log: ReadLog("minion", log, jid)}, start), "failed encode_failure confirmed yes", says)
				}
				header, _, _ := strings.Cut(lines, "\n")
				cut := lines[:strings.Index(lines, "  File ")+12]
				for what, log := range map[string]string{
					"another job's traceback": other, "a mention before another job's traceback": header + "\n" + other,
					"half a traceback": cut,
				} {
					if entry := ReadLog("minion", log, jid); entry != nil {
						t.Errorf("%s was read as %q", what, entry.Exception)
					}
				}
			})
		}
	}
}

func TestAGenericFindingHoldsNothingOfTheJob(t *testing.T) {
	f := NewFinding(StateFailed, Inferred, Yes, "hunter2", "comment", "hunter2").WithHint("hunter2").Generic()
	if text := value.JSON(f); bytes.Contains(text, []byte("hunter2")) || f.Code != StateFailed || f.Certainty != Inferred {
		t.Errorf("got %s", text)
	}
}

func TestEveryCodeHasAMeaningAndAHint(t *testing.T) {
	for _, code := range slices.Concat(ErrorCodes(), WarningCodes()) {
		if f := NewFinding(code, Confirmed, Yes, "").Generic(); !strings.HasSuffix(f.Message, ".") || !strings.HasSuffix(f.Hint, ".") {
			t.Errorf("%s has the meaning %q and the hint %q", code, f.Message, f.Hint)
		}
	}
}

func FuzzReadLog(f *testing.F) {
	for _, recorded := range recordings(f) {
		f.Add(recorded["log_surrogate"].Map("return").Str("stdout"), recorded["log_surrogate"].Str("asked_for"))
	}
	f.Fuzz(func(t *testing.T, lines, jid string) {
		entry := ReadLog("minion", lines, jid)
		if entry == nil {
			return
		}
		if !strings.Contains(lines, LogPattern(jid)) || len(entry.Traceback) > evidenceLimit+len("…") {
			t.Errorf("got %d bytes of traceback for %q", len(entry.Traceback), jid)
		}
		checkSound(t, Judge(newJob(), &Facts{Log: entry}, start))
	})
}

func FuzzReturn(f *testing.F) {
	for _, folder := range []string{"testdata", resultsFolder} {
		for _, data := range recordingsIn(f, folder)["3008.4"] {
			packed, _ := value.EncodeMsgpack(data)
			f.Add(packed)
		}
	}
	f.Fuzz(func(t *testing.T, packed []byte) {
		decoded, _ := value.DecodeMsgpack(packed)
		data, _ := decoded.(value.Map)
		job, facts := returned(data)
		v := Judge(job, facts, start.Add(time.Second))
		checkSound(t, v)
		clean := facts.Return.Retcode == 0 && facts.Return.Success
		plain := job.Client == "local" && !IsStateFunction(job.Function) && !strings.HasPrefix(job.Function, "cmd.") && !isListed(job)
		if result := facts.Return.Value; v.Status == Succeeded && job.runsStates() && facts.Return.Retcodes == nil {
			if states := stateResult(job, result); ReadStates(states) == nil && !isEmptyMap(states) && !IsTrimmed(result) {
				t.Errorf("%s succeeded with %s", job.Function, value.JSON(result))
			}
		}
		if !v.Status.Ended() || facts.Return.Retcodes == nil && (!clean && v.Status != Failed || clean && plain && v.Status != Succeeded) {
			t.Errorf("%s with retcode %d is %s", job.Function, facts.Return.Retcode, summary(v))
		}
	})
}

func TestAFailedStepNamesTheCauseBeneathIt(t *testing.T) {
	for release, recorded := range recordings(t) {
		const want = `Step "apply" failed on web1: State "root-cause" failed: its command exited with code 3: disk full.`
		if got := StepFailure(OrchestrationStates(recorded["orch_step_fails"].Get("return"))[0], nil).Message; got != want {
			t.Errorf("%s: got %s", release, got)
		}
	}
}
