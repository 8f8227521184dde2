package reactor_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"saltgate/e2e/harness"
	"saltgate/events"
	"saltgate/internal/base/paging"
	"saltgate/internal/features/reactor"
	"saltgate/internal/rules/diagnose"
)

func tracedTests() map[string]func(*testing.T, *world) {
	tests := map[string]func(*testing.T, *world){
		"a minion's event is traced, and its false trace is not": minionEvents,
		"canceling its orchestration cancels a reaction":         canceled,
		"a rule added at run time is followed":                   addedRule,
		"a reader sees their own events, and no hidden job":      rights,
	}
	for _, fault := range []struct {
		name   string
		status diagnose.Status
		jobs   int
		code   diagnose.Code
		texts  []string
	}{
		{"local", diagnose.Succeeded, 1, "", nil},
		{"runner", diagnose.Succeeded, 1, "", nil},
		{"wheel", diagnose.Succeeded, 1, "", nil},
		{"nothing", reactor.NothingToDo, 0, "", nil},
		{"no_rule", reactor.NothingToDo, 0, "", nil},
		{"missing", diagnose.Failed, 0, diagnose.RuleMissing, []string{"salt://reactor/rules/does_not_exist.sls"}},
		{"bad_jinja", diagnose.Failed, 0, diagnose.RenderFailed, []string{"salt://reactor/rules/bad_jinja.sls, line 3", "no_such_key"}},
		{"bad_yaml", diagnose.Failed, 0, diagnose.RenderFailed, []string{"salt://reactor/rules/bad_yaml.sls, line 3"}},
		{"partial", diagnose.Failed, 1, diagnose.RenderFailed, []string{"bad_jinja.sls"}},
		{"bad_shape", diagnose.Failed, 1, diagnose.InvalidReaction, []string{"bad_shape.sls"}},
		{"bad_type", diagnose.Failed, 0, diagnose.InvalidReaction, []string{"'pkg'"}},
		{"unknown_local", diagnose.Failed, 1, diagnose.FunctionUnavailable, []string{"web1", "web2"}},
		{"unknown_runner", diagnose.Failed, 0, diagnose.FunctionUnavailable, []string{"nosuch.function"}},
		{"no_minions", diagnose.Failed, 0, diagnose.NoMinionsMatched, []string{"nobody*"}},
		{"orch/step_fails", diagnose.Failed, 2, diagnose.StateFailed, []string{"apply", "web2"}},
		{"orch/bad_render", diagnose.Failed, 1, diagnose.RenderFailed, []string{"no_such_key"}},
	} {
		tests[fault.name] = func(t *testing.T, w *world) {
			r := w.run(t, "fault/"+fault.name)
			want(t, r, fault.status, diagnose.Confirmed, fault.jobs)
			if fault.code != "" {
				harness.WantError(t, r.Error, fault.code, fault.texts...)
			}
			switch fault.name {
			case "local", "partial", "bad_shape":
				harness.WantSuccess(t, r.Jobs[0], `"n=7"`)
				if last := r.Rules[len(r.Rules)-1]; last.Status != diagnose.Succeeded {
					t.Errorf("the good file: %s", harness.Show(last))
				}
			case "unknown_runner":
				if len(r.Steps) != 2 {
					t.Fatalf("want two steps: %s", harness.Show(r))
				}
				harness.WantError(t, r.Steps[1].Error, fault.code)
			}
		}
	}
	return tests
}

func oddRules(t *testing.T, w *world) {
	engine := reactor.Inspect(w.saltConfig(t)).PID
	harness.Must(t, w.lab.WriteFile("reactor/macro.jinja", "\n{% set x = 1 / 0 %}\n"))
	for _, rule := range []struct {
		source string
		code   diagnose.Code
		text   string
	}{
		{"\n \n", "", ""},
		{"a:\n  runner.test.arg:\n    - number: 1\n", "", ""},
		{"- a list\n", diagnose.InvalidReaction, "map"},
		{"a: 5\n", diagnose.InvalidReaction, "map"},
		{"a:\n  local.test.ping: []\n", diagnose.InvalidReaction, "argument"},
		{"a:\n  caller.test.ping: []\n", diagnose.InvalidReaction, "caller"},
		{"a: 1\n{% if %}\n", diagnose.RenderFailed, "line 2"},
		{"a: 1\nb: c: d\n", diagnose.RenderFailed, "line 2"},
		{"a: 1\na: 2\n", diagnose.RenderFailed, "conflicting ID"},
		{"#!nosuch\na: 1\n", diagnose.RenderFailed, "nosuch"},
		{"#!py\ndef run():\n    raise ValueError('boom')\n", diagnose.RenderFailed, "boom"},
		{"#!py\nimport sys\ndef run():\n    sys.exit(3)\n", diagnose.RenderFailed, "3"},
		{"{% import 'reactor/macro.jinja' as m %}\n", diagnose.RenderFailed, "macro.jinja, line 2"},
		{"{{ raise('no login with password=hunter2-xyz') }}\n", diagnose.RenderFailed, "password=********"},
	} {
		harness.Must(t, w.lab.WriteFile("reactor/rules/nothing.sls", rule.source))
		r := w.run(t, "fault/nothing")
		if rule.code == "" && !r.Fine() || rule.code != "" && (r.Error == nil || r.Error.Code != rule.code ||
			!strings.Contains(r.Error.Message, rule.text)) {
			t.Errorf("%q: want %q with %q, got %s: %s", rule.source, rule.code, rule.text, r.Status, harness.Show(r.Error))
		}
	}
	if now := reactor.Inspect(w.saltConfig(t)).PID; now != engine {
		t.Errorf("the engine was %d and is %d", engine, now)
	}
}

func canceled(t *testing.T, w *world) {
	fired := w.fire(t, "fault/orch/slow", 0)
	w.awaitJob(t, fired)
	w.admin.For(t).Cancel(w.get(t, fired.ID, "").Jobs[0].ID)
	if r := w.wait(t, fired); r.Status != diagnose.Canceled {
		t.Error(harness.Show(r))
	}
}

func addedRule(t *testing.T, w *world) {
	w.admin.For(t).Run(`{"client":"runner","function":"reactor.add",
		"kwargs":{"event":"fault/added","reactors":["salt://reactor/rules/local.sls"]}}`)
	harness.Eventually(t, "the rule is listed", func() bool { return strings.Contains(harness.Show(w.state(t)), "fault/added") })
	want(t, w.run(t, "fault/added"), diagnose.Succeeded, diagnose.Confirmed, 1)
}

func minionEvents(t *testing.T, w *world) {
	admin := w.admin.For(t)
	stream := admin.Stream("/v1/events?tag=saltgate/reactor/*/matched")
	r := w.run(t, "fault/nothing")
	var stamp struct {
		Stamp string `json:"_stamp"`
	}
	harness.Must(t, json.Unmarshal(r.Event, &stamp))
	seen := stream.Until(func(e events.Event) bool { return strings.Contains(string(e.Data), stamp.Stamp) })
	genuine := seen[len(seen)-1]
	// With a list of events, the master passes each on with no mark of its sender.
	forged := strings.ReplaceAll(string(genuine.Data), "fault/nothing", "fault/forged")
	const fireBoth = `{"target":"web1","function":"event.fire","args":[
		{"events":[{"tag":%q,"data":%s},{"tag":%[1]q,"data":%[3]s}],"tag":null,"data":null,"pretag":null},"fire_master"]}`
	harness.WantSuccess(t, admin.Run(fireBoth, genuine.Tag, forged, genuine.Data), "")
	stream.Until(func(e events.Event) bool { return strings.Contains(string(e.Data), "fault/forged") })

	updates := admin.Stream("/v1/events?type=reaction.updated")
	harness.WantSuccess(t, admin.Run(`{"target":"web2","function":"event.send","args":["fault/missing",{"password":"hunter2-xyz"}]}`), "")
	updates.Until(func(e events.Event) bool {
		sent := harness.Data[reactor.Reaction](t, e)
		return sent.Minion == "web2" && sent.Ended && sent.Error.Code == diagnose.RuleMissing && sent.User == ""
	})
	if strings.Contains(updates.Text.String(), "hunter2") {
		t.Error("a reaction shows a password")
	}
	if after := w.get(t, r.ID, ""); after.Revision != r.Revision || len(w.list(t, "tag=fault/forged")) > 0 {
		t.Errorf("a forged or replayed trace was taken: %s", harness.Show(after))
	}
}

func rights(t *testing.T, w *world) {
	others := w.fire(t, "fault/nothing", 1)
	tester := w.gateway.Login(t, harness.Limited)
	tester.Get("/v1/reactions/"+others.ID).Problem(http.StatusNotFound, "reaction_not_found")
	stream := tester.Stream("/v1/events?type=reaction.updated")
	var own reactor.Reaction
	reply := tester.Post("/v1/events?wait=true", `{"tag":"fault/orch/no_minions"}`).Want(http.StatusOK)
	reply.Into(&own)
	stream.Until(func(e events.Event) bool {
		r := harness.Data[reactor.Reaction](t, e)
		if r.ID != own.ID {
			t.Errorf("another's reaction: %s", e.Data)
		}
		return r.Ended
	})
	if own.Status != diagnose.Failed || !own.Partial || len(own.Jobs) > 0 || own.User != "tester" ||
		!strings.Contains(string(own.Event), `"user":"tester"`) {
		t.Errorf("want a failure with hidden jobs: %s", reply.Body)
	}
	list := tester.Get("/v1/reactions")
	var page paging.Page[reactor.Reaction]
	list.Into(&page)
	if len(page.Items) != 1 {
		t.Errorf("want only their own: %s", list.Body)
	}
	whole := harness.Show(w.get(t, own.ID, ""))
	for _, hidden := range []string{"nobody", "state.orchestrate"} {
		if !strings.Contains(whole, hidden) || strings.Contains(reply.Body+list.Body+stream.Text.String(), hidden) {
			t.Errorf("%q must show to the admin alone\nadmin: %s\ntester: %s", hidden, whole, reply.Body)
		}
	}
}

func tracedBurst(t *testing.T, w *world) {
	for i, fired := range w.burst(t, "fault/orch/race", 200, 50) {
		r := w.wait(t, fired)
		want(t, r, diagnose.Succeeded, diagnose.Confirmed, 2)
		parent, child := r.Jobs[0], r.Jobs[1]
		if parent.Function != "state.orchestrate" || child.Parent == nil || *child.Parent != parent.ID ||
			child.ParentCertainty != diagnose.Confirmed {
			t.Fatalf("not an orchestration and its child: %s", harness.Show(r))
		}
		harness.WantSuccess(t, child, fmt.Sprintf(`"pillar-%d get-%[1]d"`, 200+i))
	}
}
