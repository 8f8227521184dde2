package reactor_test

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"saltgate/e2e/harness"
	"saltgate/events"
	"saltgate/internal/features/reactor"
	"saltgate/internal/rules/diagnose"
)

func stockTests() map[string]func(*testing.T, *world) {
	tests := map[string]func(*testing.T, *world){
		"the mode and the rules are listed": func(t *testing.T, w *world) {
			state := w.state(t)
			if state.Mode != reactor.Stock || len(state.Rules) != 15 || state.Rules[0].Files[0] != "salt://reactor/rules/local.sls" {
				t.Error(harness.Show(state))
			}
		},
		"a job is linked as inferred": func(t *testing.T, w *world) {
			r := w.run(t, "fault/local")
			want(t, r, diagnose.Succeeded, diagnose.Inferred, 1)
			harness.WantSuccess(t, r.Jobs[0], `"n=7"`)
		},
		"a runner is linked as inferred": func(t *testing.T, w *world) {
			r := w.fire(t, "fault/runner", 7)
			harness.Eventually(t, "the runner is linked", func() bool { return len(w.wait(t, r).Jobs) > 0 })
			want(t, w.wait(t, r), diagnose.Succeeded, diagnose.Inferred, 1)
		},
		"a failed job brings its error": func(t *testing.T, w *world) {
			r := w.run(t, "fault/unknown_local")
			want(t, r, diagnose.Failed, diagnose.Inferred, 1)
			harness.WantError(t, r.Error, diagnose.FunctionUnavailable)
		},
		"nobody fires the tags of Salt, of traces or of reports": func(t *testing.T, w *world) {
			for _, tag := range []string{
				"salt/job/1/ret/web1", "saltgate/reactor/1/matched", "saltgate/job/1/web1",
				"fault/salt/reactors/manage/list", "other/x",
			} {
				w.admin.For(t).Post("/v1/events", `{"tag":"`+tag+`"}`).Problem(http.StatusForbidden, "forbidden")
			}
			w.admin.For(t).Post("/v1/events", `{"tag":"fault/local","data":{"user":"root"}}`).Problem(http.StatusBadRequest, "invalid_request")
			w.admin.For(t).Get("/v1/reactions/re_nosuch").Problem(http.StatusNotFound, "reaction_not_found")
		},
	}
	for _, tag := range []string{"nothing", "missing", "bad_jinja", "no_minions", "no_rule"} {
		tests["silence is unknown: "+tag] = func(t *testing.T, w *world) {
			var r reactor.Reaction
			w.admin.For(t).Post("/v1/events?fail=true", `{"tag":"fault/`+tag+`"}`).Want(http.StatusFailedDependency).Into(&r)
			want(t, r, diagnose.Unknown, diagnose.Inferred, 0)
			if r.Note == "" {
				t.Error("no note says why")
			}
		}
	}
	return tests
}

func stockBurst(t *testing.T, w *world) {
	since := "since=" + time.Now().UTC().Format(time.RFC3339Nano)
	for _, r := range w.burst(t, "fault/orch/race", 100, 50) {
		w.wait(t, r)
	}
	harness.Eventually(t, "every reaction has ended", func() bool { return len(w.list(t, "status=running")) == 0 })
	reactions, linked, statuses := w.list(t, "tag=fault/orch/*&"+since), map[string]bool{}, map[diagnose.Status]int{}
	for _, r := range reactions {
		statuses[r.Status]++
		if r.Certainty != diagnose.Inferred || r.Status == reactor.NothingToDo || r.Status == diagnose.Failed && r.Error == nil {
			t.Errorf("claims too much or too little: %s", harness.Show(r))
		}
		if r.Error != nil {
			t.Logf("%s: %s", r.Error.Code, r.Error.Message)
		}
		for _, job := range r.Jobs {
			linked[job.ID] = true
		}
	}
	started := w.admin.For(t).List("function=state.orchestrate&limit=1000&" + since)
	t.Logf("%d orchestrations started; reactions: %v", len(started), statuses)
	if len(reactions) != 50 || len(started) == 0 {
		t.Fatalf("%d reactions and %d orchestrations", len(reactions), len(started))
	}
	for _, job := range started {
		if !linked[job.ID] || job.Reaction == nil || job.Reaction.Certainty != diagnose.Inferred ||
			job.Status == diagnose.Failed && job.Error == nil {
			t.Errorf("want it in a reaction, as inferred, with its error: %s", harness.Show(job))
		}
	}
}

func rootKeyStaysHidden(t *testing.T, w *world) {
	key, err := os.ReadFile(w.saltConfig(t).KeyFile())
	harness.Must(t, err)
	admin := w.admin.For(t)
	stream := admin.Stream("/v1/events")
	job := admin.Run(`{"client":"runner","function":"reactor.list"}`)
	seen := stream.Until(func(e events.Event) bool { return e.Type == events.TypeJobEnded && e.Job == job.ID })
	carried := false
	for _, e := range seen {
		carried = carried || strings.HasSuffix(e.Tag, "salt/reactors/manage/list") && bytes.Contains(e.Data, []byte(`"key":"********"`))
	}
	if !carried {
		t.Fatalf("the event that carries the key did not come:\n%s", stream.Text.String())
	}
	texts := map[string]string{
		"stream": stream.Text.String(), "job": harness.Show(job), "log": w.gateway.Log(),
		"reactions": admin.Get("/v1/reactions").Body, "reactor": admin.Get("/v1/reactor").Body,
	}
	files, _ := filepath.Glob(filepath.Join(w.gateway.Data, "*"))
	for _, file := range files {
		content, err := os.ReadFile(file)
		harness.Must(t, err)
		texts[file] = string(content)
	}
	for place, text := range texts {
		if strings.Contains(text, strings.TrimSpace(string(key))) {
			t.Errorf("the root key is in %s", place)
		}
	}
}
