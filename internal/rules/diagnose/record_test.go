package diagnose

import (
	"bytes"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/lab"
	"saltgate/internal/salt"
)

var record = flag.String("record", "", "a release of Salt whose answers to write to testdata")

// recorder keeps the returns that a real master's bus carries, by jid.
type recorder struct {
	t      *testing.T
	lab    *lab.Lab
	master *salt.Master
	seen   sync.Map
	lines  bytes.Buffer
}

func (r *recorder) Connected()          { r.seen.Store("connected", value.Map{}) }
func (r *recorder) Disconnected(string) {}
func (r *recorder) FrameSkipped(string) {}

func (r *recorder) Event(e salt.Event) {
	if tag := salt.ParseTag(e.Tag); tag.Kind == "ret" {
		r.seen.Store(tag.JID, e.Data)
	}
}

func (r *recorder) until(what string, done func() bool) {
	for giveUp := time.Now().Add(time.Minute); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(giveUp) {
			r.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (r *recorder) await(jid string) (data value.Map) {
	r.until(jid, func() bool {
		seen, ok := r.seen.Load(jid)
		data, _ = seen.(value.Map)
		return ok
	})
	return data
}

func (r *recorder) send(function string, kwargs value.Map, args ...any) string {
	published, err := r.master.Publish(r.t.Context(), salt.Publication{Target: "web1", Function: function, Args: args, Kwargs: kwargs})
	if err != nil {
		r.t.Fatal(err)
	}
	return published.JID
}

func (r *recorder) run(function string, args ...any) value.Map {
	return r.await(r.send(function, nil, args...))
}

// recordedFiles join the lab's own. Each SLS under broken/ is applied, and recorded under its name.
var recordedFiles = map[string]string{
	"step_fails.sls": "apply: {salt.state: [tgt: web1, sls: failing]}",
	"handled.sls":    "try: test.fail_without_changes\nmend: {test.succeed_with_changes: [onfail: [test: try]]}",
	"map.jinja":      "\n\n{% set x = 1 / 0 %}\n",
	"_states/failure.py": `import salt.exceptions
def raises(name):
    raise ValueError("no such widget")
def detailed(name):
    info = {"errors": ["Reading package lists...\nE: Unable to locate package nosuch"], "changes": {}}
    error = salt.exceptions.CommandExecutionError("Problem encountered installing package(s)", info=info)
    return {"name": name, "result": False, "changes": {}, "comment": error.strerror_without_changes}
`,

	"broken/twice.sls":        "a: test.nop\n\na: test.nop\n",
	"broken/open_list.sls":    "a:\n  test.nop:\n    - name: [x\nb: 1\n",
	"broken/jinja_raises.sls": "a: test.nop\n\n\n{{ 1 + 'line 77' }}\n",
	"broken/jinja_import.sls": "{% import 'map.jinja' as m %}\n",
	"broken/no_template.sls":  "\n{% from 'nosuch.jinja' import x %}\n",
	"broken/python.sls":       "#!py\ndef run():\n    raise ValueError('boom')\n",
	"broken/empty.sls":        "{% if false %}a: test.nop{% endif %}\n",
	"broken/no_module.sls":    "a: nosuch.thing\n",
	"broken/state_raises.sls": "a: failure.raises\n",
	"broken/detailed.sls":     "a: failure.detailed\n",
	"broken/slow_command.sls": "sleep 30: {cmd.run: [timeout: 1]}\n",
	"broken/lost_script.sls":  "salt://nosuch.sh: cmd.script\n",
}

// startRecorder starts a lab of the release that -record names, with the minion web1.
func startRecorder(t *testing.T, files map[string]string) *recorder {
	t.Helper()
	if *record == "" {
		t.Skip("it runs only with -record")
	}
	l, err := lab.Start(t.Context(), lab.Options{Version: *record, Minions: []string{"web1"}, Reactor: true, Files: files})
	must(t, err)
	t.Cleanup(func() { must(t, l.Close()) })
	config, err := salt.LoadConfig(l.ConfigDir())
	must(t, err)
	r := &recorder{t: t, lab: l, master: salt.New(config, slog.New(slog.DiscardHandler))}
	var workers sync.WaitGroup
	workers.Go(func() { r.master.Run(t.Context(), r) })
	t.Cleanup(workers.Wait)
	r.await("connected")
	return r
}

func (r *recorder) keep(name string, data value.Map) {
	fmt.Fprintf(&r.lines, "%s\n", value.JSON(value.MapOf("name", name, "data", data)))
}

// save writes what was kept, less the paths of this machine.
func (r *recorder) save(folder string) {
	text := strings.ReplaceAll(r.lines.String(), r.lab.Dir(), "/lab")
	text = regexp.MustCompile(`/[\w./-]*/lib/python`).ReplaceAllString(text, "/usr/lib/python")
	must(r.t, os.MkdirAll(folder, 0o755))
	must(r.t, os.WriteFile(folder+"/"+*record+".jsonl", []byte(text), 0o644))
}

// TestRecord rewrites testdata: go test ./internal/rules/diagnose -run 'TestRecord$' -record 3008.4
func TestRecord(t *testing.T) {
	r := startRecorder(t, recordedFiles)
	l, keep := r.lab, r.keep
	r.recordReturns(keep)
	r.recordSilences(l, keep)
	for _, fault := range [][2]string{{"pillar_failed", "{{ nosuch.value }}"}, {"blackout", "minion_blackout: true"}} {
		name, pillar := fault[0], fault[1]
		must(t, l.WritePillar("web1.sls", pillar))
		r.await(r.send("saltutil.refresh_pillar", value.MapOf("wait", true)))
		r.until(name, func() bool {
			data := r.run("state.apply", "baseline")
			text := strings.ToLower(string(value.JSON(data.Get("return"))))
			if !strings.Contains(text, strings.ReplaceAll(name, "_", " ")) {
				return false
			}
			keep(name, data)
			return true
		})
	}
	r.save("testdata")
}

func (r *recorder) recordReturns(keep func(string, value.Map)) {
	for _, call := range [][]any{
		{"false", "test.false"}, {"file_absent", "file.file_exists", "/nosuch"}, {"exit_3", "cmd.run", "exit 3"},
		{"prints_error", "cmd.run", "echo 'ERROR: disk full'; exit 1"}, {"echoes_error", "test.echo", "The minion function caused an exception"},
		{"unknown", "nosuch.fn"}, {"no_argument", "test.echo"}, {"exception", "test.exception"}, {"large", "fault.large"},
		{"type_error", "test.raise_exception", "TypeError", "inside"},
		{"execution_error", "test.raise_exception", "salt.exceptions.CommandExecutionError", "no disk"},
		{"bad_render", "state.apply", "bad_render"}, {"no_sls", "state.apply", "nosuch"}, {"failing", "state.apply", "failing"},
		{"baseline", "state.apply", "baseline"}, {"encode_sls", "state.apply", "encode"},
		{"onfail", "state.apply", "handled"},
	} {
		keep(call[0].(string), r.run(call[1].(string), call[2:]...))
	}
	r.run("saltutil.sync_states")
	for _, path := range slices.Sorted(maps.Keys(recordedFiles)) {
		if name, found := strings.CutPrefix(strings.TrimSuffix(path, ".sls"), "broken/"); found {
			keep(name, r.run("state.apply", "broken."+name))
		}
	}
	for _, function := range []string{"run", "run_all", "retcode"} {
		keep("slow_"+function, r.await(r.send("cmd."+function, value.MapOf("timeout", 1), "sleep 30")))
	}
	keep("prints_timeout", r.run("cmd.run", "echo 'x : Timed out after 1 seconds'"))
	keep("ignored_retcode", r.await(r.send("cmd.retcode", value.MapOf("ignore_retcode", true), "false")))
	keep("no_script", r.run("cmd.script", "salt://nosuch.sh"))
	several, err := r.master.Publish(r.t.Context(), salt.Publication{
		Target: "web1", Function: "test.ping,state.apply", Several: true, Args: []any{[]any{}, []any{"failing"}},
	})
	must(r.t, err)
	keep("several", r.await(several.JID))
	keep("bad_keyword", r.await(r.send("test.echo", value.MapOf("txt", "x"))))
	keep("dry_run", r.await(r.send("state.apply", value.MapOf("test", true), "steps")))
	for name, call := range map[string]salt.Call{
		"orch_ok":         {Function: "state.orchestrate", Args: []any{"reactor.orch.ok"}},
		"orch_step_fails": {Function: "state.orchestrate", Args: []any{"step_fails"}},
		"orch_bad_render": {Function: "state.orchestrate", Args: []any{"reactor.orch.bad_render"}},
		"orch_single":     {Function: "state.orchestrate_single", Args: []any{"test.fail_without_changes", "x"}},
		"runner_raises":   {Function: "test.sleep", Args: []any{"soon"}},
	} {
		jid, err := r.master.Runner(r.t.Context(), call)
		must(r.t, err)
		keep(name, r.await(jid))
	}
}

// recordSilences records what probes show of jobs that do not return.
func (r *recorder) recordSilences(l *lab.Lab, keep func(string, value.Map)) {
	logFile := r.run("config.get", "log_file").Str("return")
	for _, function := range []string{"unencodable", "a_decimal", "surrogate"} {
		jid := r.send("fault."+function, nil)
		r.until("a traceback", func() bool { return ReadLog("", l.Logs("web1"), jid) != nil })
		keep("log_"+function, r.run("file.grep", logFile, LogPattern(jid), "-F", "-A200", "-m5").With("asked_for", jid))
	}
	stuck := r.send("state.apply", nil, "stuck")
	r.until("the stuck run", func() bool { return len(r.run("saltutil.running").List("return")) > 0 })
	keep("running", r.run("saltutil.running"))
	keep("busy", r.run("state.apply", "baseline"))
	keep("kill_job", r.run("saltutil.kill_job", stuck))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
