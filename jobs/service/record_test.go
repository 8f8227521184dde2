package service_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/lab"
	"saltgate/internal/salt"
	"saltgate/jobs"
)

const outsideRecording = "testdata/outside.jsonl"

var record = flag.Bool("record", false, "record jobs from outside on real Salt")

// recorder keeps the events of a real bus, each under the name of the scene that it came in.
type recorder struct {
	salt.Listener
	t *testing.T

	mu    sync.Mutex // guards the rest
	scene string
	lines bytes.Buffer
}

func (r *recorder) Connected()          { r.Event(salt.Event{Tag: "salt/job/0/connected"}) }
func (r *recorder) Disconnected(string) {}

func (r *recorder) Event(e salt.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	isOfJob := salt.ParseTag(e.Tag).JID != "" || strings.HasPrefix(e.Tag, "salt/batch/")
	function := e.Data.Str("fun")
	isNoise := function == jobs.FindJob || function == "test.ping" && !strings.HasSuffix(r.scene, "missed ping")
	if isOfJob && !isNoise {
		fmt.Fprintf(&r.lines, "%s\n", value.JSON(value.MapOf("scene", r.scene, "tag", e.Tag, "data", e.Data)))
	}
}

// play records until a line of the scene holds the text.
func (r *recorder) play(scene, last string, act func()) {
	r.mu.Lock()
	r.scene = scene
	from := r.lines.Len()
	r.mu.Unlock()
	act()
	for range 600 {
		time.Sleep(100 * time.Millisecond)
		r.mu.Lock()
		isOver := bytes.Contains(r.lines.Bytes()[from:], []byte(last))
		r.mu.Unlock()
		if isOver {
			return
		}
	}
	r.t.Errorf("the scene %q lacks %q", scene, last)
}

// TestRecordOutsideJobs rewrites its file: go test ./jobs/service -run TestRecordOutsideJobs -record
func TestRecordOutsideJobs(t *testing.T) {
	if !*record {
		t.Skip("it runs only with -record")
	}
	ctx := t.Context()
	l, err := lab.Start(ctx, lab.Options{
		Minions: []string{"db1", "web1", "web2"}, MasterConfig: map[string]any{"state_events": nil},
		Files: map[string]string{"fixme.sls": "slow:\n  cmd.run:\n    - name: sleep 10; exit 3\n", "bad.sls": "bad: test.fail_without_changes\n"},
	})
	must(t, err)
	t.Cleanup(func() { must(t, l.Close()) })
	config, err := salt.LoadConfig(l.ConfigDir())
	must(t, err)
	r := &recorder{t: t}
	var workers sync.WaitGroup
	t.Cleanup(workers.Wait)
	r.play("", "connected", func() { workers.Go(func() { salt.New(config, slog.New(slog.DiscardHandler)).Run(ctx, r) }) })
	cli := func(args ...string) func() {
		return func() { _, _ = l.Run(ctx, "salt", args...) } // which fails if the job does
	}
	thirdFails := func(name string) string {
		return fmt.Sprintf("echo >> %s/%s; [ $(wc -l < %[1]s/%[2]s) -lt 3 ]", l.Dir(), name)
	}
	r.play("batch", "/complete", cli("-b1", "*", "cmd.run", thirdFails("sync")))
	r.play("async batch", "/complete", cli("--async", "-b1", "*", "cmd.run", thirdFails("async")))
	r.play("halted batch", "/halted", cli("-b1", "--failhard", "*", "cmd.run", "exit 1"))
	r.play("salt-call", "/ret/", func() { _ = l.Call(ctx, "web1", "state.sls", "bad", "False", "queue=True").Run() })
	r.play("", "", cli("web1", "schedule.add", "nightly", "function=state.sls", "job_args=[fixme]", "job_kwargs={queue: true}", "days=1"))
	r.play("schedule", `"schedule":"nightly"`, cli("--async", "web1", "schedule.run_job", "nightly"))
	r.play("startup", `"fun":"state.sls"`, func() {
		must(t, l.AddMinion(ctx, "app1", map[string]any{"startup_states": "sls", "sls_list": []string{"bad"}}))
	})
	r.play("", "", func() { must(t, l.StopMinion(ctx, "db1", syscall.SIGTERM)) })
	r.play("missed ping", "/complete", cli("-t3", "-b1", "-L", "web1,db1", "cmd.run", "echo patched"))
	r.play("async missed ping", "/complete", cli("-t3", "--async", "-b1", "-E", "web1|db1", "cmd.run", "echo patched"))
	r.mu.Lock()
	defer r.mu.Unlock()
	var kept []byte
	for line := range bytes.Lines(r.lines.Bytes()) {
		if !bytes.HasPrefix(line, []byte(`{"scene":""`)) && !bytes.Contains(line, []byte(`"fun":"schedule.`)) {
			kept = append(kept, bytes.ReplaceAll(line, []byte(l.Dir()), []byte("/lab"))...)
		}
	}
	must(t, os.WriteFile(outsideRecording, kept, 0o644))
}

// scene returns the recorded events of one.
func scene(t *testing.T, name string) (all []salt.Event) {
	text, err := os.ReadFile(outsideRecording)
	must(t, err)
	for line := range bytes.Lines(text) {
		var entry value.Map
		must(t, json.Unmarshal(line, &entry))
		if entry.Str("scene") == name {
			all = append(all, salt.Event{Tag: entry.Str("tag"), Data: entry.Map("data")})
		}
	}
	return all
}
