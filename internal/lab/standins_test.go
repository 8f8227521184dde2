package lab

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// checkedCalls is a module that calls a function or a program only after it has seen, in the
// same process, that it is a file of the stand-ins. So no fault of the lab can make this test
// reach a real one.
const checkedCalls = `
import inspect, shutil

def call_all(folder, functions, programs):
    results = {}
    for name in functions:
        function = __salt__[name]
        file = inspect.getfile(inspect.unwrap(function))
        results[name] = function(1) if file.startswith(folder + "/") else "not called: " + file
    for name in programs:
        file = shutil.which(name) or "missing"
        results[name] = __salt__["cmd.run"]([file]) if file.startswith(folder + "/") else "not called: " + file
    return results
`

var powerFunctions = []string{"system.halt", "system.init", "system.poweroff", "system.reboot", "system.shutdown"}

func TestOlderReleasesHaveStandIns(t *testing.T) {
	needSalt(t)
	for _, version := range []string{Salt3006, Salt3007} {
		t.Run(version, func(t *testing.T) {
			l, err := Start(t.Context(), Options{Version: version, Minions: []string{"web1"}})
			must(t, err)
			t.Cleanup(func() { must(t, l.Close()) })
			testStandIns(t, l)
		})
	}
}

func testStandIns(t *testing.T, l *Lab) {
	must(t, writeUnder(l.standInDir(), "modules/checked.py", checkedCalls))
	want := map[string]string{}
	for _, name := range slices.Concat(powerFunctions, powerPrograms) {
		want[name] = fmt.Sprintf("The lab's stand-in for %s did nothing.", name)
	}
	functions, _ := json.Marshal(powerFunctions)
	programs, _ := json.Marshal(powerPrograms)
	call := []string{"--out=json", "checked.call_all", l.standInDir(), string(functions), string(programs)}

	// check takes the output of a command that prints one result under a name.
	check := func(where string, output []byte, err error) {
		t.Helper()
		must(t, err)
		var results map[string]map[string]string
		if json.Unmarshal(output, &results) != nil || len(results) != 1 {
			t.Fatalf("%s: got %s", where, output)
		}
		for _, got := range results {
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%s: %s", where, diff)
			}
		}
	}
	onMinion := func(args ...string) ([]byte, error) {
		return l.Run(t.Context(), "salt", append([]string{"--timeout=120", "--static", "web1"}, args...)...)
	}
	output, err := onMinion(call...)
	check("on a minion that has never synced", output, err)

	must(t, l.WriteFile("_modules/system.py", "def reboot(at_time=None):\n    return 'a synced module won'\n"))
	output, err = onMinion("saltutil.clear_cache,saltutil.sync_all", ",")
	must(t, err)
	if synced, _ := filepath.Glob(filepath.Join(l.dir, "m1/cache/extmods/modules/system.py")); len(synced) == 0 {
		t.Fatalf("the other module was not synced: %s", output)
	}
	output, err = onMinion(call...)
	check("after clear_cache and sync_all", output, err)

	output, err = l.Call(t.Context(), "web1", call...).Output()
	check("in salt-call", output, err)

	output, err = l.Run(t.Context(), "salt-run", append([]string{"salt.cmd"}, call...)...)
	check("on the master", fmt.Appendf(nil, `{"master": %s}`, output), err)
}

func TestSettingsCannotRemoveTheStandIns(t *testing.T) {
	minion := environment{dir: t.TempDir()}.newDaemon("web1", minionProgram, "m1", 0)
	for _, dirs := range []any{nil, []string{"/elsewhere"}} {
		wantError(t, minion.writeConfig("minion", map[string]any{"module_dirs": dirs}), "stand-ins")
	}
}
