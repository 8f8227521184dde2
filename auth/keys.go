package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"saltgate/internal/base/seal"
	"saltgate/internal/base/validation"
	"saltgate/internal/rules/rights"
)

const (
	// KeyPrefix starts every API key, so that people and secret scanners know one.
	KeyPrefix   = "sgk_"
	keyIDPrefix = "k_"
	keyIDLength = 12

	defaultKeyLifetime = 90 * 24 * time.Hour
	longestKeyName     = 100
	maxKeysPerUser     = 200
)

// The reasons for which a request about keys is refused.
var (
	ErrKeyNotFound = errors.New("no API key that you may see has this id")
	ErrNeedsLogin  = errors.New("this takes a login")
	ErrTooManyKeys = fmt.Errorf("a user can have %d active API keys; revoke one first", maxKeysPerUser)
)

// Key is an API key, less its secret.
type Key struct {
	ID         string     `json:"id"`
	Name       string     `json:"name"`
	User       string     `json:"user"` // the owner's ID
	Scope      *Scope     `json:"scope,omitempty"`
	CreatedAt  time.Time  `json:"created_at"`
	ExpiresAt  time.Time  `json:"expires_at"`
	LastUsedAt *time.Time `json:"last_used_at"` // to the minute
	RevokedAt  *time.Time `json:"revoked_at"`
	Hash       []byte     `json:"-"`
	// UnconfirmedSince is the time of a restore. The key may have been revoked after the backup, so it waits for [Keys.Confirm].
	UnconfirmedSince *time.Time `json:"unconfirmed_since,omitempty"`
	// WithoutMasters had not admitted the login that made the key, so it has no right there.
	WithoutMasters []string `json:"without_masters,omitempty"`
}

// Status is "active", "unconfirmed", "expired" or "revoked".
func (k Key) Status() string {
	switch {
	case k.RevokedAt != nil:
		return "revoked"
	case !time.Now().Before(k.ExpiresAt):
		return "expired"
	case k.UnconfirmedSince != nil:
		return "unconfirmed"
	}
	return "active"
}

// KeyFilter selects keys, newest first. Empty fields select all.
type KeyFilter struct {
	ID, User string
	Cursor   string // the id of the last key of the page before
	Limit    int
}

// KeyStore keeps API keys, and the last login of each user.
type KeyStore interface {
	// AddKey fails with [ErrTooManyKeys] if the owner has limit active ones.
	AddKey(ctx context.Context, key Key, limit int) error
	Keys(ctx context.Context, filter KeyFilter) ([]Key, error)
	RevokeKey(ctx context.Context, id string, at time.Time) error
	ConfirmKey(ctx context.Context, id string) error
	TouchKey(ctx context.Context, id string, at time.Time) error

	SaveLastLogin(ctx context.Context, user string, sealed []byte) error
	// LastLogin returns nil for a user who has never logged in.
	LastLogin(ctx context.Context, user string) ([]byte, error)
}

// KeyRequest asks for an API key.
type KeyRequest struct {
	Name     string
	Lifetime time.Duration // zero takes the default
	Scope    *Scope
}

// Keys makes, lists and revokes API keys. [Credentials] takes their tokens.
type Keys struct {
	users       *Users
	cache       *credentialCache
	store       KeyStore // nil if there are no API keys
	secret      *seal.Key
	maxLifetime time.Duration
	log         *slog.Logger

	sharedStore bool // other gateways may revoke a key
}

func newKeys(options Options, users *Users, cache *credentialCache) *Keys {
	return &Keys{
		users:       users,
		cache:       cache,
		store:       options.Keys,
		secret:      options.Key,
		maxLifetime: options.KeySettings.MaxLifetime,
		log:         options.Log,
		sharedStore: options.Cluster != nil,
	}
}

func (k *Keys) enabled() bool { return k.store != nil }

// Create returns a new key and its token, which cannot be had again. It fails unless the
// key would work now, with [*validation.Error], [ErrNeedsLogin], [ErrNotSetUp] or [ErrNoRights].
func (k *Keys) Create(ctx context.Context, owner *Principal, wanted KeyRequest) (Key, string, error) {
	if owner.Automated() || owner.isBearer() {
		return Key{}, "", fmt.Errorf("%w: an API key or a provider's token cannot make keys, which would outlive it", ErrNeedsLogin)
	}
	if wanted.Lifetime == 0 {
		wanted.Lifetime = min(defaultKeyLifetime, k.maxLifetime)
	}
	if err := k.checkRequest(wanted); err != nil {
		return Key{}, "", err
	}
	withoutMasters, err := mastersNotAdmitting(owner)
	if err != nil {
		return Key{}, "", err
	}
	id := rand.Text()[:keyIDLength]
	token := KeyPrefix + id + "_" + rand.Text()
	now := time.Now().UTC().Truncate(time.Microsecond)
	key := Key{
		ID:             keyIDPrefix + id,
		Name:           wanted.Name,
		User:           owner.ID(),
		Scope:          wanted.Scope,
		CreatedAt:      now,
		ExpiresAt:      now.Add(wanted.Lifetime).Truncate(time.Second),
		WithoutMasters: withoutMasters,
	}
	key.Hash = k.hash(key, token)

	trial, err := k.principalOf(ctx, key)
	if err != nil {
		return Key{}, "", err
	}
	if err := trial.checkCanRunJobs(ctx); err != nil {
		return Key{}, "", err
	}
	if err := k.store.AddKey(ctx, key, maxKeysPerUser); err != nil {
		return Key{}, "", err
	}
	return key, token, nil
}

func (k *Keys) checkRequest(wanted KeyRequest) error {
	name := wanted.Name
	if strings.TrimSpace(name) == "" || utf8.RuneCountInString(name) > longestKeyName || strings.ContainsFunc(name, unicode.IsControl) {
		return validation.NewError("/name", fmt.Sprintf("name takes 1 to %d characters on one line.", longestKeyName))
	}
	if wanted.Lifetime < time.Second || wanted.Lifetime > k.maxLifetime {
		detail := fmt.Sprintf("expires_in must be from 1s to %v (the setting keys.max_lifetime).", k.maxLifetime)
		return validation.NewError("/expires_in", detail)
	}
	if wanted.Scope == nil {
		return nil
	}
	// A nodegroup need be known to one master only.
	var firstErr error
	for _, master := range k.users.masters {
		err := wanted.Scope.check(master.Config().Nodegroups)
		if err == nil {
			return nil
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return firstErr
}

// mastersNotAdmitting lists the masters that have not admitted a session. Saltgate vouches for a key's owner
// without a password, so a key made in that session must not work there. It fails if one may yet admit the user.
func mastersNotAdmitting(p *Principal) (names []string, err error) {
	for _, there := range p.onEachMaster {
		master := there.master()
		switch {
		case there.admission == rights.Admitted:
		case there.admission == rights.Unasked && master.Config().Known():
			return nil, fmt.Errorf("%w that every master has answered, or the key would lack %s for good; log in again while that is up",
				ErrNeedsLogin, master.name)
		default:
			names = append(names, master.name)
		}
	}
	return names, nil
}

// List returns the keys that the viewer may see and revoke: all of them with full rights, itself
// for a narrowed key, and otherwise their own.
func (k *Keys) List(ctx context.Context, viewer *Principal, filter KeyFilter) ([]Key, error) {
	if !viewer.FullRights() {
		if filter.User != "" && filter.User != viewer.ID() {
			return nil, nil
		}
		filter.User = viewer.ID()
	}
	if viewer.Narrowed() {
		if filter.ID != "" && filter.ID != viewer.Credential() {
			return nil, nil
		}
		filter.ID = viewer.Credential()
	}
	return k.store.Keys(ctx, filter)
}

// Revoke ends a key and its streams. To revoke one twice is no error.
func (k *Keys) Revoke(ctx context.Context, by *Principal, id string) (Key, error) {
	found, err := k.List(ctx, by, KeyFilter{ID: id, Limit: 1})
	if err != nil {
		return Key{}, err
	}
	if len(found) == 0 || found[0].ID != id {
		return Key{}, ErrKeyNotFound
	}
	k.cache.end(id, ErrTokenRevoked) // first, so that it holds even if the disk is full
	if err := k.store.RevokeKey(context.WithoutCancel(ctx), id, time.Now()); err != nil {
		return Key{}, fmt.Errorf("revoke a key: %w", err)
	}
	return found[0], nil
}

// Confirm lets a key work again after a restore. It changes nothing of one that does not wait for that.
// It fails with [ErrNeedsFullRights] or [ErrNeedsLogin] for anyone but a person with full rights.
func (k *Keys) Confirm(ctx context.Context, by *Principal, id string) (Key, error) {
	if by.Automated() {
		return Key{}, fmt.Errorf("%w: an API key cannot confirm keys", ErrNeedsLogin)
	}
	if !by.FullRights() {
		return Key{}, fmt.Errorf("%w: ask an admin to confirm the key, or make a new one", ErrNeedsFullRights)
	}
	key, found, err := k.read(ctx, id)
	switch {
	case err != nil:
		return Key{}, err
	case !found || key.ID != id:
		return Key{}, ErrKeyNotFound
	case key.Status() != "unconfirmed":
		return key, nil
	}
	if err := k.store.ConfirmKey(ctx, id); err != nil {
		return Key{}, fmt.Errorf("confirm a key: %w", err)
	}
	key.UnconfirmedSince = nil
	return key, nil
}
