package companion

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"saltgate/e2e/harness"
	"saltgate/jobs"
)

type endedProcess struct{ Command, Reason string }

// ended is the answer of saltgate.end.
type ended struct {
	Thread                       bool
	Processes, Survivors, Spared []endedProcess
}

func end(t *testing.T, c *harness.Client, minion, jid string) (answer ended) {
	t.Helper()
	job := c.Run(`{"target":%q,"function":"saltgate.end","args":[%q]}`, minion, jid)
	harness.WantSuccess(t, job, "")
	harness.Must(t, json.Unmarshal(job.Minions[0].Result, &answer))
	return answer
}

func awaitRunning(t *testing.T, commands ...string) {
	t.Helper()
	for _, command := range commands {
		harness.Eventually(t, command+" runs", func() bool { return harness.Running(command) })
	}
}

func wantRunning(t *testing.T, want bool, commands ...string) {
	t.Helper()
	for _, command := range commands {
		if harness.Running(command) != want {
			t.Errorf("%q is running: %v, want %v", command, !want, want)
		}
	}
}

func testFinishedWorkStays(t *testing.T, s *stack) {
	c := s.admin.For(t)
	job := c.Submit(`{"target":"web2","function":"state.apply","args":["services"]}`)
	awaitRunning(t, "sleep 7111", "sleep 7112", "sleep 7113")
	answer := end(t, c, "web2", *job.JID)
	wantRunning(t, true, "sleep 7101", "sleep 7102")
	wantRunning(t, false, "sleep 711", "jid="+*job.JID)
	// The second has no marker, so only its program's name may show.
	if want := []endedProcess{{"sleep 7101", "finished"}, {"sleep", "finished"}}; !slices.Equal(answer.Spared, want) {
		t.Errorf("it spared %v, want %v", answer.Spared, want)
	}

	job = c.Run(`{"target":"web2","function":"cmd.run","args":["setsid sleep $((7103)) >/dev/null 2>&1 &"]}`)
	awaitRunning(t, "sleep 7103")
	end(t, c, "web2", *job.JID)
	wantRunning(t, true, "sleep 7103")
}

// The job's process dies on TERM, and its command does not. Several at once make each look at the processes slow.
func testStubbornCommand(t *testing.T, s *stack) {
	c := s.admin.For(t)
	var running []jobs.Job
	for i := range 3 {
		running = append(running, c.Submit(`{"target":"web2","function":"cmd.run","args":["trap '' TERM; sleep $((716%d)); true"]}`, i))
	}
	awaitRunning(t, "sleep 7160", "sleep 7161", "sleep 7162")
	for _, job := range running {
		c.Post("/v1/jobs/"+job.ID+"/cancel", "")
	}
	for _, job := range running {
		m := harness.Only(t, c.Wait(job.ID))
		if m.Termination == nil || m.Termination.Signal != "KILL" || strings.Contains(m.Termination.Message, "left running") {
			t.Errorf("the command must get KILL: %s", harness.Show(m))
		}
	}
	wantRunning(t, false, "sleep 716")
}

// Neither Saltgate nor Salt's own handler may send TERM to what a command's handler starts.
func testCleanUp(t *testing.T, s *stack) {
	const command = "trap 'echo term >>%[1]s; sleep 1 && echo clean >>%[1]s; exit' TERM; sleep $((%[2]d)) & wait"
	c := s.admin.For(t)
	for minion, seconds := range map[string]int{"web1": 7170, "stock1": 7171} {
		log := filepath.Join(t.TempDir(), "log")
		job := c.Submit(`{"target":%q,"function":"cmd.run","args":[%q]}`, minion, fmt.Sprintf(command, log, seconds))
		awaitRunning(t, fmt.Sprint("sleep ", seconds))
		c.Cancel(job.ID)
		if text, _ := os.ReadFile(log); string(text) != "term\nclean\n" {
			t.Errorf("on %s, the handler wrote %q", minion, text)
		}
	}
}

// Jobs are ended on a minion with multiprocessing off, while another job runs there.
func testThreadedMinion(t *testing.T, s *stack) {
	const minion, seconds = "odd1", 7120
	c, pipe := s.admin.For(t), harness.NewPipe(t)
	other := c.Submit(`{"target":%q,"function":"cmd.run","args":["cat %s; echo done"]}`, minion, pipe)
	python := c.Submit(`{"target":%q,"function":"test.sleep","args":[600]}`, minion)
	command := c.Submit(`{"target":%q,"function":"cmd.run","args":["exec sleep $((%d))"]}`, minion, seconds)
	sleep := fmt.Sprint("sleep ", seconds)
	awaitRunning(t, sleep, fmt.Sprint("cat ", pipe))

	var answer ended
	harness.Eventually(t, "the answer admits the thread", func() bool {
		answer = end(t, c, minion, *python.JID)
		return answer.Thread
	})
	if len(answer.Processes)+len(answer.Survivors) > 0 {
		t.Errorf("a thread has no process to signal: %+v", answer)
	}
	answer = end(t, c, minion, *command.JID)
	if !slices.Equal(answer.Processes, []endedProcess{{Command: sleep}}) {
		t.Errorf("it must end the command alone: %+v", answer)
	}
	pipe.Release(t)
	harness.WantSuccess(t, c.Wait(other.ID), "")
}

// Salt's file of a killed job stays, and here its pid has gone to a later job.
func testReusedPID(t *testing.T, s *stack) {
	const gone = "20200101000000000001"
	c := s.admin.For(t)
	later := startWatched(c, "web1")
	var cache string
	harness.Must(t, json.Unmarshal(c.Run(`{"target":"web1","function":"config.get","args":["cachedir"]}`).Minions[0].Result, &cache))
	file, err := os.ReadFile(filepath.Join(cache, "proc", *later.JID))
	harness.Must(t, err)
	stale := filepath.Join(cache, "proc", gone)
	harness.Must(t, os.WriteFile(stale, []byte(strings.ReplaceAll(string(file), *later.JID, gone)), 0o600))
	if answer := end(t, c, "web1", gone); len(answer.Processes) > 0 {
		t.Errorf("it ended another job: %+v", answer)
	}
	wantRunning(t, true, "jid="+*later.JID)
	harness.Must(t, os.Remove(stale))
	c.Cancel(later.ID)
}

func testHeartbeat(t *testing.T, s *stack) {
	pipe := harness.NewPipe(t)
	out, err := s.lab.Run(t.Context(), "salt", "web1", "--async", "--executor-opts={saltgate: {heartbeat: 2}}", "cmd.run", "cat "+string(pipe))
	harness.Must(t, err)
	defer pipe.Release(t)
	words := strings.Fields(string(out))
	tag := "saltgate/job/" + words[len(words)-1] + "/heartbeat"
	out, err = s.lab.Run(t.Context(), "salt-run", "state.event", tag, "count=1")
	harness.Must(t, err)
	for _, want := range []string{`"every": 2`, `"status": "running"`, `"idle":`, "cat " + string(pipe)} {
		if !strings.Contains(string(out), want) {
			t.Errorf("the heartbeat lacks %s: %s", want, out)
		}
	}
}

// Clearing the cache removes the job's record, and the companion's files too.
func testClearedCache(t *testing.T, s *stack) {
	c := s.admin.For(t)
	job := c.Submit(`{"target":"web2","function":"cmd.run","args":["sleep $((7140))"],"timeout":8,"on_timeout":"kill"}`)
	awaitRunning(t, "sleep 7140")
	var cache string
	harness.Must(t, json.Unmarshal(c.Run(`{"target":"web2","function":"config.get","args":["cachedir"]}`).Minions[0].Result, &cache))
	harness.Eventually(t, "the watcher has started", func() bool {
		claims, _ := filepath.Glob(filepath.Join(cache, "saltgate", *job.JID, "watched-*"))
		return len(claims) > 0
	})
	c.Run(`{"target":"web2","function":"saltutil.clear_cache"}`)
	harness.Eventually(t, "the deadline ends the command", func() bool { return !harness.Running("sleep 7140") })
	c.Until(job.ID, func(j jobs.Job) bool { return j.Ended && !j.Minions[0].MayBeRunning })
	var minion struct{ Companion *string }
	harness.Must(t, json.Unmarshal([]byte(c.Get("/v1/minions/web2").Want(http.StatusOK).Body), &minion))
	if minion.Companion != nil {
		t.Errorf("web2 is still said to have the companion %s", *minion.Companion)
	}
	harness.WantSuccess(t, c.Post("/v1/companion/sync?wait=true", `{"target":"web2"}`).Want(http.StatusOK).Job(), "")
}

// The minion starts with a job's marker in its environment, as when that job has restarted it without systemd.
func testInheritedMarker(t *testing.T, s *stack) {
	c, file := s.admin.For(t), filepath.Join(t.TempDir(), "marker")
	first := c.Submit(`{"target":"web2","function":"cmd.run","args":["printf %%s $SALTGATE_JOB >%s; sleep $((7150))"]}`, file)
	awaitRunning(t, "sleep 7150")
	marker, err := os.ReadFile(file)
	harness.Must(t, err)
	harness.Must(t, s.lab.StopMinion(t.Context(), "web2", syscall.SIGKILL))
	t.Setenv("SALTGATE_JOB", string(marker))
	harness.Must(t, s.lab.StartMinion(t.Context(), "web2"))

	// The second daemon stands for one of a scheduled job, which passes no executor and so hands the marker on.
	const daemons = "setsid sleep $((7151)) >/dev/null 2>&1 & env SALTGATE_JOB=%s setsid sleep $((7152)) >/dev/null 2>&1 &"
	_, err = s.lab.Run(t.Context(), "salt", "web2", "--timeout=60", "cmd.run", fmt.Sprintf(daemons, marker))
	harness.Must(t, err)
	awaitRunning(t, "sleep 7151", "sleep 7152")
	answer := end(t, c, "web2", *first.JID)
	wantRunning(t, true, "sleep 7151", "sleep 7152")
	unproven := slices.DeleteFunc(answer.Spared, func(p endedProcess) bool { return p.Reason == "salt" })
	if len(answer.Processes) > 0 || !slices.Equal(unproven, []endedProcess{{"sleep 7152", "unproven"}}) {
		t.Errorf("got %+v", answer)
	}
}
