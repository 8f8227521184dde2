package plaintext_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"

	"saltgate/events"
	"saltgate/handlers/plaintext"
	"saltgate/internal/base/value"
)

const snapshot = `job.snapshot - {"id": "j_1", "client": "local", "function": "state.apply", "target": "*", "counts": {"total": 2},
	"minions": [{"id": "db", "status": "pending"}, {"id": "web1", "status": "pending"}]}`

// show takes events as "type minion data".
func show(stream ...string) string {
	var printer plaintext.Printer
	var out []byte
	for _, text := range stream {
		parts := strings.SplitN(text, " ", 3)
		out = printer.Append(out, &events.Event{Type: parts[0], Minion: parts[1], Data: []byte(parts[2])})
	}
	return string(out)
}

func TestAStateRunIsToldOnceStateByState(t *testing.T) {
	const result = `{
		"cmd_|-two_|-make_|-run": {"__id__": "two", "__run_num__": 1, "result": false, "comment": "It failed", "duration": 20,
			"changes": {"stderr": "a\nb"}},
		"pkg_|-one_|-one_|-installed": {"__id__": "one", "__run_num__": 0, "result": true, "comment": "", "duration": 1002, "changes": {"x": 1}}}`
	const failed = `{"id": "web1", "status": "failed", "result": ` + result + `, "error": {"code": "state_failed",
		"message": "State two failed."}}`
	got := show(snapshot,
		`minion.started web1 {"id": "web1", "status": "running"}`,
		`minion.progress web1 {"done": 1, "total": 2, "last": {"id": "one", "result": true, "changed": true, "duration_ms": 1002}}`,
		`minion.output web1 {"stream": "stderr", "text": "a\r\nb\n"}`,
		`minion.warning web1 {"code": "stalled", "message": "No activity."}`,
		`minion.warning web1 {"code": "stalled", "cleared": true}`,
		`minion.warning web1 {"code": "stalled", "message": "Again."}`,
		`minion.ended web1 `+failed,
		`job.snapshot - {"id": "j_1", "minions": [`+failed+`]}`,
		`minion.ended db {"id": "db", "status": "succeeded", "result_omitted": true}`,
		`job.ended - {"id": "j_1", "client": "local", "status": "failed", "created_at": "2026-03-01T10:00:00Z",
			"ended_at": "2026-03-01T10:01:30Z",
			"counts": {"succeeded": 1, "failed": 3}, "causes": [{"code": "state_failed", "certainty": "confirmed", "message": "State two failed.",
			"hint": "Mend it.", "count": 3, "minions": ["web1"]}]}`)
	const want = `job j_1: state.apply on * (2 minions)
web1  started
web1  [1/2] one  changed  1.0s
web1  ! a
web1  ! b
web1  warning stalled: No activity.
web1  warning stalled: Again.
web1  [2/2] two  failed  0.0s
web1  failed  state_failed: State two failed.
web1    two:
web1      comment: It failed
web1      changes:
web1        stderr:
web1          a
web1          b
db    succeeded
db      (result not shown: GET /v1/jobs/j_1/minions/db)

state_failed (confirmed) on web1 and 2 more
  State two failed.
  hint: Mend it.

job j_1 failed in 1m30s: 1 succeeded, 3 failed
`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAClusterJobTellsOfEachMaster(t *testing.T) {
	refusal := func(master string) string {
		return `{"code": "not_authorized", "certainty": "confirmed", "message": "The master ` + master + ` refused."}`
	}
	const updated = `job.updated - {"id": "j_1", "counts": {"total": 2}, "minions": [{"id": "db", "status": "pending"}]}`
	got := show(`job.started - {"id": "j_1", "client": "local", "function": "test.ping", "target": "*", "counts": {"total": 1},
			"masters": [{"name": "east"}, {"name": "north"}, {"name": "west"}]}`, updated, updated,
		`minion.ended db {"id": "db", "master": "east", "status": "succeeded"}`,
		`job.ended - {"id": "j_1", "client": "local", "status": "failed", "counts": {"total": 2, "succeeded": 2},
			"causes": [`+refusal("north")+`],
			"masters": [{"name": "east"}, {"name": "north", "error": `+refusal("north")+`}, {"name": "west", "error": `+refusal("west")+`}],
			"warnings": [{"code": "syndics_left_out", "certainty": "confirmed", "message": "None beneath.", "hint": "List them."}]}`)
	const want = `job j_1: test.ping on * (1 minion) via east, north, west
1 more minion, 2 in all
db  succeeded via east

not_authorized (confirmed)
  The master north refused.

not_authorized (confirmed)
  The master west refused.

warning syndics_left_out (confirmed)
  None beneath.
  hint: List them.

job j_1 failed: 2 succeeded
`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAFailedStepGivesEachMinionsCauseAndNotItsWholeRun(t *testing.T) {
	const run = `{"cmd_|-make_|-make_|-run": {"result": false, "comment": "It ran", "changes": {"retcode": 2, "stderr": "no disk"}}}`
	got := show(`job.ended - {"id": "j_1", "client": "runner", "function": "state.orch", "status": "failed", "ended": true,
		"result": {"data": {"master": {
		"salt_|-s_|-s_|-state": {"result": false, "comment": "Run failed", "changes": {"ret": {"web1": ` + run + `}}}}}}}`)
	if !strings.Contains(got, `web1: State "make" failed: its command exited with code 2: no disk.`) || strings.Contains(got, "cmd_|-") {
		t.Errorf("got\n%s", got)
	}
}

func resultLines(result string) string {
	_, text, _ := strings.Cut(show(snapshot, `minion.ended web1 {"id": "web1", "status": "succeeded", "result": `+result+"}"), "succeeded\n")
	return strings.ReplaceAll(text, "web1    ", "")
}

func TestResultsAreReadable(t *testing.T) {
	for result, want := range map[string]string{
		`false`: "false\n", `null`: "null\n", `""`: "\"\"\n", `{}`: "{}\n",
		`{"b": [1, {"c": 2, "d": []}], "a": {"x": 1.5}}`: "b:\n  - 1\n  - c: 2\n    d: []\na:\n  x: 1.5\n",
		`"\u001b[31mred\u001b[0m \u001b[2J\u009b\u202e"`: `red \x1b[2J\x9b\u202e` + "\n",
	} {
		if got := resultLines(result); got != want {
			t.Errorf("%s: got %q, want %q", result, got, want)
		}
	}
}

func TestAHeartbeatAddsNoLine(t *testing.T) {
	if got := show(`heartbeat - {}`); got != "\r" {
		t.Errorf("got %q", got)
	}
}

func FuzzAMinionCannotSteerTheTerminalOrSpeakForAnother(f *testing.F) {
	f.Add("ok\ndb    succeeded\r\x1b]0;title\a\u2028\x85")
	f.Fuzz(func(t *testing.T, text string) {
		quoted := value.JSON(text)
		out := show(snapshot,
			fmt.Sprintf(`minion.output web1 {"text": %s}`, quoted),
			fmt.Sprintf(`minion.progress web1 {"done": 1, "last": {"id": %s}}`, quoted),
			fmt.Sprintf(`minion.warning web1 {"code": "stalled", "message": %s}`, quoted),
			fmt.Sprintf(`minion.ended web1 {"id": "web1", "status": "failed", "result": {%s: [%[1]s]}, "error": {"message": %[1]s}}`, quoted))
		for _, line := range strings.Split(strings.TrimSuffix(out, "\n"), "\n")[1:] {
			if !strings.HasPrefix(line, "web1") || strings.ContainsFunc(line, func(r rune) bool { return r != '\t' && unicode.IsControl(r) }) {
				t.Errorf("the line %q", line)
			}
		}
	})
}

func TestEachRootCauseIsTold(t *testing.T) {
	root := func(minion, state string) string {
		return `{"code": "state_failed", "certainty": "confirmed", "message": "No ` + state + `.", "count": 1, "minions": ["` + minion + `"]}`
	}
	got := show(`job.ended - {"id": "j_1", "client": "local", "status": "failed", "causes": [` + root("web1", "summary") + `],
		"root_causes": [` + root("web1", "disk") + `, ` + root("web2", "cert") + `], "root_causes_omitted": 2}`)
	const want = "\nstate_failed (confirmed) on web1\n  No disk.\n\nstate_failed (confirmed) on web2\n  No cert.\n\nand 2 more root causes;"
	if !strings.Contains(got, want) || strings.Contains(got, "summary") {
		t.Errorf("got %s", got)
	}
}

func TestADryRunWouldChange(t *testing.T) {
	const job = `{"id": "j_1", "client": "local", "dry_run": true, "status": "succeeded", "counts": {"succeeded": 1, "changed": 1}}`
	got := show(`job.started - `+job, `minion.ended web1 {"id": "web1", "status": "succeeded", "changed": true}`, `job.ended - `+job)
	if !strings.Contains(got, "succeeded  would change\n") || !strings.HasSuffix(got, "1 succeeded (1 would change)\n") {
		t.Errorf("got %s", got)
	}
}

func TestATypeErrorIsToldWithoutTheFunctionsDocs(t *testing.T) {
	const result = `"result": "Passed invalid arguments to state.apply: 'NoneType' object is not iterable\n\n    .. versionadded:: 2015.5.0"`
	got := show(snapshot, `minion.ended db {"id": "db", "status": "failed", "error": {"code": "exception"}, `+result+`}`)
	if !strings.Contains(got, "is not iterable") || strings.Contains(got, "versionadded") {
		t.Errorf("got %s", got)
	}
	if got := show(snapshot, `minion.ended db {"id": "db", "status": "succeeded", `+result+`}`); !strings.Contains(got, "versionadded") {
		t.Errorf("a function's own text was cut: %s", got)
	}
}
