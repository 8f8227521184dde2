package service_test

import (
	"strings"
	"testing"
	"time"

	"saltgate/events"
	"saltgate/internal/base/value"
	"saltgate/internal/salt"
	"saltgate/jobs"
)

// readsCache runs a runner that takes a jid, if one is given, and has it return result.
func (w *world) readsCache(as user, function, jid string, result any) *jobs.Job {
	body, args := `{"client": "runner", "function": "`+function+`"}`, []any{}
	if jid != "" {
		body, args = `{"client": "runner", "function": "`+function+`", "args": ["`+jid+`"]}`, []any{jid}
	}
	job := w.submit(as, body)
	w.fire("salt/run/"+*job.JID+"/ret",
		value.MapOf("fun", "runner."+function, "jid", *job.JID, "fun_args", args, "return", result, "success", true))
	return w.get(as, job)
}

func TestAJobInSaltsCacheIsAsSensitiveAsItself(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, `{"target": "web1", "function": "test.echo", "args": ["private-argument"], "sensitive": true}`)
		w.returns(job, "web1", "private-result", 0)
		runner := w.submit(ops, `{"client": "runner", "function": "test.arg", "args": ["private-word"], "sensitive": true}`)
		w.fire("salt/run/"+*runner.JID+"/ret", value.MapOf("fun", "runner.test.arg", "jid", *runner.JID, "return", true, "success", true))
		w.crash() // so that only the history knows them

		bare := value.MapOf("web1", "private-result")
		listed := value.MapOf("Function", "test.echo", "Arguments", []any{"private-argument"}, "Metadata", w.publication(job).Metadata)
		whole := listed.With("Result", value.MapOf("web1", value.MapOf("return", "private-result", "retcode", int64(0))))
		list := value.MapOf(*job.JID, listed,
			*runner.JID, value.MapOf("Function", "runner.test.arg", "Arguments", []any{"private-word"}),
			"20200101000000000001", value.MapOf("Function", "pillar.get", "Arguments", []any{"private-key"}),
			"20200101000000000002", value.MapOf("Function", "test.echo", "Arguments", []any{"public-argument"}))

		w.holds(w.readsCache(ops, "jobs.lookup_jid", *job.JID, bare).Result, "private-result")
		w.holds(w.readsCache(ops, "jobs.list_job", *job.JID, whole.With("jid", *job.JID)).Result, "private-argument")
		other := w.readsCache(admin, "jobs.lookup_jid", *job.JID, bare)
		w.equal([]any{string(other.Result), other.ResultMasked}, `[{"web1":"********"} true]`)
		w.readsCache(admin, "jobs.lookup_jid", *job.JID, value.MapOf("outputter", "highstate", "data", bare))
		w.readsCache(admin, "jobs.lookup_jid", "0x1191f3a0d6a5c0001", bare) // which Salt reads as a number
		w.holds(w.readsCache(admin, "jobs.print_job", *job.JID, value.MapOf(*job.JID, whole)).Result, `"retcode":0`)
		w.holds(w.readsCache(admin, "jobs.list_jobs", "", list).Result, "public-argument")
		w.readsCache(ops, "jobs.list_jobs", "", list)
		w.readsCache(ops, "jobs.list_jobs_filter", "", []any{listed.With("JID", *job.JID)})
		w.returns(w.foreign("web1", "saltutil.runner", "jobs.lookup_jid", "jid="+*job.JID), "web1", bare, 0)
		w.returns(w.foreign("web1", "ret.get_jid", "redis", value.BigInt(*job.JID)), "web1", bare, 0)

		w.lacks(w.everything(admin), "private-")
		w.diskLacks("private-")
	})
}

func TestAnOrdinaryJobInSaltsCacheLosesOnlyItsSecrets(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, `{"target": "web1", "function": "test.arg", "kwargs": {"password": "`+secret+`"}}`)
		w.returns(job, "web1", true, 0)
		w.crash()
		lookup := w.readsCache(admin, "jobs.lookup_jid", *job.JID, value.MapOf("web1", "got "+secret))
		w.equal([]any{string(lookup.Result), lookup.Sensitive}, `[{"web1":"got ********"} false]`)

		unknown := w.readsCache(ops, "jobs.lookup_jid", "20200101000000000001", value.MapOf("web1", "private-result"))
		w.holds(unknown.Result, "private-result")
		w.lacks(w.everything(admin), "private-")
	})
}

func TestAResultSaysWhetherItWasMasked(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, `{"target": "*", "function": "test.echo"}`)
		w.returns(job, "db1", "password=abc", 0)
		w.returns(job, "web1", value.MapOf("stars", "********"), 0)
		w.holds(w.streamed(ops, events.TypeMinionEnded), `"result_masked":true`)
		w.crash(func() { w.returns(job, "web2", value.MapOf("token", "abc"), 0) }) // and is read from the job cache
		w.pass(2)
		minions := w.want(job, "succeeded db1=succeeded web1=succeeded web2=succeeded").Minions
		w.equal([]bool{minions[0].ResultMasked, minions[1].ResultMasked, minions[2].ResultMasked}, "[true false true]")
	})
}

func TestALargeResultIsMaskedAsASmallOneIs(t *testing.T) {
	scenario(t, func(w *world) {
		job := w.submit(ops, `{"target": "web*", "function": "test.arg", "kwargs": {"password": "`+secret+`"}}`)
		p, result := w.publication(job), strings.Repeat(`"authorization:x`, 3)+`" got `+secret
		for minion, args := range map[string][]any{"web1": p.busArguments(), "web2": {"VALUE_TRIMMED"}} {
			data := w.master.ret.With("id", minion).With("jid", p.jid).With("fun", p.Function).With("fun_args", args).With("return", result)
			data = data.With("metadata", p.Metadata)
			w.Listener("").Event(salt.Event{Tag: "salt/job/" + p.jid + "/ret/" + minion, Data: data, Received: time.Now(), Size: 1 << 20})
		}
		w.pass(1)
		for _, m := range w.want(job, "succeeded web1=succeeded web2=succeeded").Minions {
			w.holds(m.Result, "got ********")
			w.equal(m.ResultMasked, true)
		}
		w.lacks(w.everything(ops), secret)
	})
}
