package jobs

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"saltgate/internal/base/value"
)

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
func (rec *Record) Metadata(publish int) value.Map {
	mark := value.MapOf("job", rec.Job.ID, MarkSecretKey, rec.secretOf(publish))
	if publish > 0 {
		mark = mark.With("publish", publish)
	}
	if rec.Job.Sensitive {
		mark = mark.With("sensitive", true)
	}
	return value.MapOf(MarkKey, mark)
}

// MarkSecretKey is where a mark has the secret of its publish. A value of that name is masked wherever it shows.
const MarkSecretKey = "secret"

// HasSecret reports whether the metadata of a return has the secret of one of the job's publishes.
func (rec *Record) HasSecret(metadata value.Map, publish int) bool {
	return metadata.Map(MarkKey).Str(MarkSecretKey) == rec.secretOf(publish)
}

// secretOf differs for each publish, so that the minions of one batch cannot speak for those of the next.
func (rec *Record) secretOf(publish int) string {
	sum := sha256.Sum256(fmt.Append(nil, rec.Seed, "/", publish))
	return hex.EncodeToString(sum[:12])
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
