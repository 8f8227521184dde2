package service_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"saltgate/events"
	"saltgate/internal/base/value"
	"saltgate/internal/salt"
	"saltgate/jobs"
	"saltgate/jobs/history"
	"saltgate/jobs/service"
)

// replay fires recorded events, with a pause after each, and returns the newest job.
func (w *world) replay(recorded []salt.Event, pause float64) *jobs.Job {
	w.t.Helper()
	for _, e := range recorded {
		w.fire(e.Tag, e.Data)
		w.pass(pause)
	}
	return w.get(admin, &w.list(admin, history.Filter{})[0])
}

func placeOf(recorded []salt.Event, tagPart string) int {
	return slices.IndexFunc(recorded, func(e salt.Event) bool { return strings.Contains(e.Tag, tagPart) })
}

func (w *world) refusesRerun(job *jobs.Job, why string) {
	w.t.Helper()
	_, err := w.Rerun(w.ctx, admin, job.ID, service.Rerun{}, "")
	w.fails(err, jobs.ErrNothingToRerun)
	w.holds(fmt.Sprint(err), why)
}

func TestARerunOfAMinionsOwnJobMakesTheSameCallOrIsRefused(t *testing.T) {
	for _, c := range []struct{ scene, function, args, want string }{
		{scene: "schedule", want: `[["fixme"],{"queue":true}]`},
		{scene: "salt-call", want: `[["bad",false],{"queue":true}]`},
		{scene: "startup", want: `[[["bad"]],{}]`},
		{"schedule", "test.echo", `["1"]`, `[["1"],{}]`},
		{"schedule", "cmd.run", `["ls", {"cwd": "/"}]`, ""},
		{"schedule", "state.high", `[{"a": {"test": ["nop"]}}]`, ""},
		{"schedule", "cmd.run", `["A=1"]`, ""},
		{"salt-call", "test.arg", `["a=1", "a=2"]`, ""},
		{"salt-call", "test.arg", `["VALUE_TRIMMED"]`, ""},
	} {
		t.Run(c.scene+" "+c.function, func(t *testing.T) {
			scenario(t, func(w *world) {
				w.stage(func(m *master) { m.keys.Accepted = []string{"app1", "web1"} })
				recorded := scene(t, c.scene)[:1]
				if c.function != "" {
					args, err := value.ParseJSON([]byte(c.args), 8)
					must(t, err)
					recorded[0].Data = recorded[0].Data.With("fun", c.function).With("fun_args", args).With("arg", args)
				}
				job := w.replay(recorded, 1)
				if c.want == "" {
					w.refusesRerun(job, "arguments")
					return
				}
				again, err := w.Rerun(w.ctx, admin, job.ID, service.Rerun{}, "")
				must(t, err)
				sent := w.publication(again.Job)
				w.equal(string(value.JSON([]any{sent.Args, append(value.Map{}, sent.Kwargs.Without("state_events")...)})), c.want)
				w.equal([]any{again.Job.DryRun, sent.TargetList}, []any{false, []string{job.Minions[0].ID}})
			})
		})
	}
}

func TestAScheduledRunHasItsNameAndItsTime(t *testing.T) {
	scenario(t, func(w *world) {
		w.replay(scene(t, "salt-call"), 0)
		recorded := scene(t, "schedule")
		job := w.replay(recorded, 0)
		took, isKnown := job.Took()
		w.equal([]any{job.Schedule, took.Round(time.Second), isKnown, job.Minions[0].StartedAt.Equal(*job.StartedAt)}, "[nightly 10s true true]")
		w.equal([]int{len(w.list(admin, history.Filter{Schedule: "nightly"})), len(w.list(admin, history.Filter{Schedule: "night"}))}, "[1 0]")

		recorded[0].Tag = "salt/job/20270000000000000001/ret/web1"
		recorded[0].Data = recorded[0].Data.With("fun", "test.sleep").With("return", true)
		_, isKnown = w.replay(recorded[:1], 0).Took()
		w.equal(isKnown, false)
	})
}

func TestABatchRunEndsOnceWithAllItsMinions(t *testing.T) {
	const lastFails = "failed db1=nonzero_exit web1=succeeded web2=succeeded"
	for name, c := range map[string]struct {
		scene, want string
		change      func(w *world, recorded []salt.Event) []salt.Event
	}{
		"sync":     {scene: "batch", want: lastFails},
		"async":    {scene: "async batch", want: lastFails},
		"failhard": {scene: "halted batch", want: "failed error_budget_spent db1=nonzero_exit web1=skipped web2=skipped"},
		"async, with a return before Salt tells of the run": {"async batch", lastFails, func(w *world, recorded []salt.Event) []salt.Event {
			w.fire("salt/job/20270000000000000001/new", w.master.newEvent.With("fun", "test.ping").With("minions", []any{}))
			i := placeOf(recorded, "salt/batch/")
			recorded[i], recorded[i+1] = recorded[i+1], recorded[i]
			return recorded
		}},
		"a restart between batches": {"batch", lastFails, func(w *world, recorded []salt.Event) []salt.Event {
			i := placeOf(recorded, "/ret/") + 1
			w.replay(recorded[:i], 0)
			w.crash()
			return recorded[i:]
		}},
		"the command is killed": {"batch", "unknown not_followed web2=succeeded", func(w *world, recorded []salt.Event) []salt.Event {
			w.replay(recorded[:placeOf(recorded, "/ret/")+1], 0)
			w.pass(125)
			return nil
		}},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				recorded := scene(t, c.scene)
				if c.change != nil {
					recorded = c.change(w, recorded)
				}
				job := w.want(w.replay(recorded, 0.3), c.want)
				ends := slices.DeleteFunc(w.streamed(admin, events.TypeJobEnded), func(e *events.Event) bool { return e.Job != job.ID })
				w.equal(len(ends), 1)
				w.holds(value.Encoded(ends[0].Data), fmt.Sprintf(`"status":%q`, job.Status))
				w.holds(value.Encoded(ends[0].Data), fmt.Sprintf(`"total":%d`, len(job.Minions)))
				w.equal(len(job.Target.List), len(job.Minions))
				w.refusesRerun(job, "rollout")
			})
		})
	}
}

func TestABatchRunNamesTheMinionThatMissedItsPing(t *testing.T) {
	for _, name := range []string{"missed ping", "async missed ping"} {
		for _, restarts := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", restart ", restarts), func(t *testing.T) {
				scenario(t, func(w *world) {
					recorded := scene(t, name)
					last := placeOf(recorded, "/complete")
					w.replay(recorded[:last], 0.1)
					if restarts {
						w.crash()
					}
					job := w.replay(recorded[last:], 1)
					w.equal([]any{job.Function, leftOut(job), job.Counts.Succeeded}, "[cmd.run unknown [db1] left_out 1]")
					w.holds(job.Causes[0].Message, "did not answer the ping")
				})
			})
		}
	}
}

func TestABatchRunIsNotBlamedForAnotherTargetsPing(t *testing.T) {
	scenario(t, func(w *world) {
		w.replay(scene(t, "missed ping")[:1], 0)
		w.equal(leftOut(w.replay(scene(t, "batch"), 0.1)), "failed [] nonzero_exit")
	})
}

func TestAnIDThatAnswersTwiceFailsIfEitherAnswerDoes(t *testing.T) {
	const failed = "failed web1=nonzero_exit+duplicate_return"
	type answer struct {
		result  string
		retcode int64
	}
	good, other, bad := answer{"fine", 0}, answer{"good", 0}, answer{"no disk", 1}
	for name, c := range map[string]struct {
		answers     []answer
		want, shown string
	}{
		"the later fails":   {[]answer{good, bad, good, bad}, failed, bad.result},
		"the earlier fails": {[]answer{bad, good, other}, failed, bad.result},
		"both succeed":      {[]answer{good, other}, "succeeded web1=succeeded+duplicate_return", good.result},
		"one is repeated":   {[]answer{bad, bad}, "failed web1=nonzero_exit", bad.result},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				for _, job := range []*jobs.Job{w.foreign("web1", "cmd.run"), w.submit(ops, `{"target": "web1", "function": "cmd.run"}`)} {
					for _, a := range c.answers {
						w.returns(job, "web1", a.result, a.retcode)
					}
					w.holds(string(w.want(job, c.want).Minions[0].Result), c.shown)
				}
			})
		})
	}
}

func TestAFailureReplacesAnUnreadableFirstAnswer(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.foreign("web1", "state.apply")
		w.returns(job, "web1", "no states", 0)
		w.want(job, "unknown web1=unreadable_result")
		w.returns(job, "web1", []any{"Rendering SLS 'base:a' failed: no"}, 1)
		w.want(job, "failed web1=render_failed+duplicate_return")
	})
}

func TestABatchRunThatIsToldOfTooLateIsNoSuccess(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.foreign("web1", "cmd.run")
		w.returns(job, "web1", "done", 0)
		w.fire("salt/batch/"+*job.JID+"/progress", value.Map{})
		w.want(job, "unknown not_followed web1=succeeded")
	})
}

func TestAReturnFromTheCacheIsNoDuplicateOfItself(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.foreign("web1", "cmd.run")
		w.crash(func() { w.returns(job, "web1", "a large result", 0) })
		w.returns(job, "web1", "VALUE_TRIMMED", 0)
		w.want(job, "succeeded web1=succeeded")
		w.returns(job, "web1", "no disk", 1)
		w.want(job, "failed web1=nonzero_exit+duplicate_return")
	})
}

func TestAJobFromBeforeTheFirstStartHasItsTrueTarget(t *testing.T) {
	scenario(t, func(w *world) {
		var job, uncached *jobs.Job
		w.crash(func() { job, uncached = w.foreign("web*", "cmd.run", "deploy"), w.foreign("web*", "cmd.run", "other") })
		w.returns(job, "web2", "done", 0)
		w.equal([]any{w.get(admin, job).Target, w.get(admin, job).Ended}, "[web* false]")
		w.returns(job, "web1", "no disk", 1)
		again, err := w.Rerun(w.ctx, admin, w.want(job, "failed web1=nonzero_exit web2=succeeded").ID, service.Rerun{}, "")
		must(t, err)
		w.equal(w.publication(again.Job).minions, "[web1 web2]")

		w.stage(func(m *master) { m.hidesJobs = true })
		w.returns(uncached, "web2", "done", 0)
		w.refusesRerun(uncached, "target is not known")
	})
}

func TestARolloutThatIsCutOffDoesNotSayThatItNeverRan(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, oneByOne)
		w.pass(3)
		w.loggedOut.Store(true)
		w.finish(0)
		w.pass(10)
		why := w.want(job, "failed credentials_expired db1=succeeded web1=skipped web2=skipped").Error
		w.equal(why.Executed, "yes")
		w.holds(why.Message, "the skipped ones never were")
	})
}
