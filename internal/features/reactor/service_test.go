package reactor_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"saltgate/internal/base/validation"
	"saltgate/internal/base/value"
	"saltgate/internal/features/reactor"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt"
	"saltgate/jobs"
)

func TestStockMaster(t *testing.T) {
	for name, test := range map[string]func(*testing.T, *world){
		"silence is unknown, and a late runner fixes that": func(_ *testing.T, w *world) {
			id := w.fire(1)
			w.wantAfter(9*time.Second, id, diagnose.Pending, "")
			w.wantAfter(2*time.Second, id, diagnose.Unknown, "")
			w.runner("1", "test.arg")
			w.report("1", diagnose.Succeeded)
			w.wantAfter(0, id, diagnose.Succeeded, "")
		},
		"a job goes to the event whose data it shows, and else to the oldest": func(t *testing.T, w *world) {
			first, _, third := w.fire(41), w.fire(42), w.fire(43)
			if w.runner("1", "test.arg", "n=43") != third || w.runner("2", "test.arg") != first {
				t.Errorf("links: %v", w.links)
			}
		},
		"a function that the rule does not name is not linked": func(t *testing.T, w *world) {
			w.fire(1)
			if w.runner("1", "test.sleep") != "" {
				t.Errorf("links: %v", w.links)
			}
		},
		"an event waits while every thread is busy": func(_ *testing.T, w *world) {
			_, second := w.fire(1), w.fire(2)
			w.runner("1", "test.arg")
			w.wantAfter(5*time.Minute, second, diagnose.Pending, "")
			w.report("1", diagnose.Succeeded)
			w.wantAfter(11*time.Second, second, diagnose.Unknown, "")
		},
		"a lost bus is master_lost": func(_ *testing.T, w *world) {
			id := w.fire(1)
			w.service.ConnectionChanged("", false)
			w.wantAfter(time.Second, id, diagnose.Unknown, diagnose.MasterLost)
		},
		"a restart ends what it cannot follow": func(_ *testing.T, w *world) {
			id := w.fire(1)
			w.restart()
			w.wantAfter(time.Second, id, diagnose.Unknown, diagnose.MasterLost)
		},
		"an event that never comes back is unconfirmed": func(_ *testing.T, w *world) {
			w.echo = false
			w.wantAfter(time.Minute, w.fire(1), diagnose.Unknown, diagnose.SubmitUnconfirmed)
		},
		"a job that never ends is given up after a day": func(_ *testing.T, w *world) {
			id := w.fire(1)
			w.runner("1", "test.arg")
			w.wantAfter(time.Hour, id, diagnose.Running, "")
			w.wantAfter(23*time.Hour+time.Second, id, diagnose.Unknown, diagnose.Timeout)
		},
		"a refused fire leaves no reaction": func(t *testing.T, w *world) {
			w.fireErr = salt.ErrUnreachable
			_, err := w.service.Fire(t.Context(), admin{}, "", "app/go", nil)
			if !errors.Is(err, salt.ErrUnreachable) || len(w.records) > 0 {
				t.Errorf("got %v and %d records", err, len(w.records))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, start(t, runnerRule)) })
		})
	}
}

func TestCheck(t *testing.T) {
	for _, tag := range []string{
		"salt/auth", "salt", "saltgate/job/1/web1", "saltgate/reactor/1/matched", "saltgate/heartbeat/x", "20260301101500123456",
		"20260301101500123456/x", "minion_start", "syndic/a/b", "saltgate/user/salt/reactors/manage/add",
	} {
		if err := reactor.Check(admin{}, tag, nil); !errors.Is(err, jobs.ErrForbidden) {
			t.Errorf("%s: got %v, want it refused whatever the grants", tag, err)
		}
	}
	for name, data := range map[string]value.Map{
		"user": value.MapOf("user", "root"), "mark": value.MapOf("saltgate", nil), "stamp": value.MapOf("_stamp", ""),
		"a minion's command": value.MapOf("cmd", "_minion_event"), "size": value.MapOf("x", strings.Repeat("x", 1<<20)),
	} {
		if err := reactor.Check(admin{}, "app/go", data); !errors.As(err, new(*validation.Error)) {
			t.Errorf("%s: got %v, want it invalid", name, err)
		}
	}
	if err := reactor.Check(admin{}, "salty/go", value.MapOf("cmd", "ls", "id", "7", "to", value.MapOf("user", "x"))); err != nil {
		t.Error(err)
	}
}

func TestInspect(t *testing.T) {
	file := filepath.Join(t.TempDir(), "map")
	if err := os.WriteFile(file, []byte("---\n- a/*: [/a.sls]\n- junk\n- b: /b.sls\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		name   string
		raw    value.Map
		mode   reactor.Mode
		rules  int
		reason string
	}{
		{"no setting is no reactor", nil, reactor.None, 0, "no reactor"},
		{"rules may be in a file", value.MapOf("reactor", file), reactor.Stock, 2, "Salt's own"},
		{"a missing file is named", value.MapOf("reactor", file+"x"), reactor.Stock, 0, "cannot be read"},
		{"an engine may have no rules", value.MapOf("engines", []any{value.MapOf("reactor", nil)}), reactor.Stock, 0, "Salt's own"},
	} {
		state := reactor.Inspect(&salt.Config{CacheDir: t.TempDir(), Raw: test.raw})
		if state.Mode != test.mode || len(state.Rules) != test.rules || !strings.Contains(state.Reason, test.reason) {
			t.Errorf("%s: got %+v", test.name, state)
		}
	}
}
