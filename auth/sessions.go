package auth

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"saltgate/internal/seal"
)

const (
	// rememberedSessions bounds each cache. A session that falls out is read from the store again.
	rememberedSessions = 20_000

	// cleanupTimeout bounds work that goes on although the caller may have left.
	cleanupTimeout = 5 * time.Second
)

// Sessions logs users in, and turns their tokens back into principals. It is safe for
// concurrent use, and starts no goroutine.
type Sessions struct {
	master  Master
	store   Store
	key     *seal.Key
	grants  []Grant
	log     *slog.Logger
	signer  signer
	limits  *loginLimits
	tickets *tickets
	grains  *grainCache

	mu       sync.Mutex // guards the three below; never held across the store or the master
	live     *simplelru.LRU[string, *Principal]
	ended    *simplelru.LRU[string, error] // why each ended; outranks the store, which may lag or fail
	watchers map[string]map[*watcher]struct{}
}

type watcher struct{ cancel context.CancelCauseFunc }

// New returns Sessions that also know those that the store holds from before a restart.
func New(options Options) *Sessions {
	log := options.Log
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	return &Sessions{
		master:   options.Master,
		store:    options.Store,
		key:      options.Key,
		grants:   options.Grants,
		log:      log,
		signer:   newSigner(options.Key),
		limits:   newLoginLimits(options.LoginsPerMinute),
		tickets:  newTickets(),
		grains:   newGrainCache(options.Master),
		live:     newLRU[*Principal](rememberedSessions),
		ended:    newLRU[error](rememberedSessions),
		watchers: map[string]map[*watcher]struct{}{},
	}
}

func newLRU[V any](size int) *simplelru.LRU[string, V] {
	cache, err := simplelru.NewLRU[string, V](size, nil)
	if err != nil {
		panic(err) // only for a size below 1, and ours are constants
	}
	return cache
}

// Authenticate returns the owner of a token. It fails with [ErrTokenInvalid], [ErrTokenExpired]
// or [ErrTokenRevoked]; any other error is the store's, and says nothing about the token.
func (s *Sessions) Authenticate(ctx context.Context, token string) (*Principal, error) {
	id, err := s.signer.verify(token)
	if err != nil {
		return nil, err
	}
	return s.session(ctx, id)
}

// Resume returns the principal that [Principal.Credential] named.
func (s *Sessions) Resume(ctx context.Context, credential string) (*Principal, error) {
	p, err := s.session(ctx, credential)
	if err != nil {
		return nil, err
	}
	return p, s.check(p)
}

func (s *Sessions) session(ctx context.Context, id string) (*Principal, error) {
	if principal, err := s.remember(id, nil); principal != nil || err != nil {
		return principal, err
	}
	record, found, err := s.store.Session(ctx, id)
	if err != nil {
		return nil, fmt.Errorf("read session: %w", err)
	}
	if !found {
		s.end(id, ErrTokenRevoked)
		return nil, ErrTokenRevoked
	}
	saltToken, err := unsealToken(s.key, record)
	if err != nil {
		s.log.WarnContext(ctx, "a stored session is unreadable", "user", record.Eauth+":"+record.Name, "error", err)
		return nil, ErrTokenInvalid
	}
	return s.remember(id, s.newPrincipal(id, saltToken))
}

// remember returns what is known of a session. If nothing is, it caches fresh, which may be nil.
func (s *Sessions) remember(id string, fresh *Principal) (*Principal, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cause, ended := s.ended.Get(id); ended {
		return nil, cause
	}
	if principal, cached := s.live.Get(id); cached {
		return principal, nil
	}
	if fresh != nil {
		s.live.Add(id, fresh)
	}
	return fresh, nil
}

// Logout ends a session and its streams, then asks the master to revoke the Salt token. An
// error means that the store still holds the session, so it could be back after a restart.
func (s *Sessions) Logout(ctx context.Context, p *Principal) error {
	err := s.forget(ctx, p, ErrTokenRevoked)
	s.revoke(ctx, p)
	return err
}

// Expire ends a session whose Salt token the master no longer takes, with [ErrTokenExpired].
func (s *Sessions) Expire(ctx context.Context, p *Principal) {
	if err := s.forget(ctx, p, ErrTokenExpired); err != nil {
		s.log.WarnContext(ctx, "an expired session stays in the store", "user", p.ID(), "error", err)
	}
}

func (s *Sessions) forget(ctx context.Context, p *Principal, cause error) error {
	// Ending a session cancels the contexts of its streams, and ctx may be one of them.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	s.end(p.session, cause)
	if err := s.store.DeleteSession(ctx, p.session); err != nil {
		return fmt.Errorf("delete session: %w", err)
	}
	return nil
}

// revoke is best effort: the Salt token never left the server, and expires by itself.
func (s *Sessions) revoke(ctx context.Context, p *Principal) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	if err := s.master.RevokeToken(ctx, p.SaltToken()); err != nil {
		s.log.WarnContext(ctx, "the master did not revoke a Salt token", "user", p.ID(), "error", err)
	}
}

func (s *Sessions) end(id string, cause error) {
	s.mu.Lock()
	s.live.Remove(id)
	if !s.ended.Contains(id) {
		s.ended.Add(id, cause)
	}
	watchers := s.watchers[id]
	delete(s.watchers, id)
	s.mu.Unlock()
	for w := range watchers {
		w.cancel(cause)
	}
}

// Watch returns a context that also ends with the session. [context.Cause] is then
// [ErrTokenExpired] or [ErrTokenRevoked]. The caller must call cancel when it is done.
func (s *Sessions) Watch(ctx context.Context, p *Principal) (context.Context, context.CancelFunc) {
	ctx, stopTimer := context.WithDeadlineCause(ctx, p.ExpiresAt(), ErrTokenExpired)
	ctx, cancel := context.WithCancelCause(ctx)
	w := &watcher{cancel}
	if cause := s.addWatcher(p.session, w); cause != nil {
		cancel(cause)
	}
	return ctx, func() {
		s.removeWatcher(p.session, w)
		stopTimer()
	}
}

func (s *Sessions) addWatcher(id string, w *watcher) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cause, ended := s.ended.Get(id); ended {
		return cause
	}
	if s.watchers[id] == nil {
		s.watchers[id] = map[*watcher]struct{}{}
	}
	s.watchers[id][w] = struct{}{}
	return nil
}

func (s *Sessions) removeWatcher(id string, w *watcher) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.watchers[id], w)
	if len(s.watchers[id]) == 0 {
		delete(s.watchers, id)
	}
}
