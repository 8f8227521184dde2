package auth

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"saltgate/auth/sso"
	"saltgate/internal/salt"
)

// SSOBackend stands in the place of an eauth backend for the provider's users, as in "sso:alice".
const SSOBackend = "sso"

// bearerPrefix starts the id of the session of a provider's JWT.
const bearerPrefix = "t_"

// ssoToken describes a user who has no Salt token yet. The master compiles a name as a glob
// and a regular expression, so a name may hold no more of their syntax than an address needs.
func ssoToken(user sso.User) (salt.Token, error) {
	unfit := func(r rune) bool { return !unicode.IsPrint(r) || strings.ContainsRune(`*?[](){}^$\`, r) }
	if len(user.Name) > longestName || strings.ContainsFunc(user.Name, unfit) {
		return salt.Token{}, fmt.Errorf("%w: the master would read the name %.100q as a pattern", sso.ErrRefused, user.Name)
	}
	return salt.Token{Eauth: SSOBackend, Name: user.Name, Groups: user.Groups, Expire: user.Expires}, nil
}

// verifyBearer checks a provider's JWT, and describes its user.
func verifyBearer(ctx context.Context, provider *sso.Provider, jwt string) (salt.Token, error) {
	user, err := provider.Bearer(ctx, jwt)
	var token salt.Token
	if err == nil {
		token, err = ssoToken(user)
	}
	switch {
	case errors.Is(err, sso.ErrExpired):
		return salt.Token{}, ErrTokenExpired
	case errors.Is(err, sso.ErrRefused):
		return salt.Token{}, &BearerError{err}
	}
	return token, err
}

// bearerID leaves out the signature, since an ECDSA one has a second valid form.
func bearerID(jwt string) string {
	return digestID(bearerPrefix, jwt[:strings.LastIndexByte(jwt, '.')])
}

// BearerError says why a token that names the provider as its issuer is not valid.
type BearerError struct{ Reason error }

func (e *BearerError) Error() string { return e.Reason.Error() }

// Unwrap returns [ErrTokenInvalid].
func (e *BearerError) Unwrap() error { return ErrTokenInvalid }
