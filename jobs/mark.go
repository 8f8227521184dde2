package jobs

import "saltgate/internal/base/value"

// MarkKey is where Saltgate marks what it publishes, in the metadata that each return repeats.
// It needs a mark because it cannot choose the jid: if a load names one and is refused, the
// master fires that load on the bus, token and all.
const MarkKey = "saltgate"

// Mark names one publish of a job.
type Mark struct {
	Job     string `wire:"Job"`
	Publish int    `wire:"Publish"`
}

// Metadata returns the metadata for one of the job's publishes.
func (j *Job) Metadata(publish int) value.Map {
	mark := value.MapOf("job", j.ID)
	if publish > 0 {
		mark = mark.With("publish", publish)
	}
	if j.Sensitive {
		mark = mark.With("sensitive", true)
	}
	return value.MapOf(MarkKey, mark)
}

// MarkOf is zero for metadata that has no job's mark.
func MarkOf(metadata value.Map) Mark {
	mark := metadata.Map(MarkKey)
	publish, _ := mark.Int("publish")
	return Mark{Job: mark.Str("job"), Publish: int(publish)}
}

// MarkedSensitive reports whether the metadata is that of a sensitive job.
func MarkedSensitive(metadata value.Map) bool { return metadata.Map(MarkKey).Bool("sensitive") }

// ProbeMetadata returns the metadata for a probe.
func ProbeMetadata() value.Map { return value.MapOf(MarkKey, value.MapOf("probe", true)) }

// MarkedProbe reports whether the metadata is that of a probe.
func MarkedProbe(metadata value.Map) bool { return metadata.Map(MarkKey).Bool("probe") }
