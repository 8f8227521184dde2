package handlers_test

import (
	"strings"
	"testing"

	"saltgate/handlers"
	"saltgate/internal/base/value"
)

func TestWordsArePreviewedAndSentAsTheSameCall(t *testing.T) {
	run(t, func(f *fixture) {
		const words = `{"target": "web*", "function": "test.arg", "argv": ["1.10", "bg=False", "password=hunter2-Zq"]}`
		preview := f.do("POST /v1/jobs/preview", words)
		preview.want(200)
		f.contains(preview.text, `"args":["1.10"],"kwargs":{"bg":false,"password":"hunter2-Zq"}`, `"minions":["web1","web2"]`,
			`"needs_approval":false`)
		f.equal("publications", len(f.master.publications()), 0)

		job := f.do("POST /v1/jobs", words, "Idempotency-Key", "k").want(202)
		f.equal("sent", string(value.JSON(f.master.publications()[0].Kwargs)), `{"bg":false,"password":"hunter2-Zq"}`)
		f.equal("stored", job.Map("request").Map("kwargs").Str("password"), "********")
		const typed = `{"target": "web*", "function": "test.arg", "args": ["1.10"], "kwargs": {"bg": false, "password": "hunter2-Zq"}}`
		f.contains(f.do("POST /v1/jobs", typed, "Idempotency-Key", "k").text, job.Str("id"))
	})
}

func TestTheLimitOnNestingCoversWords(t *testing.T) {
	run(t, func(f *fixture) {
		for _, route := range []string{"POST /v1/jobs", "POST /v1/jobs/preview"} {
			refusal := f.do(route, `{"target": "web1", "function": "test.arg", "argv": ["`+strings.Repeat("[", 3)+`]]]"]}`)
			f.contains(refusal.wantProblem(400, "invalid_request").Str("detail"), "nested more than 2 deep")
		}
	}, func(o *handlers.Options) { o.Limits.Nesting = 4 })
}

func TestOnlyADryRunCanBeRunForReal(t *testing.T) {
	run(t, func(f *fixture) {
		rerun := "POST /v1/jobs/" + f.do("POST /v1/jobs?wait=true", ping).want(200).Str("id") + "/rerun"
		for _, body := range []string{`{"dry_run": false}`, `{"dry_run": true}`, `{"dry_run": "false"}`} {
			f.contains(f.do(rerun, body).wantProblem(400, "invalid_request").Str("detail"), "dry_run")
		}
		f.equal("publications", len(f.master.publications()), 1)
	})
}
