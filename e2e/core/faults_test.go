package core

import (
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"saltgate/e2e/harness"
	"saltgate/events"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

// fault is a job that goes wrong on one stock minion, with what Saltgate must say of it.
type fault struct {
	name, job string
	code      diagnose.Code
	shows     []string
}

func (f fault) check(t *testing.T, c *harness.Client, minion string, within time.Duration) jobs.Job {
	t.Helper()
	job := c.Run(`{"target":%q,%s}`, minion, f.job)
	harness.WantError(t, harness.Only(t, job).Error, f.code, f.shows...)
	if job.Status != diagnose.Failed || len(job.Causes) != 1 || job.Causes[0].Code != f.code {
		t.Errorf("the job's summary does not match its minion: %s", harness.Show(job))
	}
	if within > 0 {
		harness.WantVerdictWithin(t, job, *job.StartedAt, within)
	}
	return job
}

func checkFaults(t *testing.T, c *harness.Client, minion string, within time.Duration, faults []fault) {
	for _, f := range faults {
		t.Run(f.name, func(t *testing.T) { f.check(t, c.For(t), minion, within) })
	}
}

const (
	// anyTime is for a verdict whose time is mostly Salt's, as when it comes with the return.
	anyTime   = 0
	soon      = 15 * time.Second
	confirmed = "certainty=confirmed"
	inferred  = "certainty=inferred"
	// hangLimits leaves room for a stall to show before the deadline.
	hangLimits = `"timeout":25,"stall_after":3`
	atDeadline = 25*time.Second + diagnose.DeadlineGrace + 2*time.Second
)

func testReturnedErrors(t *testing.T, s *stack) {
	checkFaults(t, s.admin, "web1", anyTime, []fault{
		{"unknown function", `"function":"nosuch.fn"`, diagnose.FunctionUnavailable, []string{confirmed, "executed=no"}},
		{"missing argument", `"function":"test.echo"`, diagnose.InvalidArguments, []string{confirmed, "'text'", "executed=no"}},
		{"unknown keyword", `"function":"test.echo","args":["a"],"kwargs":{"colour":1}`, diagnose.InvalidArguments, []string{"colour"}},
		{"exception", `"function":"test.exception","args":["boom"]`, diagnose.Exception, []string{"Exception: boom", "Traceback"}},
		{
			"a TypeError inside is no bad argument", `"function":"test.raise_exception","args":["TypeError","inner"]`,
			diagnose.Exception, []string{inferred, "inner"},
		},
		{"a failure in the result", `"function":"cp.cache_file","args":["salt://nosuch"]`, diagnose.FunctionFailed, []string{"could not fetch"}},
		{"exit code", `"function":"cmd.run","args":["exit 3"]`, diagnose.NonzeroExit, []string{"code 3"}},
		{"a command's own timeout", `"function":"cmd.run","args":["sleep 30"],"kwargs":{"timeout":1}`, diagnose.Timeout, []string{"own timeout"}},
		{"a command that prints ERROR", `"function":"cmd.run","args":["echo ERROR: no disk; exit 1"]`, diagnose.NonzeroExit, []string{"no disk"}},
	})
}

func testStateErrors(t *testing.T, s *stack) {
	c := s.admin.For(t)
	checkFaults(t, c, "db1", anyTime, []fault{
		{
			"render", `"function":"state.apply","args":["bad_render"]`, diagnose.RenderFailed,
			[]string{`"sls":"bad_render"`, `"line":3`, "executed=no"},
		},
		{"missing file", `"function":"state.apply","args":["nosuch"]`, diagnose.RenderFailed, []string{"No matching sls"}},
		{
			"first failing state", `"function":"state.apply","args":["failing"]`, diagnose.StateFailed,
			[]string{`State "root-cause"`, "disk full", `"failed_dependants":1`},
		},
		{
			"encode through state.apply", `"function":"state.apply","args":["encode"]`, diagnose.EncodeFailure,
			[]string{confirmed, "Handle", "executed=yes", `after "first"`},
		},
	})
	c.Run(`{"target":"db1","function":"state.disable","args":["highstate"]}`)
	checkFaults(t, c, "db1", anyTime, []fault{
		{"disabled", `"function":"state.apply"`, diagnose.StateDisabled, []string{confirmed, `"disabled":"highstate"`, "executed=no"}},
	})
	c.Run(`{"target":"db1","function":"state.enable","args":["highstate"]}`)
	harness.Must(t, s.lab.WritePillar("db1.sls", "highstate: [encode]"))
	checkFaults(t, c, "db1", anyTime, []fault{
		{"encode in a highstate", `"function":"state.highstate"`, diagnose.EncodeFailure, []string{confirmed, "Handle", "log_file"}},
	})
	harness.Must(t, s.lab.WritePillar("db1.sls", "broken: {{ nosuch }}"))
	t.Run("pillar", func(t *testing.T) { testPillarError(t, s) })
	harness.Must(t, s.lab.WritePillar("db1.sls", "{}"))
}

func testLostResults(t *testing.T, s *stack) {
	checkFaults(t, s.admin, "web2", soon, []fault{
		{"object", `"function":"fault.unencodable"`, diagnose.EncodeFailure, []string{confirmed, "Handle", "executed=yes"}},
		{"decimal", `"function":"fault.a_decimal"`, diagnose.EncodeFailure, []string{"Decimal"}},
		{"file name", `"function":"fault.surrogate"`, diagnose.EncodeFailure, []string{"not UTF-8"}},
	})
}

// The log of web2 holds other jobs' encode failures meanwhile, which must not be blamed.
func testDeaths(t *testing.T, s *stack) {
	for _, function := range []string{"fault.crash", "fault.killed"} {
		t.Run(function, func(t *testing.T) {
			t.Parallel()
			fault{
				job: `"function":"` + function + `"`, code: diagnose.NoReturn, shows: []string{inferred},
			}.check(t, s.admin.For(t), "web2", 45*time.Second)
		})
	}
}

// A master of 3008 splits a glob at its commas, and its minions do not.
func testIgnoredTarget(t *testing.T, s *stack) {
	fault{
		job: `"function":"test.ping"`, code: diagnose.NotMatched, shows: []string{confirmed, "commas"},
	}.check(t, s.admin.For(t), "web2,nosuch", anyTime)
}

func testHangs(t *testing.T, s *stack) {
	for _, f := range []fault{
		{"deadlock", `"function":"fault.deadlock"`, diagnose.Hung, []string{inferred, "idle_seconds"}},
		{"full pipe", `"function":"fault.full_pipe"`, diagnose.Hung, []string{confirmed, "head -c"}},
		{"held pipe", `"function":"cmd.run","args":["sleep 6011 & echo hi"]`, diagnose.Hung, []string{"output pipe"}},
		{"a busy child is not hung", `"function":"cmd.run","args":["while sleep 0.3; do :; done"]`, diagnose.Timeout, []string{confirmed}},
	} {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			f.job += "," + hangLimits
			c := s.admin.For(t)
			job := f.check(t, c, "web1", atDeadline)
			if m := harness.Only(t, job); !m.MayBeRunning || job.EndedAt.Before(*job.Deadline) {
				t.Errorf("the job must be left running until after its deadline: %s", harness.Show(job))
			}
			c.Post("/v1/jobs/"+job.ID+"/rerun", `{"only":"failed"}`).Problem(http.StatusConflict, "nothing_to_rerun")
			m := harness.Only(t, c.Cancel(job.ID))
			if m.Termination == nil || m.Termination.Outcome != diagnose.Terminated || m.MayBeRunning || m.Error.Code != f.code {
				t.Errorf("a cancel after the deadline must end it and keep the cause: %s", harness.Show(m))
			}
		})
	}
}

func testStoppedProcess(t *testing.T, s *stack) {
	c := s.admin.For(t)
	job := c.Run(`{"target":"web2","function":"cmd.run","args":["kill -STOP $PPID"],"on_timeout":"kill",%s}`, hangLimits)
	m := harness.Only(t, job)
	harness.WantError(t, m.Error, diagnose.Hung, confirmed, "stopped")
	if m.Termination == nil || m.Termination.Outcome != diagnose.Terminated || m.Termination.Signal != "KILL" {
		t.Errorf("a stopped process needs KILL: %s", harness.Show(m))
	}
}

// One stuck state run serves as a hang, as what blocks a second run, and as what a third queues behind.
func testStuckBusyAndQueued(t *testing.T, s *stack) {
	c := s.admin.For(t)
	stream := c.Follow(`{"target":"app1","function":"state.apply","args":["stuck"],"timeout":45,"stall_after":3,"on_timeout":"kill"}`)
	first := stream.Await(events.TypeMinionProgress)
	stuck := c.Job(first.Job)
	queued := c.Submit(`{"target":"app1","function":"state.apply","args":["with_set"],"kwargs":{"queue":true}}`)
	fault{
		job: `"function":"state.apply","args":["steps"]`, code: diagnose.StateBusy,
		shows: []string{"executed=no", "blocking_jid"},
	}.check(t, c, "app1", anyTime)

	warning := harness.Data[jobs.Warning](t, stream.Await(events.TypeMinionWarning))
	harness.WantError(t, warning.Finding, diagnose.Stalled, "tail -f /dev/null")
	c.Until(queued.ID, func(j jobs.Job) bool { return harness.Warning(j.Minions[0], diagnose.Queued) != nil })

	m := harness.Only(t, c.Wait(stuck.ID))
	harness.WantError(t, m.Error, diagnose.Hung, "tail -f /dev/null")
	if m.Progress.Done != 1 || m.Progress.Total != 3 || m.Termination.Outcome != diagnose.Terminated {
		t.Errorf("want 1 of 3 states and an ended process: %s", harness.Show(m))
	}
	// It has waited for longer than a vanished job takes to be called no_return.
	after := c.Wait(queued.ID)
	harness.WantSuccess(t, after, "")
	if len(after.Minions[0].Warnings) > 0 {
		t.Errorf("a queued run that ran has no warning left: %s", harness.Show(after))
	}
}

func testKilledByAnother(t *testing.T, s *stack) {
	c := s.admin.For(t)
	job := c.Started(c.Submit(`{"target":"web1","function":"test.sleep","args":[300]}`))
	killer := c.Run(`{"target":"web1","function":"saltutil.kill_job","args":[%q]}`, *job.JID)
	job = c.Wait(job.ID)
	harness.WantError(t, harness.Only(t, job).Error, diagnose.Killed, confirmed, *killer.JID, "admin")
	harness.WantVerdictWithin(t, job, *killer.StartedAt, soon)
}

func testMinionRestarts(t *testing.T, s *stack) {
	c := s.admin.For(t)
	job := c.Started(c.Submit(`{"target":"frail1","function":"test.sleep","args":[300]}`))
	harness.Must(t, s.lab.StopMinion(t.Context(), "frail1", syscall.SIGTERM))
	harness.Must(t, s.lab.StartMinion(t.Context(), "frail1"))
	back := time.Now()
	job = c.Wait(job.ID)
	harness.WantError(t, harness.Only(t, job).Error, diagnose.MinionRestarted, confirmed)
	harness.WantVerdictWithin(t, job, back, soon)
	if job.Status != diagnose.Unknown {
		t.Errorf("it may have run, so the status is unknown: %s", harness.Show(job))
	}

	// A minion that freezes is lost, until its late return says otherwise.
	held := harness.NewJournal(t)
	job = c.Started(c.Submit(held.Job([]string{"frail1"}, "*", "")))
	held.AwaitStart(t, "frail1")
	harness.Must(t, s.lab.StopMinion(t.Context(), "frail1", syscall.SIGSTOP))
	lost := c.Wait(job.ID)
	harness.WantError(t, harness.Only(t, lost).Error, diagnose.MinionLost, inferred)
	stream := c.Stream("/v1/events?type=job.*")
	harness.Must(t, s.lab.StartMinion(t.Context(), "frail1"))
	held.Release(t) // only now: on waking, Salt 3008 reconnects, and drops a return that is on its way
	for _, e := range stream.Until(func(e events.Event) bool { return e.Job == job.ID && e.Type == events.TypeJobUpdated }) {
		if e.Job == job.ID && e.Type == events.TypeJobEnded {
			t.Error("job.ended came a second time")
		}
	}
	job = c.Until(job.ID, func(j jobs.Job) bool { return j.Status == diagnose.Succeeded })
	harness.WantSuccess(t, job, `""`)
	if harness.Warning(job.Minions[0], diagnose.LateReturn) == nil || job.Revision <= lost.Revision {
		t.Errorf("want a late_return warning and a higher revision: %s", harness.Show(job))
	}
}

func testSilentMinions(t *testing.T, s *stack) {
	c := s.admin.For(t)
	job := c.Run(`{"target":["web1","offline1","pending1","nosuch"],"target_type":"list","function":"test.ping",
		"connect_timeout":10}`)
	harness.WantError(t, harness.Minion(t, job, "offline1").Error, diagnose.Unreachable, inferred)
	harness.WantError(t, harness.Minion(t, job, "pending1").Error, diagnose.KeyNotAccepted, "pending", "executed=no")
	harness.WantError(t, harness.Minion(t, job, "nosuch").Error, diagnose.UnknownMinion, "executed=no")
	harness.WantVerdictWithin(t, job, *job.StartedAt, soon)
	if want := (jobs.Counts{Total: 4, Succeeded: 1, Failed: 3}); job.Counts != want || len(job.Causes) != 3 || job.Minions[3].ID != "web1" {
		t.Errorf("want three causes, with the failures first: %s", harness.Show(job))
	}

	again := c.Post("/v1/jobs/"+job.ID+"/rerun?wait=true", `{"only":"key_not_accepted"}`).Want(http.StatusOK).Job()
	harness.WantError(t, harness.Only(t, again).Error, diagnose.KeyNotAccepted)
	if again.Parent == nil || *again.Parent != job.ID {
		t.Errorf("a rerun names its parent: %s", harness.Show(again))
	}
	none := c.Post("/v1/jobs?wait=true&fail=true", `{"target":"nobody*","function":"test.ping"}`).Want(http.StatusFailedDependency).Job()
	harness.WantError(t, none.Error, diagnose.NoMinionsMatched, "nobody*")
}

func testBlackout(t *testing.T, s *stack) {
	c := s.admin.For(t)
	slow := c.Started(c.Submit(`{"target":"dark1","function":"test.sleep","args":[40]}`))
	harness.Must(t, s.lab.WritePillar("dark1.sls", "minion_blackout: true"))
	c.Run(`{"target":"dark1","function":"saltutil.refresh_pillar"}`)
	var refused jobs.Minion
	harness.Eventually(t, "the minion is in blackout", func() bool {
		refused = harness.Only(t, c.Run(`{"target":"dark1","function":"test.ping"}`))
		return refused.Error != nil
	})
	harness.WantError(t, refused.Error, diagnose.MinionBlackout, "executed=no")
	// Each probe now gets an error text, which says nothing of the job.
	harness.WantSuccess(t, c.Wait(slow.ID), "true")
	if len(c.Job(slow.ID).Minions[0].Warnings) > 0 {
		t.Errorf("the job was doubted: %s", harness.Show(c.Job(slow.ID)))
	}
}

func testHealthyJobs(t *testing.T, s *stack) {
	for name, tt := range map[string]struct{ job, result string }{
		"false is a value":          {`"function":"test.false"`, `false`},
		"so is null":                {`"function":"grains.get","args":["nosuch",null]`, `null`},
		"so is text like an error":  {`"function":"test.echo","args":["'test.echo' is not available."]`, `"'test.echo' is not available."`},
		"a set":                     {`"function":"fault.a_set"`, ``},
		"a process that stays":      {`"function":"fault.linger","args":[20]`, `true`},
		"a command with a variable": {`"function":"cmd.run","args":["FOO=1 printenv FOO"]`, `"1"`},
		"awkward values": {
			`"function":"fault.awkward"`,
			`{"bytes":{"$base64":"//4A"},"when":"2024-02-29T12:30:01.000250","nan":"NaN","big":9223372036854775809,"7":"int key"}`,
		},
		"arguments arrive as typed": {
			`"function":"test.arg_clean","args":["1","true",9007199254740993,1.0],"kwargs":{"z":"007","a":{"y":1,"x":null}}`,
			`{"args":["1","true",9007199254740993,1.0],"kwargs":{"z":"007","a":{"y":1,"x":null}}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			harness.WantSuccess(t, s.admin.For(t).Run(`{"target":"web1",%s}`, tt.job), tt.result)
		})
	}
	c := s.admin.For(t)
	large := c.Run(`{"target":"web1","function":"fault.large"}`)
	harness.WantSuccess(t, large, "")
	if harness.Warning(large.Minions[0], diagnose.ResultTrimmed) == nil {
		t.Errorf("want result_trimmed: %s", harness.Show(large))
	}
}

// The minion is asked for the function's parameters, for which it loads every module.
func testTextLikeAKeyword(t *testing.T, s *stack) {
	submit := func(function string) (reply harness.Reply) {
		harness.Eventually(t, "the minion has named the parameters in time", func() bool {
			reply = s.admin.For(t).Post("/v1/jobs?wait=true", `{"target":"web1","function":"`+function+`","args":["a=b"]}`)
			return !strings.Contains(reply.Body, "none said which parameter")
		})
		return reply
	}
	harness.WantSuccess(t, submit("test.echo").Want(http.StatusOK).Job(), `"a=b"`)
	submit("test.arg").Problem(http.StatusBadRequest, "invalid_request")

	const words = `"function":"test.arg","argv":["no","1.10","\"5\"","bg=False","mode=0644"]}`
	for _, client := range []string{`"target":"web1",`, `"client":"runner",`} {
		reply := s.admin.For(t).Post("/v1/jobs?wait=true", "{"+client+words).Want(http.StatusOK)
		_, result, _ := strings.Cut(reply.Body, `"result":`)
		for _, typed := range []string{`"args":[false,"1.10","5"]`, `"bg":false`, `"mode":"0644"`} {
			if !strings.Contains(result, typed) {
				t.Errorf("with %s the function did not get %s: %s", client, typed, reply.Body)
			}
		}
	}
}

func testQuietJobIsOnlyWarnedOf(t *testing.T, s *stack) {
	pipe := harness.NewPipe(t)
	stream := s.admin.For(t).Follow(`{"target":"web2","function":"file.read","args":[%q],"stall_after":3}`, pipe)
	warning := harness.Data[jobs.Warning](t, stream.Await(events.TypeMinionWarning))
	harness.WantError(t, warning.Finding, diagnose.Stalled, inferred)
	pipe.Release(t)
	m := harness.Data[jobs.Minion](t, stream.Await(events.TypeMinionEnded))
	if m.Status != diagnose.Succeeded || len(m.Warnings) > 0 {
		t.Errorf("a slow job that ends well has succeeded: %s", harness.Show(m))
	}
}

func testCancel(t *testing.T, s *stack) {
	for name, tt := range map[string]struct{ command, mark, signal string }{
		"TERM is enough":            {"sleep $((6021))", "sleep 6021", "TERM"},
		"a child that ignores TERM": {"trap '' TERM; sleep $((6022)); true", "sleep 6022", "KILL"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := s.admin.For(t)
			job := c.Submit(`{"target":"web1","function":"cmd.run","args":[%q]}`, tt.command)
			harness.Eventually(t, "the command runs", func() bool { return harness.Running(tt.mark) })
			asked := c.Post("/v1/jobs/"+job.ID+"/cancel", "").Want(http.StatusAccepted).Job()
			if asked.Phase != jobs.PhaseCanceling {
				t.Errorf("want the phase canceling: %s", harness.Show(asked))
			}
			job = c.Wait(job.ID)
			m := harness.Only(t, job)
			if job.Status != diagnose.Canceled || m.Error != nil || m.Termination == nil ||
				m.Termination.Signal != tt.signal || harness.Running(tt.mark) {
				t.Errorf("want it canceled by %s, with nothing left (left: %v): %s", tt.signal, harness.Running(tt.mark), harness.Show(job))
			}
			c.Post("/v1/jobs/"+job.ID+"/cancel", "").Problem(http.StatusConflict, "job_ended")
		})
	}
}
