package service_test

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"saltgate/events"
	"saltgate/internal/base/value"
	"saltgate/jobs"
	"saltgate/jobs/history"
)

// replays sends a recorded report, whose name begins with its kind, about the job.
func (w *world) replays(job *jobs.Job, name string) {
	kind, _, _ := strings.Cut(name, "_")
	data := recorded(w.t, name).Map("data")
	if data.Has("pid") { // probes must show the same process
		data = data.With("pid", w.master.running.Get("pid"))
	}
	w.reports(job, kind, data)
}

func TestWhatTheCompanionReports(t *testing.T) {
	for _, c := range []struct{ reports, want, says string }{
		{"start progress", "running web1=running", `"done":2,"total":5`},
		{"start activity_held_pipe", "running web1=running+stalled", "still holds the output pipe"},
		{"start activity_stuck activity_moving", "running web1=running", ""},
		{"start death_sigsegv", "failed web1=process_died", "crashed with SIGSEGV"},
		{"start death_sigkill", "failed web1=process_died", "killed from outside Salt"},
		{"start death_exit", "failed web1=process_died", "made its own process exit"},
		{"start ended_deadline", "failed web1=hung", `"outcome":"terminated"`},
	} {
		t.Run(c.reports, func(t *testing.T) {
			scenario(t, func(w *world) {
				job := w.submit(ops, sleepOnOne)
				for name := range strings.FieldsSeq(c.reports) {
					w.replays(job, name)
				}
				if strings.HasPrefix(c.want, "failed") {
					w.vanishes(job)
				}
				w.pass(5)
				w.holds(w.want(job, c.want), c.says)
				w.lacks(w.streamed(ops), "saltgate/job/")
				w.equal(w.options.LastSeen.Of("web1").Companion, "1.0.0")
			})
		})
	}
}

func TestACompanionThatIsGoneIsForgotten(t *testing.T) {
	unavailable := func(function string) string {
		return strings.Replace(stock(t, "unknown").Str("return"), "nosuch.fn", function, 1)
	}
	for _, c := range []struct {
		function string
		result   any
		retcode  int64
		want     string
	}{
		{"saltgate.version", unavailable("saltgate.version"), 1, ""},
		{"saltgate.inspect", unavailable("saltgate.inspect"), 1, ""},
		{"saltutil.clear_cache", true, 0, ""},
		{"saltutil.clear_cache", false, 0, "1.0.0"},
		{"saltgate.verison", unavailable("saltgate.verison"), 1, "1.0.0"},
		{"test.echo", unavailable("saltgate.version"), 0, "1.0.0"},
	} {
		t.Run(c.function, func(t *testing.T) {
			scenario(t, func(w *world) {
				older := w.submit(ops, sleepOnOne)
				w.replays(older, "start")
				w.returns(w.foreign("web1", c.function), "web1", c.result, c.retcode)
				w.equal(w.options.LastSeen.Of("web1").Companion, c.want)
				w.pass(1)
				w.replays(older, "progress")
				w.equal(w.options.LastSeen.Of("web1").Companion, c.want)
				w.replays(w.submit(ops, sleepOnOne), "start")
				w.equal(w.options.LastSeen.Of("web1").Companion, "1.0.0")
			})
		})
	}
	t.Run("a probe", func(t *testing.T) {
		scenario(t, func(w *world) {
			w.master.answers = map[string]func(publication) any{"saltgate.end": func(p publication) any { return unavailable(p.Function) }}
			job := w.submit(ops, sleepOnOne)
			w.options.LastSeen.SetCompanion("web1", "1.1.0")
			w.cancel(ops, job)
			w.pass(5)
			w.equal(w.options.LastSeen.Of("web1").Companion, "")
		})
	})
}

func TestARescuedResultNamesItsBadValue(t *testing.T) {
	scenario(t, func(w *world) {
		const body = `{"target": "web1", "function": "state.apply"}`
		result := recorded(t, "encode_state_return").Get("return")
		reported, plain, missed := w.submit(ops, body), w.submit(ops, body), w.submit(ops, body)
		w.replays(reported, "encode_state")
		w.returns(reported, "web1", result, 0)
		w.returns(plain, "web1", result, 0)
		w.crash(func() { w.returns(missed, "web1", result, 0) })
		for _, job := range []*jobs.Job{reported, missed} {
			got := w.want(job, "failed web1=encode_failure").Minions[0]
			w.holds(got.Error, `"state":"culprit","sls":"encode","path":"changes.new.handle","type":"fault.Handle"`)
			w.equal(string(got.Result), string(value.JSON(result)))
		}
		w.want(plain, "succeeded web1=succeeded") // with no report, the placeholder is only text
	})
}

func TestALingeringProcessIsToldAndCanBeEnded(t *testing.T) {
	scenario(t, func(w *world) {
		call := recorded(t, "call_return")
		job := &jobs.Job{ID: call.Str("jid")}
		w.fire("salt/job/"+job.ID+"/ret/web1", call)
		report := recorded(t, "lingering_call")
		w.fire(report.Str("tag"), report.With("data", report.Map("data").With("version", "1.1.0")))
		w.want(job, "succeeded web1=succeeded+lingering_process")
		w.answers("saltgate.end", recorded(t, "ended_cancel").Map("data"))
		w.pass(60) // long enough for the job to leave memory
		w.cancel(ops, job)
		w.pass(5)
		w.want(job, "succeeded web1=succeeded")
		w.equal(w.master.published("saltgate.end")[0].Args, []string{report.Map("data").Str("jid")})
	})
}

func TestAResultInPartsIsUsedOnlyIfWhole(t *testing.T) {
	scenario(t, func(w *world) {
		packed, err := value.EncodeMsgpack(value.MapOf("blob", "the whole text", "password", secret))
		must(t, err)
		pieces := slices.Collect(slices.Chunk(packed, len(packed)/3+1))
		for order, want := range map[string]string{"012": "succeeded", "0112": "succeeded", "02": "succeeded+result_trimmed",
			"01": "succeeded+result_trimmed"} {
			job := w.submit(ops, sleepOnOne)
			for _, digit := range order {
				w.reports(job, "result", recorded(t, "result_too_large").Map("data").With("part", int64(digit-'0')).With("parts", int64(3)).
					With("sha256", fmt.Sprintf("%x", sha256.Sum256(packed))).With("data", base64.StdEncoding.EncodeToString(pieces[digit-'0'])))
			}
			w.returns(job, "web1", stock(t, "large").Get("return"), 0)
			if got := w.want(job, "succeeded web1="+want); want == "succeeded" {
				w.equal(string(got.Minions[0].Result), `{"blob":"the whole text","password":"********"}`)
			}
		}
	})
}

func TestAResultInPartsDoesNotReplaceAWholeReturn(t *testing.T) {
	scenario(t, func(w *world) {
		packed, err := value.EncodeMsgpack("forged")
		must(t, err)
		job := w.submit(ops, sleepOnOne)
		w.reports(job, "result", recorded(t, "result_too_large").Map("data").With("part", int64(0)).With("parts", int64(1)).
			With("sha256", fmt.Sprintf("%x", sha256.Sum256(packed))).With("data", base64.StdEncoding.EncodeToString(packed)))
		w.returns(job, "web1", "true result", 0)
		w.equal(string(w.want(job, "succeeded web1=succeeded").Minions[0].Result), `"true result"`)
	})
}

func accountFor(pieces []jobs.Output) (text int, total int64) {
	for _, piece := range pieces {
		text, total = text+len(piece.Text), total+int64(len(piece.Text))+piece.OmittedBytes
	}
	return text, total
}

func TestOutputIsCappedAndEveryByteIsAccountedFor(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, sleepOnOne)
		chunk := value.MapOf("stream", "stdout", "text", strings.Repeat("7", 8000), "omitted", int64(2000))
		w.reports(job, "output", value.MapOf("chunks", slices.Repeat([]any{chunk}, 5000)))
		var streamed []jobs.Output
		for _, e := range w.streamed(ops, events.TypeMinionOutput) {
			streamed = append(streamed, jobs.Output{})
			must(t, json.Unmarshal(e.Data, &streamed[len(streamed)-1]))
		}
		if text, total := accountFor(streamed); text == 0 || text > 2<<20 || total != 50_000_000 || len(streamed) > 300 {
			t.Errorf("%d events hold %d bytes and account for %d", len(streamed), text, total)
		}
		w.crash()
		w.reports(job, "output", value.MapOf("chunks", []any{chunk}))
		stored, err := w.Minion(w.ctx, ops, job.ID, "web1")
		must(t, err)
		if text, total := accountFor(stored.Output); text == 0 || text > 64<<10 || total != 50_010_000 {
			t.Errorf("the history holds %d bytes and accounts for %d", text, total)
		}
	})
}

// spoil replaces every leaf of a value, except those that say what a report is about.
func spoil(v, odd any) any {
	switch v := v.(type) {
	case value.Map:
		spoiled := slices.Clone(v)
		for i, e := range spoiled {
			if e.Key != "reason" && e.Key != "holder" {
				spoiled[i].Value = spoil(e.Value, odd)
			}
		}
		return spoiled
	case []any:
		spoiled := []any{odd}
		for _, item := range v {
			spoiled = append(spoiled, spoil(item, odd))
		}
		return spoiled
	}
	return odd
}

func TestOddDataFromAMinionBreaksNeitherTheJobNorTheHistory(t *testing.T) {
	// As JSON, both pairs of keys are the same key twice.
	twins, err := value.DecodeMsgpack([]byte("\x84\x01\x01\xa11\x02\xa1\xfe\x03\xa1\xff\x04"))
	must(t, err)
	for name, odd := range map[string]any{
		"NaN": math.NaN(), "huge": int64(math.MaxInt64), "negative": int64(math.MinInt64), "bad text": "\xff\x00\n", "null": nil,
		"twin keys": twins,
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				for _, last := range []string{"death_sigsegv", "ended_deadline", "encode_state"} {
					job := w.submit(ops, `{"target": "web1", "function": "state.apply", "timeout": 5}`)
					w.minionFires(
						"web1",
						"salt/job/"+*job.JID+"/prog/web1/99999999999999999999",
						spoil(captured(t, "3008.4-state", "prog").Map("data"), odd),
					)
					for _, name := range []string{"start", "progress", "output", "activity_stuck", "result_too_large", "lingering", last} {
						kind, _, _ := strings.Cut(name, "_")
						w.reports(job, kind, spoil(recorded(t, name).Map("data"), odd).(value.Map))
					}
					w.pass(10)
					w.equal(w.get(ops, job).Ended, true)
					w.returns(job, "web1", spoil(stock(t, "failing").Get("return"), odd), 2)
					w.equal(w.get(ops, job).Status, "failed")
				}
				w.fire("salt/job/20269999999999999999/ret/web1", recorded(t, "call_return").With("fun_args", []any{odd}))
				w.crash()
				w.equal(len(w.list(admin, history.Filter{})), 4)
			})
		})
	}
}
