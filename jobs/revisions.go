package jobs

import (
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// revisionCache keeps what was made from stored jobs, each for one revision of its job. Its user
// reads the job's record first, so it holds whoever writes to the store. Values are shared, and
// nobody may modify them.
type revisionCache[T any] struct {
	limit int // in bytes

	mu    sync.Mutex // guards the rest
	kept  *simplelru.LRU[string, revised[T]]
	bytes int
}

type revised[T any] struct {
	value    T
	revision int64
	bytes    int
}

func newRevisionCache[T any](jobs, bytes int) *revisionCache[T] {
	c := &revisionCache[T]{limit: bytes}
	c.kept, _ = simplelru.NewLRU(jobs, func(_ string, r revised[T]) { c.bytes -= r.bytes }) // fails only for a size below 1
	return c
}

func (c *revisionCache[T]) get(job *Job) (value T, found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r, found := c.kept.Get(job.ID); found && r.revision == job.Revision {
		return r.value, true
	}
	return value, false
}

func (c *revisionCache[T]) put(job *Job, value T, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.kept.Remove(job.ID); bytes > c.limit {
		return
	}
	c.kept.Add(job.ID, revised[T]{value, job.Revision, bytes})
	for c.bytes += bytes; c.bytes > c.limit; {
		c.kept.RemoveOldest()
	}
}
