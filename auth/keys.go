package auth

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"saltgate/internal/base/validation"
)

const (
	// KeyPrefix starts every API key, so that people and secret scanners know one.
	KeyPrefix   = "sgk_"
	keyIDPrefix = "k_"
	keyIDLength = 12

	defaultKeyLifetime = 90 * 24 * time.Hour
	longestKeyName     = 100
	mostKeysPerUser    = 200
)

// The reasons for which a request about keys is refused.
var (
	ErrKeyNotFound = errors.New("no API key that you may see has this id")
	ErrNeedsLogin  = errors.New("this takes a login")
	ErrTooManyKeys = fmt.Errorf("a user can have %d active API keys; revoke one first", mostKeysPerUser)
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
	// WithoutMasters had not admitted the login that made the key, so it has no right there.
	WithoutMasters []string `json:"without_masters,omitempty"`
}

// Status is "active", "expired" or "revoked".
func (k Key) Status() string {
	switch {
	case k.RevokedAt != nil:
		return "revoked"
	case !time.Now().Before(k.ExpiresAt):
		return "expired"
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
	// AddKey fails with [ErrTooManyKeys] if the owner has most active ones.
	AddKey(ctx context.Context, key Key, most int) error
	Keys(ctx context.Context, filter KeyFilter) ([]Key, error)
	RevokeKey(ctx context.Context, id string, at time.Time) error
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

// CreateKey returns a new key and its token, which cannot be had again. It fails unless the
// key would work now, with [*validation.Error], [ErrNeedsLogin], [ErrNotSetUp] or [ErrNoRights].
func (s *Sessions) CreateKey(ctx context.Context, owner *Principal, wanted KeyRequest) (Key, string, error) {
	if owner.Automated() || owner.isBearer() {
		return Key{}, "", fmt.Errorf("%w: an API key or a provider's token cannot make keys, which would outlive it", ErrNeedsLogin)
	}
	if wanted.Lifetime == 0 {
		wanted.Lifetime = min(defaultKeyLifetime, s.keySettings.MaxLifetime)
	}
	if err := s.checkKeyRequest(wanted); err != nil {
		return Key{}, "", err
	}
	id, now := rand.Text()[:keyIDLength], time.Now().UTC().Truncate(time.Microsecond)
	key := Key{ID: keyIDPrefix + id, Name: wanted.Name, User: owner.ID(), Scope: wanted.Scope, CreatedAt: now, ExpiresAt: now.Add(wanted.Lifetime).Truncate(time.Second)}
	token := KeyPrefix + id + "_" + rand.Text()
	var err error
	if key.WithoutMasters, err = owner.withheld(); err != nil {
		return Key{}, "", err
	}
	key.Hash = s.hashKey(key, token)

	trial, err := s.keyPrincipal(ctx, key)
	if err == nil {
		err = trial.ready(ctx)
	}
	if err != nil {
		return Key{}, "", err
	}
	if err := s.keys.AddKey(ctx, key, mostKeysPerUser); err != nil {
		return Key{}, "", err
	}
	return key, token, nil
}

func (s *Sessions) checkKeyRequest(wanted KeyRequest) error {
	if strings.TrimSpace(wanted.Name) == "" || utf8.RuneCountInString(wanted.Name) > longestKeyName || strings.ContainsFunc(wanted.Name, unicode.IsControl) {
		return validation.NewError("/name", fmt.Sprintf("name takes 1 to %d characters on one line.", longestKeyName))
	}
	if most := s.keySettings.MaxLifetime; wanted.Lifetime < time.Second || wanted.Lifetime > most {
		return validation.NewError("/expires_in", fmt.Sprintf("expires_in must be from 1s to %v (the setting keys.max_lifetime).", most))
	}
	if wanted.Scope == nil || slices.ContainsFunc(s.sites[1:], func(at *site) bool { return wanted.Scope.check(at.Config().Nodegroups) == nil }) {
		return nil
	}
	return wanted.Scope.check(s.sites[0].Config().Nodegroups)
}

// Keys lists the keys that the viewer may see and revoke: all of them with full rights, itself
// for a narrowed key, and otherwise their own.
func (s *Sessions) Keys(ctx context.Context, viewer *Principal, filter KeyFilter) ([]Key, error) {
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
	return s.keys.Keys(ctx, filter)
}

// RevokeKey ends a key and its streams. To revoke one twice is no error.
func (s *Sessions) RevokeKey(ctx context.Context, by *Principal, id string) (Key, error) {
	found, err := s.Keys(ctx, by, KeyFilter{ID: id, Limit: 1})
	if err != nil {
		return Key{}, err
	}
	if len(found) == 0 || found[0].ID != id {
		return Key{}, ErrKeyNotFound
	}
	s.end(id, ErrTokenRevoked) // first, so that it holds even if the disk is full
	if err := s.keys.RevokeKey(context.WithoutCancel(ctx), id, time.Now()); err != nil {
		return Key{}, fmt.Errorf("revoke a key: %w", err)
	}
	return found[0], nil
}
