package auth

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	access "saltgate/internal/rules/rights"
	"saltgate/internal/salt"
)

// keyUse is what a principal knows of the API key behind it.
type keyUse struct {
	Key
	touched   atomic.Int64               // when its use was last stored, in Unix seconds
	lastLogin *atomic.Pointer[lastLogin] // shared by all of the owner's keys
	maxAge    time.Duration
}

// hashKey needs no slow hash, as a token has 128 random bits. It is keyed, and covers the row,
// so that an edit of the database can neither add a key nor widen one.
func (s *Sessions) hashKey(key Key, token string) []byte {
	mac := hmac.New(sha256.New, s.key.Derive("api key"))
	row := []any{key.ID, key.User, key.Scope, key.ExpiresAt.Unix(), token}
	if len(key.WithoutMasters) > 0 {
		row = append(row, key.WithoutMasters)
	}
	_ = json.NewEncoder(mac).Encode(row) // texts and numbers always encode
	return mac.Sum(nil)
}

// authenticateKey tells only the holder of the secret that a key was revoked or has expired.
func (s *Sessions) authenticateKey(ctx context.Context, token string) (*Principal, error) {
	p, err := s.loadKey(ctx, keyIDOf(token), func(key Key) bool { return hmac.Equal(key.Hash, s.hashKey(key, token)) })
	if err != nil {
		return nil, err
	}
	now, last := time.Now(), p.key.touched.Load()
	if now.Sub(time.Unix(last, 0)) >= time.Minute && p.key.touched.CompareAndSwap(last, now.Unix()) {
		if err := s.keys.TouchKey(ctx, p.session, now); err != nil {
			s.log.WarnContext(ctx, "the use of an API key was not stored", "key", p.session, "error", err)
		}
	}
	return p, nil
}

// KeyError is the refusal of an API key whose secret was right.
type KeyError struct {
	ID, User string
	Reason   error
}

func (e *KeyError) Error() string { return e.Reason.Error() }

// Unwrap returns the reason.
func (e *KeyError) Unwrap() error { return e.Reason }

// blame names the key and its owner, for whom the use of a revoked key is news.
func (s *Sessions) blame(ctx context.Context, token string, reason error) error {
	if errors.Is(reason, ErrTokenInvalid) {
		return reason
	}
	found, _ := s.keys.Keys(ctx, KeyFilter{ID: keyIDOf(token), Limit: 1})
	if len(found) == 0 || !hmac.Equal(found[0].Hash, s.hashKey(found[0], token)) {
		return reason
	}
	return &KeyError{found[0].ID, found[0].User, reason}
}

func keyIDOf(token string) string {
	id, _, _ := strings.Cut(strings.TrimPrefix(token, KeyPrefix), "_")
	return keyIDPrefix + id
}

func (s *Sessions) loadKey(ctx context.Context, id string, proven func(Key) bool) (*Principal, error) {
	p, _ := s.remember(id, nil)
	switch {
	case p == nil:
		found, err := s.keys.Keys(ctx, KeyFilter{ID: id, Limit: 1})
		if err != nil {
			return nil, fmt.Errorf("read an API key: %w", err)
		}
		if len(found) == 0 || !proven(found[0]) {
			return nil, ErrTokenInvalid
		}
		if found[0].RevokedAt != nil {
			return nil, ErrTokenRevoked
		}
		if p, err = s.keyPrincipal(ctx, found[0]); err != nil {
			return nil, err
		}
		if p, err = s.remember(id, p); err != nil {
			return nil, err
		}
	case !proven(p.key.Key):
		return nil, ErrTokenInvalid
	case s.check(p) == nil:
		if err := s.confirm(ctx, id); err != nil {
			return nil, err
		}
	}
	if err := s.check(p); err != nil {
		return nil, err
	}
	return p, nil
}

func (s *Sessions) keyPrincipal(ctx context.Context, key Key) (*Principal, error) {
	login, err := s.lastLoginOf(ctx, key.User)
	if err != nil {
		return nil, err
	}
	eauth, name, _ := strings.Cut(key.User, ":")
	shown := proof{Token: salt.Token{Eauth: eauth, Name: name, Expire: key.ExpiresAt}, byMaster: map[string]admission{}}
	for _, master := range key.WithoutMasters {
		shown.byMaster[master] = admission{Admission: access.Refused}
	}
	p := s.provedPrincipal(key.ID, shown)
	p.section, p.scope = Section(s.method, eauth), key.Scope
	p.key = &keyUse{Key: key, lastLogin: login, maxAge: s.keySettings.GroupsMaxAge}
	return p, nil
}

// KnownUser returns the ID of the user that a failed login names, or "" if the ACL does not
// list them and they have never logged in: people type their password into that field.
func (s *Sessions) KnownUser(ctx context.Context, login Login) string {
	eauth, err := s.chooseBackend(login.Eauth)
	if err != nil || len(login.Username) > longestName {
		return ""
	}
	id := eauth + ":" + login.Username
	if slices.ContainsFunc(s.sites, func(at *site) bool { return at.Config().ExternalAuth.Map(eauth).Has(login.Username) }) {
		return id
	}
	if s.keys != nil {
		if sealed, _ := s.keys.LastLogin(ctx, id); len(sealed) > 0 {
			return id
		}
	}
	return ""
}
