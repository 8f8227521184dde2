package diagnose

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"saltgate/internal/base/value"
	"saltgate/internal/salt"
)

const stepsFolder = "testdata/steps"

// stepFiles are served by the lab. Each SLS under orch/ is orchestrated, and each under case/ is applied.
var stepFiles = map[string]string{
	// Salt 3008 has no cloud runner, and that of 3006 needs a provider for this answer.
	"_runners/standin.py": "def profile():\n    return {'srv1': {'Error': 'srv1 already exists'}, 'srv2': {'state': 'running'}}\n",

	"orch/missed.sls": "ping: {salt.function: [name: test.ping, tgt: '*1', timeout: 1]}\n",
	"orch/allowed.sls": "ping: {salt.function: [name: test.ping, tgt: '*1', timeout: 1, " +
		"expect_minions: true, fail_minions: [offline1]]}\n",
	"orch/inner.sls": "fetch: {salt.function: [name: cp.get_file, tgt: web1, arg: ['salt://nosuch', '{{ opts.cachedir }}/x']]}\n" +
		"write: {salt.wheel: [name: file_roots.write, data: x, path: /absolute]}\n" +
		"call: {salt.runner: [name: salt.cmd, arg: [nosuch.fn]]}\n" +
		"lacking: {salt.runner: [name: nosuch.create]}\n" +
		"after: {test.nop: [require: [salt: lacking]]}\n" +
		"fine: {salt.function: [name: test.echo, tgt: web1, arg: ['File not found']]}\n",
	"orch/cloud.sls": "provision: {salt.runner: [name: standin.profile]}\n",

	"case/module.sls":     "sum: {module.run: [file.get_sum: [path: /nosuch]]}\n",
	"case/module_old.sls": "sum: {module.run: [name: file.get_sum, path: /nosuch]}\n",
	"case/module_ok.sls":  "echo: {module.run: [test.echo: [text: File not found]]}\n",
	"case/stdout.sls":     `migrate: {cmd.run: [name: "echo there was a big problem; false"]}` + "\n",
	"case/stateful.sls":   `migrate: {cmd.run: [name: "echo there was a big problem; false", stateful: true]}` + "\n",
	"case/comment.sls":    `migrate: {cmd.run: [name: "echo changed=yes comment=locked; false", stateful: true]}` + "\n",
	"case/star.sls":       "a:\n  test.nop:\n    - minute: */5\n",
	"case/percent.sls":    "a:\n  test.nop:\n    - name: %x\n",
	"case/alias.sls":      "a:\n  test.nop:\n    - name: *x\n",
	"case/cycle.sls":      "a: {test.nop: [require: [test: b]]}\nb: {test.nop: [name: x, require: [test: a]]}\n",
}

// TestRecordSteps rewrites testdata/steps: go test ./internal/rules/diagnose -run TestRecordSteps -record 3008.4
func TestRecordSteps(t *testing.T) {
	r := startRecorder(t, stepFiles)
	must(t, r.lab.AddOfflineMinion("offline1"))
	start := func(function string, args ...any) string {
		jid, err := r.master.Runner(t.Context(), salt.Call{Function: function, Args: args})
		must(t, err)
		return jid
	}
	r.await(start("saltutil.sync_runners"))
	jids := map[string]string{}
	for _, path := range slices.Sorted(maps.Keys(stepFiles)) {
		switch folder, name, _ := strings.Cut(strings.TrimSuffix(path, ".sls"), "/"); folder {
		case "orch":
			jids[name] = start("state.orchestrate", "orch."+name)
		case "case":
			r.keep(name, r.run("state.apply", "case."+name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(jids)) {
		r.keep(name, r.await(jids[name]))
	}
	if strings.HasPrefix(*record, "3006") {
		r.runner("runner.cloud.profile bare")
	}
	r.call("saltutil.runner unknown", "salt.cmd", "arg=[nosuch.fn]")
	r.call("saltutil.wheel absolute", "file_roots.write", "x", "/absolute")
	must(t, r.lab.WritePillar("web1.sls", "foo: {{ 1 / 0 }}"))
	r.keep("refresh", r.await(r.send("saltutil.refresh_pillar", value.MapOf("wait", true))))
	r.call("pillar.get broken", "foo")
	r.save(stepsFolder)
}
