package auth

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// cachedCredentials bounds each cache. A session or key that falls out is read from the store again.
const cachedCredentials = 20_000

func newLRU[V any](size int) *simplelru.LRU[string, V] {
	cache, err := simplelru.NewLRU[string, V](size, nil)
	if err != nil {
		panic(err) // only for a size below 1, and ours are constants
	}
	return cache
}

// credentialCache knows, by their ids, the sessions and keys that are in use and those that have
// ended. It tells the streams of a credential when that ends.
type credentialCache struct {
	mu       sync.Mutex // guards the rest; never held across the store or the master
	live     *simplelru.LRU[string, *Principal]
	ended    *simplelru.LRU[string, error] // why each ended; outranks the store, which may lag or fail
	watchers map[string]map[*watcher]struct{}
}

type watcher struct{ cancel context.CancelCauseFunc }

func newCredentialCache() *credentialCache {
	return &credentialCache{
		live:     newLRU[*Principal](cachedCredentials),
		ended:    newLRU[error](cachedCredentials),
		watchers: map[string]map[*watcher]struct{}{},
	}
}

// get returns a credential's principal, or why it has ended, or neither if it is not cached.
func (c *credentialCache) get(id string) (*Principal, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.getLocked(id)
}

func (c *credentialCache) getLocked(id string) (*Principal, error) {
	if cause, ended := c.ended.Get(id); ended {
		return nil, cause
	}
	p, _ := c.live.Get(id)
	return p, nil
}

// add caches a principal and returns it. If its credential was cached or has ended in the
// meantime, it answers as get does.
func (c *credentialCache) add(p *Principal) (*Principal, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cached, err := c.getLocked(p.credential); cached != nil || err != nil {
		return cached, err
	}
	c.live.Add(p.credential, p)
	return p, nil
}

// checkLive says why a principal's credential is over, if it is.
func (c *credentialCache) checkLive(p *Principal) error {
	if !time.Now().Before(p.expires) {
		return ErrTokenExpired
	}
	_, err := c.get(p.credential)
	return err
}

// end refuses a credential from now on, and cancels its watchers.
func (c *credentialCache) end(id string, cause error) {
	c.mu.Lock()
	c.live.Remove(id)
	if !c.ended.Contains(id) {
		c.ended.Add(id, cause)
	}
	watchers := c.watchers[id]
	delete(c.watchers, id)
	c.mu.Unlock()
	for w := range watchers {
		w.cancel(cause)
	}
}

// watch has cancel called when the credential ends, or at once if it has, until stop is called.
func (c *credentialCache) watch(id string, cancel context.CancelCauseFunc) (stop func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cause, ended := c.ended.Get(id); ended {
		cancel(cause)
		return func() {}
	}
	w := &watcher{cancel}
	if c.watchers[id] == nil {
		c.watchers[id] = map[*watcher]struct{}{}
	}
	c.watchers[id][w] = struct{}{}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.watchers[id], w)
		if len(c.watchers[id]) == 0 {
			delete(c.watchers, id)
		}
	}
}

// watched lists the credentials that have a watcher.
func (c *credentialCache) watched() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.watchers))
}
