package sso

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
)

// metadataCache keeps the last good answer, so that tokens work while the provider is down.
type metadataCache struct {
	fetch  func(context.Context) (*metadata, error)
	flight singleflight.Group

	mu               sync.Mutex // guards the rest; never held across a fetch
	known            *metadata
	failure          error // of the last fetch
	fetched, triedAt time.Time
}

// get asks the provider again if what is known is old, or lacks the key with this id.
func (c *metadataCache) get(ctx context.Context, keyID string) (*metadata, error) {
	if c.due(keyID) {
		_, _, _ = c.flight.Do("", func() (any, error) {
			c.refresh(context.WithoutCancel(ctx)) // others wait for it too
			return struct{}{}, nil
		})
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.failure != nil && !c.hasLocked(keyID) {
		return nil, fmt.Errorf("%w: %.300s", ErrUnreachable, c.failure.Error())
	}
	return c.known, nil
}

func (c *metadataCache) hasLocked(keyID string) bool {
	return c.known != nil && len(c.known.keysFor(keyID)) > 0
}

func (c *metadataCache) due(keyID string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.hasLocked(keyID) {
		return time.Since(c.triedAt) >= fetchPause
	}
	if time.Since(c.fetched) < keysLifetime {
		return false
	}
	c.fetched = time.Now() // one caller renews it, and the others go on with what is known
	return true
}

func (c *metadataCache) refresh(ctx context.Context) {
	fresh, err := c.fetch(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failure, c.triedAt = err, time.Now()
	if err == nil {
		c.known, c.fetched = fresh, c.triedAt
	}
}
