package auth

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"saltgate/internal/rules/rights"
)

// activeKey is what a principal knows of the API key behind it.
type activeKey struct {
	Key
	useStoredAt atomic.Int64 // when its use was last stored, in Unix seconds
}

// KeyError is the refusal of an API key whose secret was right.
type KeyError struct {
	ID, User string
	Reason   error
}

func (e *KeyError) Error() string { return e.Reason.Error() }

// Unwrap returns the reason.
func (e *KeyError) Unwrap() error { return e.Reason }

// hash need not be slow, as a token has 128 random bits. It is keyed, and covers the row,
// so that an edit of the database can neither add a key nor widen one.
func (k *Keys) hash(key Key, token string) []byte {
	mac := hmac.New(sha256.New, k.secret.Derive("api key"))
	row := []any{key.ID, key.User, key.Scope, key.ExpiresAt.Unix(), token}
	if len(key.WithoutMasters) > 0 {
		row = append(row, key.WithoutMasters)
	}
	_ = json.NewEncoder(mac).Encode(row) // texts and numbers always encode
	return mac.Sum(nil)
}

// authenticate tells only the holder of the secret that a key was revoked or has expired.
func (k *Keys) authenticate(ctx context.Context, token string) (*Principal, error) {
	id, _, _ := strings.Cut(strings.TrimPrefix(token, KeyPrefix), "_")
	id = keyIDPrefix + id
	matchesToken := func(key Key) bool { return hmac.Equal(key.Hash, k.hash(key, token)) }
	p, err := k.find(ctx, id, matchesToken)
	if err == nil {
		k.recordUse(ctx, p.key)
		err = p.checkHasRights()
	}
	if err != nil {
		return nil, k.withKeyOwner(ctx, err, id, matchesToken)
	}
	return p, nil
}

// byID is for a key whose holder has been proved some other way.
func (k *Keys) byID(ctx context.Context, id string) (*Principal, error) {
	p, err := k.find(ctx, id, func(Key) bool { return true })
	if errors.Is(err, ErrTokenInvalid) {
		return nil, ErrTokenExpired // and pruned since
	}
	return p, err
}

// recordUse writes to the store at most once a minute.
func (k *Keys) recordUse(ctx context.Context, key *activeKey) {
	now, last := time.Now(), key.useStoredAt.Load()
	if now.Sub(time.Unix(last, 0)) < time.Minute || !key.useStoredAt.CompareAndSwap(last, now.Unix()) {
		return
	}
	if err := k.store.TouchKey(ctx, key.ID, now); err != nil {
		k.log.WarnContext(ctx, "the use of an API key was not stored", "key", key.ID, "error", err)
	}
}

// withKeyOwner adds the key and its owner to a refusal, so that the audit trail shows them the use of a revoked key.
func (k *Keys) withKeyOwner(ctx context.Context, reason error, id string, matchesToken func(Key) bool) error {
	if errors.Is(reason, ErrTokenInvalid) {
		return reason
	}
	key, found, _ := k.read(ctx, id)
	if !found || !matchesToken(key) {
		return reason
	}
	return &KeyError{ID: key.ID, User: key.User, Reason: reason}
}

// find returns the principal of a key that is live and passes matchesToken.
func (k *Keys) find(ctx context.Context, id string, matchesToken func(Key) bool) (*Principal, error) {
	p, _ := k.cache.get(id) // that a key has ended is told only after its secret was checked
	var err error
	switch {
	case p == nil:
		p, err = k.load(ctx, id, matchesToken)
	case !matchesToken(p.key.Key):
		err = ErrTokenInvalid
	case k.cache.checkLive(p) == nil:
		err = k.recheck(ctx, id)
	}
	if err != nil {
		return nil, err
	}
	if err := k.cache.checkLive(p); err != nil {
		return nil, err
	}
	return p, nil
}

func (k *Keys) load(ctx context.Context, id string, matchesToken func(Key) bool) (*Principal, error) {
	key, found, err := k.read(ctx, id)
	switch {
	case err != nil:
		return nil, err
	case !found || !matchesToken(key):
		return nil, ErrTokenInvalid
	case key.RevokedAt != nil:
		return nil, ErrTokenRevoked
	case key.Status() == "unconfirmed":
		return nil, ErrKeyUnconfirmed
	}
	err = k.users.checkNotOffboarded(ctx, key.User) // for a key that was made while its owner was offboarded
	if errors.Is(err, ErrOffboarded) {
		return nil, ErrTokenRevoked
	} else if err != nil {
		return nil, err
	}
	p, err := k.principalOf(ctx, key)
	if err != nil {
		return nil, err
	}
	return k.cache.add(p)
}

// recheck asks the store whether another gateway has revoked a key that is cached here.
func (k *Keys) recheck(ctx context.Context, id string) error {
	if !k.sharedStore {
		return nil
	}
	key, found, err := k.read(ctx, id)
	if err != nil {
		return err
	}
	if !found || key.RevokedAt != nil {
		k.cache.end(id, ErrTokenRevoked)
		return ErrTokenRevoked
	}
	if key.UnconfirmedSince != nil {
		return ErrKeyUnconfirmed
	}
	return nil
}

func (k *Keys) read(ctx context.Context, id string) (key Key, found bool, err error) {
	keys, err := k.store.Keys(ctx, KeyFilter{ID: id, Limit: 1})
	if err != nil {
		return Key{}, false, fmt.Errorf("read an API key: %w", err)
	}
	if len(keys) == 0 {
		return Key{}, false, nil
	}
	return keys[0], true, nil
}

func (k *Keys) principalOf(ctx context.Context, key Key) (*Principal, error) {
	lastLogin, err := k.users.lastLogins.of(ctx, key.User)
	if err != nil {
		return nil, err
	}
	login := withoutPassword(key.User)
	login.Expire = key.ExpiresAt
	for _, master := range key.WithoutMasters {
		login.byMaster[master] = masterAnswer{admission: rights.Refused}
	}
	return k.users.newPrincipal(principalSpec{
		credential: key.ID, login: login, delegated: true, groupsFrom: lastLogin, key: &activeKey{Key: key},
	}), nil
}
