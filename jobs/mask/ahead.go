package mask

import (
	"slices"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/redact"
	"saltgate/jobs"
)

// Ahead is the masking of an event, done before its job is known, so that the loop need not spend
// the time. It goes by the arguments that the event itself repeats.
type Ahead struct {
	masker *redact.Masker
	// changed holds only the fields that masking changed, by their index, so that an event that
	// waits for the loop can still be packed.
	changed map[int]value.Entry
}

// NewAhead may be called from any goroutine. It returns nil for an event that needs the loop.
func NewAhead(data value.Map, plainPillar []string) *Ahead {
	if ShowsOtherJobs(jobs.ReadCall(data)) || jobs.MarkedSensitive(data.Map("metadata")) {
		return nil
	}
	a := &Ahead{masker: NewCallMasker(jobs.ReadCall(data), plainPillar), changed: map[int]value.Entry{}}
	for i, masked := range maskFields(data, a.masker) {
		if masked.Key != data[i].Key || Changed(data[i].Value, masked.Value) {
			a.changed[i] = masked
		}
	}
	return a
}

// servesFor is false if the job knows a secret that the event did not give, as when Salt trimmed its arguments.
func (a *Ahead) servesFor(job Job) bool {
	return a != nil && job.Places == nil && a.masker.Covers(job.Masker) && !ShowsOtherJobs(CallOf(job.Request))
}

func (a *Ahead) applyTo(data value.Map) value.Map {
	masked := slices.Clone(data)
	for i, entry := range a.changed {
		masked[i] = entry
	}
	return masked
}
