// Package auth keeps the sessions and API keys of users, and decides who may see what.
//
// The master authorises every job itself, with the user's own Salt token. A [Principal]
// evaluates the same ACL for what the master never sees: lists, results and streams.
package auth

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"saltgate/auth/sso"
	"saltgate/internal/base/seal"
	"saltgate/internal/base/value"
	"saltgate/internal/config"
	"saltgate/internal/salt"
)

// The reasons for which a token is refused, or a stream is ended.
var (
	ErrTokenInvalid = errors.New("the token is not valid")
	ErrTokenExpired = errors.New("the token has expired")
	ErrTokenRevoked = errors.New("the token was revoked")
)

// ErrNoRights means that the password was right, but the master's ACL gives the user nothing.
var ErrNoRights = errors.New("the master's external_auth gives this user no rights")

// ErrNotSetUp means that the master cannot be told who is behind an API key or a single sign-on.
var ErrNotSetUp = errors.New("the set-up is not complete")

// RateLimitError means that nothing was tried, and says when it may be.
type RateLimitError struct{ RetryAfter time.Duration }

func (e *RateLimitError) Error() string {
	return fmt.Sprintf("too many attempts; try again in %v", e.RetryAfter)
}

// BackendError means that a login named no eauth backend where it must, or an unknown one.
type BackendError struct {
	Given     string
	Available []string
}

func (e *BackendError) Error() string {
	choices := strings.Join(e.Available, ", ")
	switch {
	case len(e.Available) == 0:
		return "the master has no external_auth backend that takes passwords; add one to its config"
	case e.Given == "":
		return "the master has several eauth backends; set eauth to one of: " + choices
	}
	return fmt.Sprintf("the master has no eauth backend %.64q; set eauth to one of: %s", e.Given, choices)
}

// Master is all that this package needs from the Salt master.
type Master interface {
	Login(ctx context.Context, eauth, username, password string) (salt.Token, error)
	RevokeToken(ctx context.Context, token string) error

	// Config is called for every check of a right, so it must be cheap. It returns the same
	// pointer until the config changes.
	Config() *salt.Config

	// Grains returns the master's cached grains of a minion, if it has any.
	Grains(id string) (value.Map, bool)
}

// SessionRecord is a session at rest. Sealed holds its Salt token, groups and ACL.
type SessionRecord struct {
	ID, Eauth, Name      string
	Sealed               []byte
	CreatedAt, ExpiresAt time.Time
}

// Store keeps sessions across restarts. It may drop those that have expired.
type Store interface {
	SaveSession(ctx context.Context, record SessionRecord) error
	Session(ctx context.Context, id string) (SessionRecord, bool, error)
	DeleteSession(ctx context.Context, id string) error
}

// Grant gives one user rights to events, for which Salt's ACL has no words.
type Grant struct {
	User string   // "eauth:name", exactly
	Read []string // globs of the tags that the user may see
	Fire []string // prefixes of the tags that the user may fire
}

// Options configure [New]. Master, Store and Key are required.
type Options struct {
	Master Master
	Store  Store
	Key    *seal.Key
	Grants []Grant

	// LoginsPerMinute limits the logins from one address. Zero means 60, and a negative
	// number turns that limit off.
	LoginsPerMinute int
	// MayLogIn, if set, says whether a name may be tried with a password from an address.
	MayLogIn func(username, address string) bool

	// Keys and Minter are needed for API keys, and Minter and Provider for single sign-on.
	Keys        KeyStore
	Minter      Minter
	Provider    *sso.Provider
	Identity    config.Identity
	KeySettings config.Keys

	Cluster *Cluster // nil for a gateway that stands alone

	Log *slog.Logger // nil logs nothing
}
