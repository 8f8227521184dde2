package history

import (
	"sync"

	"saltgate/jobs"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// revisionCache keeps what was made from stored jobs, each for one revision of its job. Its user
// reads the job's record first, so it holds whoever writes to the store. Values are shared, and
// nobody may modify them.
type revisionCache[T any] struct {
	limit int // in bytes
	// restores rises when the store may have gone back in time, after which it gives revisions out again.
	restores func() uint64

	mu      sync.Mutex // guards the rest
	entries *simplelru.LRU[string, revised[T]]
	bytes   int
}

type revised[T any] struct {
	value    T
	revision int64
	restores uint64
	bytes    int
}

func newRevisionCache[T any](count, bytes int, restores func() uint64) *revisionCache[T] {
	c := &revisionCache[T]{limit: bytes, restores: restores}
	c.entries, _ = simplelru.NewLRU(count, func(_ string, r revised[T]) { c.bytes -= r.bytes }) // fails only for a size below 1
	return c
}

func (c *revisionCache[T]) get(job *jobs.Job) (value T, found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r, found := c.entries.Get(job.ID); found && r.revision == job.Revision && r.restores == c.restores() {
		return r.value, true
	}
	return value, false
}

func (c *revisionCache[T]) put(job *jobs.Job, value T, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(job.ID)
	if bytes > c.limit {
		return
	}
	c.entries.Add(job.ID, revised[T]{value, job.Revision, c.restores(), bytes})
	c.bytes += bytes
	for c.bytes > c.limit {
		c.entries.RemoveOldest()
	}
}
