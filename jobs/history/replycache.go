package history

import (
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"saltgate/jobs"
	"saltgate/jobs/access"
)

// cachedReply is the reply for all who may see the whole of a job.
type cachedReply struct {
	Reply
	access    *access.Job // nil while the job is being read
	hasExtras bool
}

// replyCache keeps the replies of jobs that were read, for as long as they are what a read
// would give. It must be told of every write.
type replyCache struct {
	mu       sync.Mutex // guards the rest; never held across the store
	entries  *simplelru.LRU[string, *cachedReply]
	bytes    int
	changing map[string]int // counts the commits under way, by job
	pruning  int
}

func newReplyCache() *replyCache {
	c := &replyCache{changing: map[string]int{}}
	evicted := func(_ string, r *cachedReply) { c.bytes -= len(r.JSON) }
	c.entries, _ = simplelru.NewLRU(cachedReplies, evicted) // fails only for a size below 1
	return c
}

// beginCommit keeps the batch's jobs out of the cache until end is called.
func (c *replyCache) beginCommit(b jobs.Batch) (end func()) {
	c.countCommit(b, 1)
	return func() { c.countCommit(b, -1) }
}

func (c *replyCache) countCommit(b jobs.Batch, step int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	count := func(id string) {
		c.entries.Remove(id)
		c.changing[id] += step
		if c.changing[id] == 0 {
			delete(c.changing, id)
		}
	}
	for i := range b.Changes {
		count(b.Changes[i].Record.Job.ID)
	}
	for _, id := range b.Deleted {
		count(id)
	}
}

// beginPrune keeps all jobs out of the cache until end is called, since it cannot know which go.
func (c *replyCache) beginPrune() (end func()) {
	count := func(step int) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.entries.Purge()
		c.pruning += step
	}
	count(1)
	return func() { count(-1) }
}

// find returns a job's cached reply. If there is none, it may return a slot for one, which the
// caller must fill once it has read the job. A write takes the slot away, so a reply that was
// read before the write is never kept after it.
func (c *replyCache) find(id string) (cached, slot *cachedReply) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry, found := c.entries.Get(id)
	switch {
	case found && entry.access != nil:
		return entry, nil
	case found, c.pruning > 0, c.changing[id] > 0:
		return nil, nil
	}
	slot = new(cachedReply)
	c.entries.Add(id, slot)
	return nil, slot
}

// fill keeps a reply, or gives the slot up if there is none.
func (c *replyCache) fill(id string, slot, with *cachedReply) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if current, _ := c.entries.Peek(id); current != slot {
		return
	}
	if with == nil {
		c.entries.Remove(id)
		return
	}
	c.entries.Add(id, with)
	c.bytes += len(with.JSON)
	for c.bytes > cachedReplyBytes {
		c.entries.RemoveOldest()
	}
}
