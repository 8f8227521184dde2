package report

import (
	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

// maxEarlier is the companion's own limit.
const maxEarlier = 50

// Progress reads a progress report. earlier are the states that failed or changed between the
// report before it and this one's last state.
func (r Reader) Progress(data value.Map) (p jobs.Progress, earlier []jobs.SeenState) {
	data, _ = r.Masker.Value(data).(value.Map)
	done := int(Count(data, "done"))
	p = jobs.Progress{
		Done: done, Total: max(int(Count(data, "total")), done), Running: data.Map("state").Str("id"),
		Failed: int(Count(data, "failed")), Changed: int(Count(data, "changed")),
	}
	if last := data.Map("last"); last != nil {
		p.Last = new(readState(last))
	}
	items := data.List("earlier")
	for _, item := range items[:min(len(items), maxEarlier)] {
		state, _ := item.(value.Map)
		earlier = append(earlier, jobs.SeenState{State: readState(state), Place: int(Count(state, "number"))})
	}
	return p, earlier
}

func readState(data value.Map) diagnose.State {
	state := diagnose.State{
		ID: data.Str("id"), SLS: data.Str("sls"), Function: data.Str("function"),
		Changed: data.Bool("changed"), Duration: finite(data.Float("duration_ms")),
	}
	if result, ok := data.Get("result").(bool); ok {
		state.Result = &result
	}
	return state
}
