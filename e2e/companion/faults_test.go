package companion

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"saltgate/e2e/harness"
	"saltgate/events"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

const (
	atOnce    = 5 * time.Second
	confirmed = "certainty=confirmed"
)

func testEncodeFailures(t *testing.T, s *stack) {
	harness.Must(t, s.lab.WritePillar("web2.sls", "highstate: [encode]"))
	culprit := []string{`State "culprit"`, `"sls":"encode"`, `"path":"changes.new.handle"`, "Handle"}
	for _, tt := range []struct {
		job   string
		shows []string
		keeps string // of the rest of the result
	}{
		{`"function":"fault.unencodable"`, []string{`"path":"items[1].handle"`, "Handle"}, `"ok":1`},
		{`"function":"fault.a_decimal"`, []string{`"path":"price"`, "Decimal"}, "1.10"},
		{`"function":"fault.surrogate"`, []string{`"path":"file"`, "not UTF-8"}, ".txt"},
		{`"function":"fault.cycle"`, []string{`"path":"self"`, "cycle"}, "self"},
		{`"function":"extra.bad_key"`, []string{"map key", "Key"}, `"fine":1`},
		{`"function":"state.apply","args":["encode"]`, culprit, `"__id__":"last"`},
		{`"function":"state.highstate"`, culprit, `"__id__":"last"`},
	} {
		t.Run(tt.job, func(t *testing.T) {
			job := s.admin.For(t).Run(`{"target":"web2",%s}`, tt.job)
			m := harness.Only(t, job)
			harness.WantError(t, m.Error, diagnose.EncodeFailure, append(tt.shows, confirmed, "executed=yes")...)
			if !strings.Contains(string(m.Result), tt.keeps) {
				t.Errorf("the rest of the result is lost: %s", m.Result)
			}
			if !strings.Contains(tt.job, "state.") { // a state run's own time is Salt's
				harness.WantVerdictWithin(t, job, *job.StartedAt, atOnce)
			}
		})
	}
}

func testDeaths(t *testing.T, s *stack) {
	for _, tt := range []struct {
		function string
		after    time.Duration
		shows    []string
	}{
		{"fault.crash", 0, []string{"SIGSEGV", "fault.py", "in crash"}},
		{"fault.killed", 0, []string{`"kind":"killed"`}},
		{"extra.late_crash", 3 * time.Second, []string{"SIGSEGV", "in late_crash"}},
	} {
		t.Run(tt.function, func(t *testing.T) {
			job := s.admin.For(t).Run(`{"target":"web1","function":%q}`, tt.function)
			harness.WantError(t, harness.Only(t, job).Error, diagnose.ProcessDied, append(tt.shows, confirmed)...)
			harness.WantVerdictWithin(t, job, job.StartedAt.Add(tt.after), atOnce)
		})
	}
	t.Run("a kill by Salt names its sender", func(t *testing.T) {
		c := s.admin.For(t)
		job := startWatched(c, "web1")
		killer := c.Run(`{"target":"web1","function":"saltutil.kill_job","args":[%q]}`, *job.JID)
		harness.WantError(t, harness.Only(t, c.Wait(job.ID)).Error, diagnose.Killed, *killer.JID)
	})
}

// startWatched starts a long job, and returns once the companion reports on it.
func startWatched(c *harness.Client, minion string) jobs.Job {
	stream := c.Follow(`{"target":%q,"function":"cmd.run","args":["echo go; sleep 300"]}`, minion)
	defer stream.Close()
	return c.Job(stream.Await(events.TypeMinionOutput).Job)
}

func testHangs(t *testing.T, s *stack) {
	for name, tt := range map[string]struct {
		job, process string
		shows        []string
	}{
		"deadlock":  {`"function":"fault.deadlock"`, "", []string{"lock.acquire()", "fault.py"}},
		"full pipe": {`"function":"fault.full_pipe"`, "", []string{confirmed, "full pipe", "head -c"}},
		"stuck":     {`"function":"state.apply","args":["stuck"]`, "", []string{`in state "never-ends"`, "tail -f /dev/null"}},
		"held pipe": {
			`"function":"cmd.run","args":["sleep 7011 & echo hi"]`, "sleep 7011",
			[]string{confirmed, "holds the output pipe", "sleep 7011"},
		},
		"stopped":   {`"function":"cmd.run","args":["sleep 2; kill -STOP $PPID"]`, "", []string{confirmed, "stopped"}},
		"for input": {`"function":"cmd.run","args":["sleep 7012 | cat"]`, "sleep 7012", []string{"cat"}},
		"much output, then nothing, with a password": {
			`"function":"cmd.run","args":["seq 300000; sh -c 'sleep 7013; true' p4 --p4Passwd hunter2-x9"]`,
			"sleep 7013", []string{"sleep 7013", "--p4Passwd ********"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			job := s.admin.For(t).Run(`{"target":"web1",%s,"timeout":14,"stall_after":3,"on_timeout":"kill"}`, tt.job)
			m := harness.Only(t, job)
			harness.WantError(t, m.Error, diagnose.Hung, tt.shows...)
			if m.Termination == nil || m.Termination.Outcome != diagnose.Terminated ||
				harness.Running("jid="+*job.JID) || tt.process != "" && harness.Running(tt.process) {
				t.Errorf("the deadline must end the whole tree: %s", harness.Show(m))
			}
			if strings.Contains(harness.Show(m), "hunter2") {
				t.Errorf("the password shows: %s", harness.Show(m))
			}
		})
	}
}

func testStallClears(t *testing.T, s *stack) {
	pipe, gate := harness.NewPipe(t), filepath.Join(t.TempDir(), "open")
	command := fmt.Sprintf("cat %s; until [ -e %s ]; do echo busy; sleep 0.3; done", pipe, gate)
	stream := s.admin.For(t).Follow(`{"target":"web2","function":"cmd.run","args":[%q],"stall_after":2}`, command)
	wantWarning := func(cleared bool) {
		w := harness.Data[jobs.Warning](t, stream.Await(events.TypeMinionWarning))
		if w.Code != diagnose.Stalled || w.Cleared != cleared {
			t.Errorf("got %s, want stalled with cleared=%v", harness.Show(w), cleared)
		}
	}
	wantWarning(false)
	pipe.Release(t)
	wantWarning(true)
	harness.Must(t, os.WriteFile(gate, nil, 0o600))
	harness.WantSuccess(t, harness.Data[jobs.Job](t, stream.Await(events.TypeJobEnded)), "")
}

func testLingering(t *testing.T, s *stack) {
	c := s.admin.For(t)
	lingers := func(j jobs.Job) bool { return harness.Warning(j.Minions[0], diagnose.LingeringProcess) != nil }
	end := func(job jobs.Job, shows string) {
		t.Helper()
		job = c.Until(job.ID, lingers)
		harness.WantSuccess(t, job, "true")
		harness.WantError(t, harness.Warning(job.Minions[0], diagnose.LingeringProcess), diagnose.LingeringProcess, `"pid":`, shows)
		job = c.Cancel(job.ID)
		harness.WantSuccess(t, job, "true")
		if lingers(job) || job.Minions[0].Termination.Outcome != diagnose.Terminated {
			t.Errorf("a cancel must end the process: %s", harness.Show(job))
		}
	}
	end(c.Run(`{"target":"web1","function":"fault.linger"}`), "thread")

	call := s.lab.Call(t.Context(), "web1", "--return=nosuch", "fault.hang_at_exit")
	harness.Must(t, call.Start())
	harness.Eventually(t, "the salt-call has returned", func() bool { return len(c.List("function=fault.hang_at_exit")) > 0 })
	end(c.List("function=fault.hang_at_exit")[0], "shuts down")
	called := c.Job(c.List("function=fault.hang_at_exit")[0].ID)
	harness.WantError(t, harness.Warning(called.Minions[0], diagnose.ReturnerFailed), diagnose.ReturnerFailed, `"nosuch" is not available`)
	if call.Wait() == nil {
		t.Error("salt-call ended by itself")
	}
}

func testCancel(t *testing.T, s *stack) {
	c := s.admin.For(t)
	job := c.Submit(`{"target":"web2","function":"cmd.run","args":["(trap '' TERM; setsid sleep $((7021)) &) >/dev/null 2>&1; sleep 7022"]}`)
	harness.Eventually(t, "the orphan runs", func() bool { return harness.Running("sleep 7021") })
	c.Started(job)
	m := harness.Only(t, c.Cancel(job.ID))
	if m.Status != diagnose.Canceled || m.Termination.Signal != "KILL" ||
		!strings.Contains(harness.Show(m.Termination), `"sleep 7021"`) || harness.Running("sleep 702") {
		t.Errorf("a cancel must end the orphan too, and list it: %s", harness.Show(m))
	}
}

func testRestartIsNoKill(t *testing.T, s *stack) {
	c := s.admin.For(t)
	job := startWatched(c, "web2")
	harness.Must(t, s.lab.StopMinion(t.Context(), "web2", syscall.SIGKILL))
	harness.Must(t, s.lab.StartMinion(t.Context(), "web2"))
	harness.WantError(t, harness.Only(t, c.Wait(job.ID)).Error, diagnose.MinionRestarted)
}

func testAlwaysOn(t *testing.T, s *stack) {
	c := s.admin.For(t)
	harness.Must(t, s.lab.WritePillar("web2.sls", "saltgate: {always_on: true}"))
	c.Run(`{"target":"web2","function":"saltutil.refresh_pillar","kwargs":{"wait":true}}`)
	out, _ := s.lab.Run(t.Context(), "salt", "web2", "fault.unencodable")
	if !strings.Contains(string(out), "saltgate:unencodable") {
		t.Errorf("the CLI got %s", out)
	}
	harness.Eventually(t, "the job is known", func() bool { return len(c.List("origin=master&function=fault.unencodable")) > 0 })
	job := c.Wait(c.List("origin=master&function=fault.unencodable")[0].ID)
	harness.WantError(t, harness.Only(t, job).Error, diagnose.EncodeFailure, confirmed, "items[1].handle")
}

func testDeadlineWithoutMaster(t *testing.T, s *stack) {
	c := s.admin.For(t)
	job := c.Started(c.Submit(`{"target":"web1","function":"cmd.run","args":["sleep $((7031))"],"timeout":8,"on_timeout":"kill"}`))
	harness.Must(t, s.lab.StopMaster(t.Context(), syscall.SIGSTOP))
	harness.Eventually(t, "the minion ends the job by itself", func() bool {
		return !harness.Running("sleep 7031") && !harness.Running("jid="+*job.JID)
	})
	harness.Must(t, s.lab.StartMaster(t.Context()))
	job = c.Until(job.ID, func(j jobs.Job) bool { return j.Ended && !j.Minions[0].MayBeRunning })
	harness.WantError(t, job.Minions[0].Error, diagnose.Timeout, "ended on TERM")
}
