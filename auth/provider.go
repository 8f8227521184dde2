package auth

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"
	"unicode"

	"saltgate/auth/sso"
	"saltgate/internal/salt"
)

// SSOBackend stands in the place of an eauth backend for the provider's users, as in "sso:alice".
const SSOBackend = "sso"

const (
	bearerPrefix = "t_"
	// tombstone replaces what is sealed of a provider's token that was logged out. The token
	// itself stays valid, so it is not enough to forget it.
	tombstone = "logged out"
)

// Provider returns the OpenID Connect provider, or nil.
func (s *Sessions) Provider() *sso.Provider { return s.provider }

// FinishSSO starts a session for a browser that is back from the provider, as
// [sso.Provider.Finish] describes. If it fails, User and Next are set as far as they are known.
func (s *Sessions) FinishSSO(ctx context.Context, answer url.Values, sealed, address string) (done SSOLogin, err error) {
	if err := s.limits.allowAddress(address); err != nil {
		return done, err
	}
	var user sso.User
	if user, done.Next, err = s.provider.Finish(ctx, answer, sealed); err != nil {
		return done, err
	}
	token, err := ssoToken(user)
	if err != nil {
		return done, err
	}
	done.User = SSOBackend + ":" + user.Name
	done.Token, done.Principal, err = s.start(ctx, proof{Token: token})
	return done, err
}

// SSOLogin is the outcome of [Sessions.FinishSSO].
type SSOLogin struct {
	User        string
	Token, Next string
	Principal   *Principal
}

// ssoToken describes a user who has no Salt token yet. The master compiles a name as a glob
// and a regular expression, so a name may hold no more of their syntax than an address needs.
func ssoToken(user sso.User) (salt.Token, error) {
	unfit := func(r rune) bool { return !unicode.IsPrint(r) || strings.ContainsRune(`*?[](){}^$\`, r) }
	if len(user.Name) > longestName || strings.ContainsFunc(user.Name, unfit) {
		return salt.Token{}, fmt.Errorf("%w: the master would read the name %.100q as a pattern", sso.ErrRefused, user.Name)
	}
	return salt.Token{Eauth: SSOBackend, Name: user.Name, Groups: user.Groups, Expire: user.Expires}, nil
}

// bearer gives a provider's JWT a session of its own, so that it can be resumed and logged out.
func (s *Sessions) bearer(ctx context.Context, jwt string) (*Principal, error) {
	user, err := s.provider.Bearer(ctx, jwt)
	if errors.Is(err, sso.ErrExpired) {
		return nil, ErrTokenExpired
	}
	var token salt.Token
	if err == nil {
		token, err = ssoToken(user)
	}
	if errors.Is(err, sso.ErrRefused) {
		return nil, &BearerError{err}
	} else if err != nil {
		return nil, err
	}
	id := bearerID(jwt)
	if p, err := s.stored(ctx, id); p != nil || err != nil {
		return p, err
	}
	p := s.newPrincipal(id, token)
	if _, err := s.save(ctx, p, proof{Token: token}); err != nil {
		return nil, err
	}
	return s.remember(id, p)
}

// bearerID leaves out the signature, since an ECDSA one has a second valid form.
func bearerID(jwt string) string { return hexID(bearerPrefix, jwt[:strings.LastIndexByte(jwt, '.')]) }

// BearerError says why a token that names the provider as its issuer is not valid.
type BearerError struct{ Reason error }

func (e *BearerError) Error() string { return e.Reason.Error() }

// Unwrap returns [ErrTokenInvalid].
func (e *BearerError) Unwrap() error { return ErrTokenInvalid }

func (p *Principal) isBearer() bool { return strings.HasPrefix(p.session, bearerPrefix) }

func (s *Sessions) bury(ctx context.Context, p *Principal) error {
	return s.store.SaveSession(ctx, SessionRecord{
		ID: p.session, Eauth: p.eauth, Name: p.name, Sealed: []byte(tombstone), CreatedAt: time.Now(), ExpiresAt: p.expires.Add(time.Second),
	})
}
