package jobs

import (
	"context"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/salt"
	"saltgate/internal/salt/masterproc"
)

// Master is all that this package needs from Salt. [salt.Master] documents the methods.
type Master interface {
	masterproc.Machine
	// Name is empty for the only master of a gateway that is in no cluster.
	Name() string
	Health() salt.Health
	Config() *salt.Config
	Publish(ctx context.Context, p salt.Publication) (salt.Published, error)
	Runner(ctx context.Context, c salt.Call) (jid string, err error)
	Wheel(ctx context.Context, c salt.Call) (salt.WheelResult, error)
	Lookup(ctx context.Context, function string, kwargs value.Map) (any, error)
	Keys(ctx context.Context) (salt.Keys, error)
	Grains(id string) (value.Map, bool)
	HasJobCache() bool
	CachedReturns(ctx context.Context, jid string, minions []string) (map[string]salt.Return, error)
	// FindMarked is [salt.Master.FindPublished] for the publish with a mark.
	FindMarked(ctx context.Context, since time.Time, mark Mark) (salt.Published, bool, error)
	// FindMissed is [Gap.Find] in the master's job cache.
	FindMissed(ctx context.Context, gap Gap) ([]salt.CachedJob, error)
}

// Saltgate marks what it publishes in the metadata that each return repeats,
// because it cannot choose the jid: the master fires a refused load on the bus,
// token and all, if the load names one.
const metadataKey = "saltgate"

func jobMetadata(job *Job, publish int) value.Map {
	mark := value.MapOf("job", job.ID)
	if publish > 0 {
		mark = mark.With("publish", publish)
	}
	if job.Sensitive {
		mark = mark.With("sensitive", true)
	}
	return value.MapOf(metadataKey, mark)
}

func markedSensitive(metadata value.Map) bool { return metadata.Map(metadataKey).Bool("sensitive") }

func probeMetadata() value.Map { return value.MapOf(metadataKey, value.MapOf("probe", true)) }

// Mark names one publish of a job.
type Mark struct {
	Job     string
	Publish int
}

// MarkOf is zero for metadata that has none.
func MarkOf(metadata value.Map) Mark {
	mark := metadata.Map(metadataKey)
	return Mark{mark.Str("job"), int(count(mark, "publish"))}
}

func markedProbe(metadata value.Map) bool { return metadata.Map(metadataKey).Bool("probe") }
