package mask_test

import (
	"fmt"
	"strings"
	"testing"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/redact"
	"saltgate/jobs"
	"saltgate/jobs/mask"
)

func TestNobodyGetsTheSecretOfAMark(t *testing.T) {
	rec := jobs.Record{Job: jobs.Job{ID: jobs.NewID()}}
	metadata := rec.Metadata(0).With("ticket", "7")
	secret := metadata.Map(jobs.MarkKey).Str(jobs.MarkSecretKey)
	load := value.MapOf("fun", "test.sleep", "jid", "20260101000000000001", "arg", []any{"password=abc"}, "metadata", metadata)
	repr := fmt.Sprintf("{'saltgate': {'job': '%s', 'secret': '%s'}}", rec.Job.ID, secret)
	unknown := func(string) mask.Job { return mask.Job{} }
	bus := mask.Bus{InMemory: unknown, Stored: unknown}
	for function, result := range map[string]any{
		"runner.jobs.list_jobs": value.MapOf("20260101000000000001", value.MapOf("Function", "test.sleep", "Metadata", metadata)),
		"saltutil.running":      []any{load},
		"saltutil.find_job":     load,
		"test.arg":              value.MapOf("kwargs", value.MapOf("__pub_metadata", metadata, "secret", "the-callers-own")),
		"test.arg_repr":         value.MapOf("kwargs", "{'__pub_metadata': "+repr+"}"),
		"cmd.run":               fmt.Sprintf("saltgate:\n  job: %s\n  publish: 2\n  secret: %s\n", rec.Job.ID, secret),
	} {
		t.Run(function, func(t *testing.T) {
			event := value.MapOf("fun", function, "fun_args", []any{}, "return", result, "metadata", metadata)
			whole := string(value.JSON(event))
			job := mask.Job{Known: true, Owner: "pam:ops"}
			got := string(value.JSON(bus.ForOwner(job, event)))
			if want := strings.ReplaceAll(whole, secret, redact.Mask); got != want {
				t.Errorf("the caller gets %s\nwant %s", got, want)
			}
			sensitive := mask.Job{Known: true, Owner: "pam:ops", Sensitive: true}
			for reader, shown := range map[string]any{
				"a stream": bus.Event(job, event, nil), "the history": bus.Result(job, event, result),
				"a sensitive job's owner": bus.Result(sensitive, event, result),
			} {
				if text := string(value.JSON(shown)); strings.Contains(text, secret) {
					t.Errorf("%s gets %s", reader, text)
				}
			}
			if string(value.JSON(event)) != whole {
				t.Error("the event itself was changed")
			}
		})
	}
}
