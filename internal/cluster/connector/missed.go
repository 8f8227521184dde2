package connector

import (
	"context"

	"saltgate/internal/salt"
	"saltgate/jobs"
)

const opFindMissed = "find_missed"

// FindMissed implements [jobs.Master].
func (r *Remote) FindMissed(ctx context.Context, gap jobs.Gap) ([]salt.CachedJob, error) {
	return ask[[]salt.CachedJob](ctx, r, opFindMissed, gap)
}
