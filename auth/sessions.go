package auth

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"saltgate/auth/sso"
	"saltgate/internal/base/seal"
	"saltgate/internal/config"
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
	sites   []*site
	cluster *Cluster
	store   Store
	key     *seal.Key
	grants  []Grant
	log     *slog.Logger
	signer  signer
	limits  *loginLimits
	tickets *tickets

	mayLogIn    func(username, address string) bool
	keys        KeyStore
	keySettings config.Keys
	provider    *sso.Provider
	method      string // the setting identity.eauth

	mu       sync.Mutex // guards the rest; never held across the store or the master
	live     *simplelru.LRU[string, *Principal]
	ended    *simplelru.LRU[string, error] // why each ended; outranks the store, which may lag or fail
	watchers map[string]map[*watcher]struct{}
	// lastLogins has an entry for each user whose keys have been in use.
	lastLogins map[string]*atomic.Pointer[lastLogin]
}

// New returns Sessions that also know those that the store holds from before a restart.
func New(options Options) *Sessions {
	log := options.Log
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	return &Sessions{
		sites:    newSites(options),
		cluster:  options.Cluster,
		store:    options.Store,
		key:      options.Key,
		grants:   options.Grants,
		log:      log,
		signer:   newSigner(options.Key),
		limits:   newLoginLimits(options.LoginsPerMinute),
		tickets:  newTickets(),
		live:     newLRU[*Principal](rememberedSessions),
		ended:    newLRU[error](rememberedSessions),
		watchers: map[string]map[*watcher]struct{}{},

		mayLogIn:    options.MayLogIn,
		keys:        options.Keys,
		keySettings: options.KeySettings,
		lastLogins:  map[string]*atomic.Pointer[lastLogin]{},
		provider:    options.Provider,
		method:      options.Identity.Eauth,
	}
}

func newSites(options Options) (sites []*site) {
	add := func(name string, master Master, minter Minter) {
		sites = append(sites, &site{Master: master, name: name, first: sites == nil, grains: newGrainCache(master), delegation: &delegation{
			minter: minter, master: master, claims: newClaimSigner(options.Key), tokens: newLRU[*minted](rememberedSessions),
		}})
	}
	if options.Cluster == nil {
		add("", options.Master, options.Minter)
		return sites
	}
	for _, master := range options.Cluster.Masters {
		add(master.Name(), master, master)
	}
	return sites
}

func newLRU[V any](size int) *simplelru.LRU[string, V] {
	cache, err := simplelru.NewLRU[string, V](size, nil)
	if err != nil {
		panic(err) // only for a size below 1, and ours are constants
	}
	return cache
}

// Authenticate returns the owner of a session's token, an API key or a provider's JWT, without
// asking the master. It fails with [ErrTokenInvalid], [ErrTokenExpired] or [ErrTokenRevoked], and
// for a key or a JWT also with [ErrNoRights] or [ErrNotSetUp]. Any other error is the store's or
// the provider's, and says nothing about the token.
func (s *Sessions) Authenticate(ctx context.Context, token string) (*Principal, error) {
	if s.keys != nil && strings.HasPrefix(token, KeyPrefix) {
		p, err := s.authenticateKey(ctx, token)
		if err == nil {
			err = p.entitled()
		}
		if err != nil {
			return nil, s.blame(ctx, token, err)
		}
		return p, nil
	}
	if isHexToken(token) {
		return s.hexSession(ctx, token)
	}
	id, err := s.signer.verify(token)
	if err == nil {
		return s.session(ctx, id)
	}
	if s.provider != nil && s.provider.Issued(token) {
		return s.bearer(ctx, token)
	}
	return nil, err
}

// Resume returns the principal that [Principal.Credential] named, with a live Salt token. It
// fails as [Sessions.Authenticate] does, and with the master's errors if a token must be minted.
func (s *Sessions) Resume(ctx context.Context, credential string) (*Principal, error) {
	p, err := s.named(ctx, credential)
	if err == nil {
		err = p.ready(ctx)
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

// named returns the principal behind a credential, whose holder has been proved some other way.
func (s *Sessions) named(ctx context.Context, credential string) (p *Principal, err error) {
	if s.keys != nil && strings.HasPrefix(credential, keyIDPrefix) {
		if p, err = s.loadKey(ctx, credential, func(Key) bool { return true }); errors.Is(err, ErrTokenInvalid) {
			err = ErrTokenExpired // and pruned since
		}
	} else if p, err = s.session(ctx, credential); err == nil {
		err = s.check(p)
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

func (s *Sessions) session(ctx context.Context, id string) (*Principal, error) {
	p, err := s.stored(ctx, id)
	if p == nil && err == nil {
		s.end(id, ErrTokenRevoked)
		return nil, ErrTokenRevoked
	}
	return p, err
}

// stored returns neither a principal nor an error for a session that is not known.
func (s *Sessions) stored(ctx context.Context, id string) (*Principal, error) {
	if principal, err := s.remember(id, nil); err != nil {
		return nil, err
	} else if principal != nil {
		if err := s.confirm(ctx, id); err != nil && time.Now().Before(principal.expires) {
			return nil, err
		}
		return principal, nil
	}
	record, found, err := s.store.Session(ctx, id)
	switch {
	case err != nil:
		return nil, fmt.Errorf("read session: %w", err)
	case !found:
		return nil, nil
	case string(record.Sealed) == tombstone:
		return nil, ErrTokenRevoked
	case record.Eauth == SSOBackend && s.provider == nil:
		return nil, ErrTokenRevoked
	}
	shown, err := unsealProof(s.key, record)
	if err != nil {
		s.log.WarnContext(ctx, "a stored session is unreadable", "user", record.Eauth+":"+record.Name, "error", err)
		return nil, ErrTokenInvalid
	}
	return s.remember(id, s.provedPrincipal(id, shown))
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
