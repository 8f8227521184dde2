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

func TestMaskingAheadOfTheLoopGivesTheSame(t *testing.T) {
	bus := mask.Bus{PlainPillar: []string{"version"}}
	kwargs := value.MapOf("pillar", value.MapOf("version", "9f3c2ab71d", "app", "payments-2"))
	data := value.MapOf("fun", "state.apply", "fun_args", []any{kwargs.With("__kwarg__", true)}, "return", "9f3c2ab71d payments-2 unnamed-1")
	place := value.MapOf("size", int64(31), "start", int64(22), "end", int64(31))
	for _, c := range []struct {
		plain  []string
		places mask.Places
		want   string
	}{
		{nil, nil, "9f3c2ab71d ******** unnamed-1"},
		{[]string{"app"}, nil, "9f3c2ab71d payments-2 unnamed-1"},
		{nil, mask.ReadPlaces(value.MapOf("places", []any{place})), "9f3c2ab71d ******** ********"},
	} {
		request := jobs.Request{Client: jobs.ClientLocal, Function: "state.apply", Kwargs: kwargs, Plain: c.plain}
		job := mask.Job{Known: true, Request: request, Masker: mask.NewMasker(request, bus.PlainPillar), Places: c.places}
		for _, ahead := range []*mask.Ahead{nil, mask.NewAhead(data, bus.PlainPillar)} {
			if got := bus.Event(job, data, ahead).Str("return"); got != c.want {
				t.Errorf("ahead is %v: got %q, want %q", ahead != nil, got, c.want)
			}
		}
	}
}

// BenchmarkOrdinaryReturn masks what each minion of a big job sends: 1 KB of a log, with the job's mark.
func BenchmarkOrdinaryReturn(b *testing.B) {
	rec := jobs.Record{Job: jobs.Job{ID: jobs.NewID()}}
	request := jobs.Request{Client: jobs.ClientLocal, Function: "cmd.run_all", Args: jobs.Args{"journalctl -n 15"}}
	job := mask.Job{Known: true, Request: request, Masker: redact.New(request.Function, request.Args, nil)}
	returns := make([]value.Map, 1000)
	for n := range returns {
		var out strings.Builder
		for line := 0; out.Len() < 960; line++ {
			fmt.Fprintf(&out, "Dec 25 03:55:%02d web%06d app[%d]: served /items/%d in %d ms\n", line, n, 1000+n, n*31+line, line*7)
		}
		returns[n] = value.MapOf("cmd", "_return", "id", "web1", "success", true, "retcode", int64(0), "jid", "20260101000000000001",
			"return", value.MapOf("pid", int64(1000+n), "retcode", int64(0), "stdout", out.String(), "stderr", ""),
			"fun", request.Function, "fun_args", []any(request.Args), "user", "ops", "metadata", rec.Metadata(0))
	}
	b.ReportAllocs()
	for n := 0; b.Loop(); n++ {
		mask.Bus{}.Event(job, returns[n%len(returns)], nil)
	}
}
