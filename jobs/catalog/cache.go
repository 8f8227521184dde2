package catalog

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"saltgate/internal/base/value"
	"saltgate/internal/base/waitqueue"
)

const (
	cacheLifetime = 10 * time.Minute
	cacheEntries  = 512
	// Any user can ask these questions, so few are out at once, which leaves probes their share.
	fetchesAtOnce = 4
	fetchQueue    = 1000
)

// cache keeps what Salt has said of its functions.
type cache struct {
	queue   *waitqueue.Queue
	fetches singleflight.Group

	mu    sync.Mutex // guards the rest
	known map[string]any
	since time.Time
}

func newCache() *cache { return &cache{queue: waitqueue.New(fetchesAtOnce, fetchQueue, answerTimeout)} }

func (c *cache) peek(key string) (known any, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.since) > cacheLifetime || len(c.known) > cacheEntries {
		c.known, c.since = map[string]any{}, time.Now()
	}
	known, ok = c.known[key]
	return known, ok
}

// get shares one fetch among all who ask the same source the same. It goes on, and keeps
// its turn, if they leave. It fails with [waitqueue.ErrBusy] if too many wait.
func (c *cache) get(ctx context.Context, key, source string, fetch func(context.Context) (any, error)) (any, error) {
	if known, ok := c.peek(key); ok {
		return known, nil
	}
	done := c.fetches.DoChan(key+source, func() (any, error) { return c.fetchInTurn(context.WithoutCancel(ctx), key, fetch) })
	select {
	case result := <-done:
		return result.Val, result.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *cache) fetchInTurn(ctx context.Context, key string, fetch func(context.Context) (any, error)) (any, error) {
	if err := c.queue.Enter(ctx); err != nil {
		return nil, err
	}
	defer c.queue.Leave()
	if known, ok := c.peek(key); ok {
		return known, nil
	}
	fetched, err := fetch(ctx)
	if m, isMap := fetched.(value.Map); err != nil || isMap && len(m) == 0 { // a missing function may be synced next
		return fetched, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.known[key] = fetched
	return fetched, nil
}
