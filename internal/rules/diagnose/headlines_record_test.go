package diagnose

import (
	"bytes"
	"context"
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

	"saltgate/internal/base/value"
	"saltgate/internal/lab"
	"saltgate/internal/salt"
)

var recordHeadlines = flag.String("record-headlines", "", "a release of Salt whose answers to write to testdata/headlines")

const badIndent = "app:\n  port: 80\n  user: www\n group: www\n"

// headlineFiles are served by the lab. Each SLS under case/ is applied, and recorded under its name.
var headlineFiles = map[string]string{
	"lib/defaults.yaml": badIndent,
	"lib/map.jinja":     "{% import_yaml 'lib/defaults.yaml' as defaults %}\n",
	"lib/scanner.yaml":  "a: 1\nb: 2\nc: d: e\n",
	"lib/shifted.yaml":  "{% for n in range(5) %}\nk{{ n }}: 1\n{% endfor %}\n" + badIndent,
	"lib/bad.json":      "{\n\"a\": 1,\n\"b\" 2\n}\n",
	"lib/undefined.j2":  "\n\n{{ nosuch.thing }}\n",
	"lib/syntax.j2":     "\n\n\n{% if %}\n",
	"lib/macro.j2":      "\n{% macro m() %}\n\n{{ nosuch.thing }}\n{% endmacro %}\n",
	"lib/bad_yaml.sls":  badIndent,
	"lib/bad_jinja.sls": "\n{{ nosuch.thing }}\n",

	"case/twelve.sls": "{% for n in range(12) %}\nf{{ n }}: test.fail_without_changes\n{% endfor %}\n" +
		"after: {test.nop: [require: [test: f3]]}\n",
	"case/handled.sls": "try: test.fail_without_changes\nmend: {test.succeed_with_changes: [onfail: [test: try]]}\n" +
		"other: {cmd.run: [name: 'echo no quorum >&2; exit 2']}\n",
	"case/only_handled.sls": "try: test.fail_without_changes\nmend: {test.succeed_with_changes: [onfail: [test: try]]}\n",
	"case/requisite.sls":    "a: {test.nop: [require: [pkg: nginxx]]}\n",
	"case/requisites.sls":   "a: {test.nop: [require: [pkg: nginxx, sls: other], watch: [file: /etc/nosuch]]}\n",

	"case/import_yaml.sls":      "\n{% from 'lib/map.jinja' import defaults %}\na: test.nop\n",
	"case/import_yaml_here.sls": "\n{% import_yaml 'lib/defaults.yaml' as defaults %}\na: test.nop\n",
	"case/import_scanner.sls":   "{% import_yaml 'lib/scanner.yaml' as defaults %}\n",
	"case/import_shifted.sls":   "{% import_yaml 'lib/shifted.yaml' as defaults %}\n",
	"case/import_json.sls":      "{% import_json 'lib/bad.json' as defaults %}\n",
	"case/load_yaml.sls":        "\n\n{% load_yaml as defaults %}\n" + badIndent + "{% endload %}\n",
	"case/jinja_include.sls":    "{% include 'lib/undefined.j2' %}\n",
	"case/jinja_syntax.sls":     "{% import 'lib/syntax.j2' as s %}\n",
	"case/macro.sls":            "{% from 'lib/macro.j2' import m %}\n\n\n\n\n\n{{ m() }}\n",
	"case/own_macro.sls":        "\n{% macro m() %}\n{{ nosuch.thing }}\n{% endmacro %}\n\n{{ m() }}\n",
	"case/include_yaml.sls":     "include: [lib.bad_yaml]\n",
	"case/include_jinja.sls":    "include: [lib.bad_jinja]\n",
	"case/include_two.sls":      "include: [lib.bad_yaml, lib.bad_jinja]\n",
	"case/include_missing.sls":  "include: [lib.nosuch]\n",
	"case/shifted.sls":          "{% for n in range(5) %}\nk{{ n }}: test.nop\n{% endfor %}\n" + badIndent,
	"case/scanner.sls":          "a: test.nop\nb: test.nop\nc: d: e\n",
	"case/open_quote.sls":       "a: test.nop\nb: 'x\nc: test.nop\nd: test.nop\n",
	"case/no_colon.sls":         "a: test.nop\nb\n\n\nd: test.nop\n",

	"case/template.sls": "conf: {file.managed: [name: '{{ opts.cachedir }}/t', source: 'salt://lib/undefined.j2', template: jinja]}\n",
	"case/check_cmd.sls": "conf: {file.managed: [name: '{{ opts.cachedir }}/c', contents: x, " +
		`check_cmd: "sh -c 'echo checking; echo unknown directive lisen >&2; exit 1' --"]}` + "\n",
	"case/notice.sls": `build: {cmd.run: [name: "ls /nosuch; echo 'notice: a new release is out' >&2; exit 2"]}` + "\n",
	"case/stdout.sls": `build: {cmd.run: [name: "echo 'ERROR: no such table'; echo done; exit 1"]}` + "\n",

	"case/module_false.sls": "call: {module.run: [test.false: []]}\n",

	"lib/fails.sh":               "#!/bin/sh\necho no quorum >&2\nexit 2\n",
	"case/module_run.sls":        "call: {module.run: [cmd.run: [cmd: ls /nosuch]]}\n",
	"case/module_run_all.sls":    "call: {module.run: [cmd.run_all: [cmd: ls /nosuch]]}\n",
	"case/module_retcode.sls":    "call: {module.run: [cmd.retcode: [cmd: ls /nosuch]]}\n",
	"case/module_retcode_0.sls":  "call: {module.run: [cmd.retcode: [cmd: ls /]]}\n",
	"case/module_script.sls":     "call: {module.run: [cmd.script: [source: 'salt://lib/fails.sh']]}\n",
	"case/module_script_rc.sls":  "call: {module.run: [cmd.script_retcode: [source: 'salt://lib/fails.sh']]}\n",
	"case/module_no_script.sls":  "call: {module.run: [cmd.script: [source: 'salt://lib/nosuch.sh']]}\n",
	"case/module_old_all.sls":    "call: {module.run: [name: cmd.run_all, cmd: ls /nosuch]}\n",
	"case/module_old_rc.sls":     "call: {module.run: [name: cmd.retcode, cmd: ls /nosuch]}\n",
	"case/names_colon.sls":       "a: {test.nop: [names: [one, {two: null}]]}\n",
	"case/names_requisite.sls":   "a: test.nop\nb: {test.nop: [names: [one, require: [a]]]}\n",
	"lib/conf.sls":               "app-conf: test.nop\n",
	"case/conflicting_ids.sls":   "include: [lib.conf]\napp-conf: test.succeed_with_changes\n",
	"case/illegal_requisite.sls": "a: {test.nop: [require: [test: [b]]]}\n",
}

// TestRecordHeadlines rewrites testdata/headlines: go test ./internal/rules/diagnose -run TestRecordHeadlines -record-headlines 3008.4
func TestRecordHeadlines(t *testing.T) {
	if *recordHeadlines == "" {
		t.Skip("it runs only with -record-headlines")
	}
	l, err := lab.Start(t.Context(), lab.Options{Version: *recordHeadlines, Minions: []string{"web1"}, Files: headlineFiles})
	must(t, err)
	defer l.Close()
	config, err := salt.LoadConfig(l.ConfigDir())
	must(t, err)
	r := &recorder{t: t, master: salt.New(config, slog.New(slog.DiscardHandler))}
	ctx, stop := context.WithCancel(t.Context())
	var workers sync.WaitGroup
	workers.Go(func() { r.master.Run(ctx, r) })
	defer func() { stop(); workers.Wait() }()
	r.await("connected")

	var lines bytes.Buffer
	for _, path := range slices.Sorted(maps.Keys(headlineFiles)) {
		if name, found := strings.CutPrefix(strings.TrimSuffix(path, ".sls"), "case/"); found {
			fmt.Fprintf(&lines, "%s\n", value.JSON(value.MapOf("name", name, "data", r.run("state.apply", "case."+name))))
		}
	}
	text := strings.ReplaceAll(lines.String(), l.Dir(), "/lab")
	text = regexp.MustCompile(`/[\w./-]*/lib/python`).ReplaceAllString(text, "/usr/lib/python")
	must(t, os.WriteFile("testdata/headlines/"+*recordHeadlines+".jsonl", []byte(text), 0o644))
}
