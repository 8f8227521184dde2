// Package faults tests the gateway under crashes, floods and a full disk. `make test-slow` runs
// its short form, and `make test-long` its long one.
package faults

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"saltgate/e2e/harness"
	"saltgate/internal/lab"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

func TestMain(m *testing.M) { harness.Main(m) }

var (
	long = flag.Bool("long", false, "run the long form")
	seed = flag.Uint64("seed", 3, "picks the jobs and faults of the chaos test, and with -long the release of Salt")
)

// sized chooses between the short form and the long one.
func sized[T any](inShortForm, inLongForm T) T {
	if *long {
		return inLongForm
	}
	return inShortForm
}

// Only frail is ever killed.
const steady, frail = "steady", "frail"

func TestOnRealSalt(t *testing.T) {
	t.Parallel()
	version := sized(lab.Salt3008, []string{lab.Salt3008, lab.Salt3006, lab.Salt3007}[*seed%3])
	t.Logf("Salt %s, -seed %d", version, *seed)
	l := harness.StartLab(t, lab.Options{Version: version, Minions: []string{steady, frail}})
	harness.Together(t, "beside", l, map[string]func(*testing.T, *lab.Lab){
		"full disk": testFullDisk, "shutdown": testShutdown, "login flood": testLoginFlood,
	})
	t.Run("overload", func(t *testing.T) { testOverload(t, l) })
	t.Run("chaos", func(t *testing.T) { testChaos(t, l, *seed) })
}

// marks is a folder in which jobs note each start and end, so that the truth does not
// depend on what Salt or Saltgate say.
type marks string

func newMarks(t *testing.T) marks { return marks(t.TempDir()) }

// job returns the fields of a request that runs a shell command between two marks, and prints its name.
func (m marks) job(name, command string) string {
	file := fmt.Sprintf("%s/%s.{{ grains.id }}", m, name)
	script := fmt.Sprintf("date +%%s%%N >> %[1]s.start; %[2]s; code=$?; date +%%s%%N >> %[1]s.end; echo %[3]s; exit $code",
		file, command, name)
	return fmt.Sprintf(`"function":"cmd.run","args":[%q],"kwargs":{"template":"jinja","python_shell":true},"labels":{"name":%q}`, script, name)
}

// read returns the times at which a job passed "start" or "end" on a minion.
func (m marks) read(name, minion, point string) (times []time.Time) {
	text, _ := os.ReadFile(filepath.Join(string(m), name+"."+minion+"."+point))
	for line := range strings.FieldsSeq(string(text)) {
		nanoseconds, _ := strconv.ParseInt(line, 10, 64)
		times = append(times, time.Unix(0, nanoseconds))
	}
	return times
}

func (m marks) runs(name, minion string) int { return len(m.read(name, minion, "start")) }

// gate returns a command that waits until open is called, or the test's folder is gone.
func (m marks) gate(t *testing.T, name string) (command string, open func()) {
	file := filepath.Join(string(m), name+".closed")
	harness.Must(t, os.WriteFile(file, nil, 0o600))
	return fmt.Sprintf("while [ -e %s ]; do sleep 0.2; done", file), func() { harness.Must(t, os.Remove(file)) }
}

func onSteady(fields string) string { return fmt.Sprintf(`{"target":%q,%s}`, steady, fields) }

// ignoreOthers is config that keeps a gateway from probing the jobs of the others on its master.
const ignoreOthers = "history: {ignore_functions: ['*']}\n"

// succeeded is for a job whose return may replace an earlier verdict, on a slow machine.
func succeeded(job jobs.Job) bool { return job.Status == diagnose.Succeeded }
