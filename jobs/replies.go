package jobs

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	keptReplies     = 4096
	keptReplyBytes  = 32 << 20
	largestKeptJSON = 1 << 20
)

// Reply is a job that is ready for sending. It is shared, so nobody may modify it.
type Reply struct {
	// Head has only the ID, Status, Phase and Ended of the job.
	Head *Job
	// JSON is the whole job on one line, with a line end.
	JSON []byte
}

// Reply is [Service.Get] for a caller that only sends the job on. A job that has not changed
// since its last read is not encoded again, and its minions are not read, but the viewer's rights are checked anew.
func (s *Service) Reply(ctx context.Context, v Viewer, id string) (reply Reply, err error) {
	var kept, place *keptReply
	if s.leads() { // or the writes would be another's
		kept, place = s.replies.find(id)
	}
	if kept != nil && kept.access.scope(v, kept.hasExtras) == seesAll {
		return kept.Reply, nil
	}
	var keep *keptReply
	if place != nil {
		defer func() { s.replies.fill(id, place, keep) }()
	}
	err = s.view(ctx, v, id, func(w *view) (err error) {
		sameForAll := w.visible == nil && !w.job.Sensitive // which reads differently for its owner
		var found bool
		if reply, found = s.checked.get(&w.job); !found || !sameForAll {
			if reply, err = w.reply(); err != nil {
				return err
			}
		}
		switch {
		case !sameForAll || len(reply.JSON) > largestKeptJSON:
		case place != nil && w.job.ID == id: // a commit names no jid
			keep = &keptReply{Reply: reply, access: newAccess(&w.record), hasExtras: w.record.Extras > 0}
		case !found:
			s.checked.put(&w.job, reply, len(reply.JSON))
		}
		return nil
	})
	return reply, err
}

func (w *view) reply() (Reply, error) {
	if err := w.inline(); err != nil {
		return Reply{}, err
	}
	job := &w.job
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(job); err != nil {
		return Reply{}, fmt.Errorf("encode job %s: %w", job.ID, err)
	}
	return Reply{Head: &Job{ID: job.ID, Status: job.Status, Phase: job.Phase, Ended: job.Ended}, JSON: text.Bytes()}, nil
}

// keptReply is the reply for all who may see the whole of a job.
type keptReply struct {
	Reply
	access    *access // nil while the job is being read
	hasExtras bool
}

// replyCache is a [Store] that also keeps the replies of jobs that were read, for as long as
// they are what a read would give. That needs every write to go through it.
type replyCache struct {
	Store

	mu       sync.Mutex // guards the rest; never held across the store
	kept     *simplelru.LRU[string, *keptReply]
	bytes    int
	changing map[string]int // counts the commits under way, by job
	pruning  int
}

func newReplyCache(store Store) *replyCache {
	c := &replyCache{Store: store, changing: map[string]int{}}
	c.kept, _ = simplelru.NewLRU(keptReplies, func(_ string, k *keptReply) { c.bytes -= len(k.JSON) }) // fails only for a size below 1
	return c
}

// Commit implements [Store].
func (c *replyCache) Commit(ctx context.Context, b Batch) error {
	c.mark(b, 1)
	defer c.mark(b, -1)
	return c.Store.Commit(ctx, b)
}

func (c *replyCache) mark(b Batch, step int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	mark := func(id string) {
		c.kept.Remove(id)
		if c.changing[id] += step; c.changing[id] == 0 {
			delete(c.changing, id)
		}
	}
	for i := range b.Changes {
		mark(b.Changes[i].Record.Job.ID)
	}
	for _, id := range b.Deleted {
		mark(id)
	}
}

// Prune implements [Store]. It does not learn which jobs go, so it forgets all.
func (c *replyCache) Prune(ctx context.Context, before time.Time, keep int, keysSince time.Time) (int, error) {
	mark := func(step int) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.kept.Purge()
		c.pruning += step
	}
	mark(1)
	defer mark(-1)
	return c.Store.Prune(ctx, before, keep, keysSince)
}

// find returns a job's kept reply. If there is none, it may return a place for one, which the
// caller must fill once it has read the job. A write takes the place away, so a reply that was
// read before the write is never kept after it.
func (c *replyCache) find(id string) (kept, place *keptReply) {
	c.mu.Lock()
	defer c.mu.Unlock()
	k, found := c.kept.Get(id)
	switch {
	case found && k.access != nil:
		return k, nil
	case found, c.pruning > 0, c.changing[id] > 0:
		return nil, nil
	}
	place = new(keptReply)
	c.kept.Add(id, place)
	return nil, place
}

// fill keeps a reply, or gives the place up if there is none.
func (c *replyCache) fill(id string, place, with *keptReply) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if current, _ := c.kept.Peek(id); current != place {
		return
	}
	if with == nil {
		c.kept.Remove(id)
		return
	}
	c.kept.Add(id, with)
	for c.bytes += len(with.JSON); c.bytes > keptReplyBytes; {
		c.kept.RemoveOldest()
	}
}
